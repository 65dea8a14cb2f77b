"""CAD files, drawn as the rig's own camera would see them."""

import numpy as np
import pytest
import trimesh
from rigs import turntable

from activerec_ros.core.errors import InputError
from activerec_ros.core.placement import Placement
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.meshes import load_mesh


def write_step(path, mesh):
    """A faceted solid in millimetres."""
    lines = []

    def add(text):
        lines.append(f"#{len(lines) + 1}={text};")
        return f"#{len(lines)}"

    def vector(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.6f}' for value in values)}))")

    points, faces = [vector("CARTESIAN_POINT", vertex) for vertex in mesh.vertices], []
    for face, normal in zip(mesh.faces, mesh.face_normals, strict=True):
        loop = add(f"POLY_LOOP('',({','.join(points[corner] for corner in face)}))")
        axes = add(f"AXIS2_PLACEMENT_3D('',{points[face[0]]},{vector('DIRECTION', normal)},$)")
        bound, plane = add(f"FACE_OUTER_BOUND('',{loop},.T.)"), add(f"PLANE('',{axes})")
        faces.append(add(f"FACE_SURFACE('',({bound}),{plane},.T.)"))
    shell = add(f"CLOSED_SHELL('',({','.join(faces)}))")
    solid = add(f"FACETED_BREP('',{shell})")
    unit = add("(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.))")
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({unit}))"
        "REPRESENTATION_CONTEXT('',''))"
    )
    shape = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({solid}),{space})")
    field = add("APPLICATION_CONTEXT('')")
    context = add(f"PRODUCT_CONTEXT('',{field},'')")
    product = add(f"PRODUCT('part','part','',({context}))")
    version = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    stage = add(f"PRODUCT_DEFINITION_CONTEXT('',{field},'')")
    definition = add(f"PRODUCT_DEFINITION('','',{version},{stage})")
    outline = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
    add(f"SHAPE_DEFINITION_REPRESENTATION({outline},{shape})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');"
    start = f"ISO-10303-21;\nHEADER;\n{header}FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));\nENDSEC;\nDATA;\n"
    path.write_text(start + "\n".join(lines) + "\nENDSEC;\nEND-ISO-10303-21;\n")


def test_a_step_file_has_the_size_and_the_up_axis_of_its_stl(tmp_path):
    write_step(tmp_path / "part.STEP", trimesh.creation.box((10, 20, 40)))
    points = np.concatenate([s.triangles for s in load_mesh(tmp_path / "part.STEP").surfaces])
    assert np.ptp(points, axis=(0, 1)) == pytest.approx([10, 20, 40], abs=1e-3)
    (tmp_path / "broken.stp").write_text("ISO-10303-21;")
    with pytest.raises(InputError, match=r"broken\.stp"):
        load_mesh(tmp_path / "broken.stp")


def test_a_part_stands_on_the_table_at_its_true_size(tmp_path, monkeypatch):
    (tmp_path / "parts").mkdir()
    trimesh.creation.box((0.1, 20, 30)).export(tmp_path / "parts" / "plate.stl")
    camera = {
        "field_of_view": 2 * np.degrees(np.arctan(40 / 200)),
        "distance_mm": 200,
        "aim_mm": 25,
    }
    rig = turntable(views={"azimuths": 1, "elevations": [0]}, camera=camera)
    monkeypatch.setattr(Placement, "random", lambda *_, **__: Placement())
    import_meshes(
        tmp_path / "parts",
        Destination(tmp_path / "store"),
        RenderSettings(rig, size=80, placements=1),
    )
    rows, columns = np.nonzero(ViewStore(tmp_path / "store").pictures(0, 0)[..., 0] < 230)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (
        35,
        64,
        30,
        49,
    )  # a pixel is 1 mm
    with pytest.raises(InputError, match="check --unit"):
        import_meshes(
            tmp_path / "parts", Destination(tmp_path / "other"), RenderSettings(rig, unit="m")
        )
