"""Each way in which a format gives a size or a colour draws the same as the plainest one."""

import base64
import io
import json
import re
import zipfile
from contextlib import closing

import numpy as np
import pytest
import trimesh
from PIL import Image
from test_cad import write_step

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import camera_axes
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig import Camera
from activerec_ros.sim.catalog import find_meshes
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.renderer import Renderer

RED, BLUE, GREY = [1, 0, 0], [0, 0, 1], [0.85] * 3
CORNERS = np.array([[0, -1, -1], [0, 1, -1], [0, 0, 1]], np.float32)
TRIANGLE = "v 0 -1 -1\nv 0 1 -1\nv 0 0 1\nvt 0.25 0.25\n"
FACE = "usemtl skin\nf 1/1 2/1 3/1\n"


def write_texture(path):
    """Red at its lower left, and blue elsewhere."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8([[BLUE, BLUE], [RED, BLUE]]) * 255).save(path, "png")


def assert_drawn(path, colour, lost=""):
    mesh = load_mesh(path)
    with closing(Renderer(mesh, Camera(), 16)) as renderer:
        frame = renderer.frame(Placement(light=(0, 0, 0)), camera_axes(np.zeros((1, 2)))[0])
    assert frame[16, 16] / (0.88 * 255) == pytest.approx(colour, abs=0.03)
    assert mesh.remark.endswith(f": {lost}.") if lost else not mesh.remark


def write_obj(folder, material, text="mtllib m.mtl\n" + TRIANGLE + FACE):
    (folder / "m.mtl").write_text(f"newmtl skin\n{material}\n", encoding="utf-8-sig")
    (folder / "part.obj").write_text(text, encoding="utf-8")
    return folder / "part.obj"


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ("maps\\\\skin.png", "maps/skin.png"),
        (".\\Maps\\SKIN.PNG", "maps/skin.png"),
        ("D:\\my export\\wood\\skin.png", "wood/skin.png"),
        ("\\\\server\\share\\skin.png", "skin.png"),
        ("/Users/someone/skin.png", "textures/skin.png"),
        ('"red skin.png"', "red skin.png"),
        ("-bm 1 -clamp on -s 1 1 1 -o 0 0 2 skin.png", "skin.png"),
        ('-s 1 1 -mm 0 1 -blendu off "C:\\2 red.png"', "2 red.png"),
        ("-s 1 1 1 2 red.png", "2 red.png"),
        ("k\u00e4se.png", "ka\u0308se.png"),
        ("100%25.png", "100%25.png"),
    ],
)
def test_an_obj_texture_is_found_however_it_is_named(tmp_path, written, file):
    write_texture(tmp_path / file)
    assert_drawn(write_obj(tmp_path, f"Kd 0 0 0\n\tmap_Kd {written}"), RED)


@pytest.mark.parametrize(
    ("material", "colour", "lost"),
    [
        ("Kd 0.4 0.4 0.4", [0.4] * 3, ""),
        ("Kd 0.2", [0.2] * 3, ""),
        ("Kd 1 0 0 # red", RED, ""),
        ("Ns 10", GREY, ""),
        ("map_Kd -s 3 1 1 skin.png", BLUE, ""),
        ("map_Kd -o 0.5 0 skin.png", BLUE, ""),
        ("map_Kd -o -2 3 skin.png", RED, ""),
        ("Kd 1 0 0\nmap_Kd gone.png", RED, "gone.png"),
        ("map_Kd part.obj", GREY, "part.obj"),
    ],
)
def test_an_obj_material_gives_its_colour(tmp_path, material, colour, lost):
    write_texture(tmp_path / "skin.png")
    assert_drawn(write_obj(tmp_path, material), colour, lost)


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("# one mtllib follows\nmtllib .\\M.MTL\n" + TRIANGLE + FACE, ""),
        ("mtllib gone.mtl\nmtllib m.mtl\n" + TRIANGLE + FACE, "gone.mtl"),
        ("mtllib gone.mtl m.mtl\n" + TRIANGLE + FACE, "gone.mtl"),
        ("mtllib m.mtl\n" + TRIANGLE + "usemtl gone\n" + FACE, "gone"),
        ("\ufeff" + TRIANGLE + "mtllib m.mtl\n" + FACE, ""),
        (("mtllib m.mtl\n" + TRIANGLE + FACE).replace(" ", "\t").replace("\n", "\r\n  "), ""),
        (TRIANGLE.replace("1\n", "1 1 0 0\n") + "f 1 2 3\n", ""),
        (TRIANGLE.replace("1\n", "1 1 0 0\n") + "f 1/1 2/1 3/1\n", ""),
    ],
)
def test_an_obj_file_is_read_in_any_spelling(tmp_path, text, lost):
    assert_drawn(write_obj(tmp_path, "Kd 1 0 0", text), RED, lost)


def test_negative_obj_indices_count_back_from_their_own_line(tmp_path):
    text = "".join(f"v {x} 0 0\nv {x} 1 0\nv {x} 0 1\nf -3 -2 -1\n" for x in (0, 8))
    (surface,) = load_mesh(write_obj(tmp_path, "", text)).surfaces
    assert surface.triangles[..., 0].tolist() == [[-4] * 3, [4] * 3]


def write_gltf(folder, material=None, image="skin.png", top=None, **attributes):
    write_texture(folder / "red skin.png")
    write_texture(folder / "skin.png")
    attributes = {"POSITION": CORNERS, "TEXCOORD_0": np.float32([0.25, 0.75])} | attributes
    arrays = [np.broadcast_to(a, (3, a.shape[-1])) for a in attributes.values()]
    kinds = {"float32": 5126, "uint16": 5123, "int16": 5122, "uint8": 5121}
    primitive = {"attributes": {name: number for number, name in enumerate(attributes)}}
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive | ({} if material is None else {"material": 0})]}],
        "materials": [material or {}],
        "textures": [{"source": 0}],
        "images": [{"uri": image}],
        "buffers": [
            {"uri": "data:;base64," + base64.b64encode(a.tobytes()).decode()} for a in arrays
        ],
        "bufferViews": [{"buffer": n, "byteLength": a.nbytes} for n, a in enumerate(arrays)],
        "accessors": [
            {
                "bufferView": number,
                "count": 3,
                "type": f"VEC{a.shape[1]}",
                "componentType": kinds[a.dtype.name],
                "normalized": a.dtype.kind != "f",
            }
            for number, a in enumerate(arrays)
        ],
    }
    (folder / "part.gltf").write_text(json.dumps(tree | (top or {})), encoding="utf-8")
    return folder / "part.gltf"


def pbr(factor=None, **texture):
    base = {"baseColorFactor": [*factor, 1]} if factor else {}
    return {"pbrMetallicRoughness": base | ({"baseColorTexture": texture} if texture else {})}


def moved(**transform):
    return pbr(index=0, extensions={"KHR_texture_transform": transform})


def glossy(**diffuse):
    return {"extensions": {"KHR_materials_pbrSpecularGlossiness": diffuse}}


@pytest.mark.parametrize(
    ("material", "more", "colour"),
    [
        (pbr(RED), {}, RED),
        (pbr(index=0), {}, RED),
        (pbr(index=0), {"image": "red%20skin.png"}, RED),
        (pbr([0.5] * 3, index=0), {}, [0.5, 0, 0]),
        (pbr(index=0), {"TEXCOORD_0": np.uint16([16000, 48000])}, RED),
        (pbr(index=0, texCoord=1), {"TEXCOORD_1": np.float32([0.75, 0.75])}, BLUE),
        (moved(offset=[0.5, 0]), {}, BLUE),
        (moved(scale=[1, 0.3]), {}, BLUE),
        (moved(rotation=np.pi / 2), {"TEXCOORD_0": np.float32([0.25, 0.25])}, RED),
        (glossy(diffuseFactor=[*RED, 1]), {}, RED),
        (glossy(diffuseTexture={"index": 0}), {}, RED),
        (pbr([0] * 3) | {"emissiveFactor": [1] * 3, "emissiveTexture": {"index": 0}}, {}, RED),
        (None, {"COLOR_0": np.float32(RED)}, RED),
        (None, {"COLOR_0": np.uint16([32768, 0, 0, 65535])}, [0.5, 0, 0]),
        ({}, {"COLOR_0": np.uint8([255, 0, 0, 255])}, RED),
        (pbr([1, 0, 1]), {"COLOR_0": np.float32([1, 1, 0])}, RED),
        (pbr(index=0), {"COLOR_0": np.float32([0.5] * 3)}, [0.5, 0, 0]),
    ],
)
def test_a_gltf_material_gives_its_colour(tmp_path, material, more, colour):
    assert_drawn(write_gltf(tmp_path, material, **more), colour)


def test_what_gltf_cannot_show_is_named(tmp_path):
    lost = "the texture of material 0"
    assert_drawn(write_gltf(tmp_path, pbr(index=0), "gone.png"), GREY, f"gone.png, {lost}")
    assert_drawn(write_gltf(tmp_path, pbr(index=0), "data:;base64,AAAA"), GREY, lost)
    basis = {"textures": [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]}
    assert_drawn(write_gltf(tmp_path, pbr(index=0), top=basis), GREY, lost)
    with pytest.raises(InputError, match="uses EXT_meshopt_compression"):
        load_mesh(write_gltf(tmp_path, top={"extensionsUsed": ["EXT_meshopt_compression"]}))
    with pytest.raises(InputError, match=r"part\.bin is missing"):
        load_mesh(write_gltf(tmp_path, top={"buffers": [{"uri": "part.bin"}]}))


def test_a_draco_compressed_glb_is_decoded_or_refused(tmp_path):
    content = trimesh.creation.box((0.01, 0.02, 0.04)).export(file_type="glb", extension_draco=True)
    (tmp_path / "part.glb").write_bytes(content)
    assert extents(tmp_path) == pytest.approx([10, 40, 20], abs=0.01)
    (tmp_path / "part.glb").write_bytes(content.replace(b"DRACO", b"XXXXX"))
    with pytest.raises(InputError, match="Draco-compressed faces are damaged"):
        extents(tmp_path)


def write_dae(folder, shading="", image="skin.png", asset="", inputs="", bound=""):
    write_texture(folder / "red skin.png")
    write_texture(folder / "skin.png")

    def source(name, values, letters):
        params = "".join(f'<param name="{letter}" type="float"/>' for letter in letters)
        return f"""<source id="{name}"><float_array id="{name}-a">{" ".join(map(str, values))}
        </float_array><technique_common><accessor source="#{name}-a" stride="{len(letters)}">
        {params}</accessor></technique_common></source>"""

    (folder / "part.dae").write_text(f"""
    <COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
    <asset>{asset}</asset>
    <library_images><image id="picture"><init_from>{image}</init_from></image></library_images>
    <library_effects><effect id="e"><profile_COMMON>
      <newparam sid="surface"><surface type="2D"><init_from>picture</init_from></surface></newparam>
      <newparam sid="sampler"><sampler2D><source>surface</source></sampler2D></newparam>
      <technique sid="common"><phong>{shading}</phong></technique>
    </profile_COMMON></effect></library_effects>
    <library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
    <library_geometries><geometry id="g"><mesh>
      {source("xyz", CORNERS.ravel(), "XYZ")} {source("rgb", RED, "RGB")}
      {source("uv", [0.25, 0.25], "ST")} {source("uv1", [0.75, 0.25], "ST")}
      <vertices id="v"><input semantic="POSITION" source="#xyz"/></vertices>
      <polylist count="1" material="skin"><input semantic="VERTEX" source="#v" offset="0"/>
        <input semantic="TEXCOORD" source="#uv" offset="1" set="0"/>
        <input semantic="TEXCOORD" source="#uv1" offset="1" set="1"/>{inputs}
        <vcount>3</vcount><p>0 0 1 0 2 0</p></polylist>
    </mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="s"><node><instance_geometry url="#g">
      <bind_material><technique_common><instance_material symbol="skin" target="#m">{bound}
      </instance_material></technique_common></bind_material>
    </instance_geometry></node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#s"/></scene></COLLADA>""")
    return folder / "part.dae"


MAP = '<diffuse><texture texture="sampler" texcoord="UV"/></diffuse>'
SECOND_SET = '<bind_vertex_input semantic="UV" input_semantic="TEXCOORD" input_set="1"/>'


@pytest.mark.parametrize(
    ("shading", "more", "colour"),
    [
        ("<diffuse><color>1 0 0 1</color></diffuse>", {}, RED),
        ("<emission><color>1 0 0 1</color></emission>", {}, RED),
        ("<emission><color>0 0 0 1</color></emission>", {}, GREY),
        ("", {"inputs": '<input semantic="COLOR" source="#rgb" offset="1"/>'}, RED),
        (MAP, {}, RED),
        (MAP, {"image": "file:///C:/My%20Files/red%20skin.png"}, RED),
        (MAP, {"image": "file://C:\\maps\\skin.png"}, RED),
        (MAP, {"image": "<ref>skin.png</ref>"}, RED),
        (MAP, {"bound": SECOND_SET}, BLUE),
        (MAP.replace("sampler", "picture"), {}, RED),
        (MAP.replace("diffuse", "emission"), {}, RED),
    ],
)
def test_a_collada_material_gives_its_colour(tmp_path, shading, more, colour):
    assert_drawn(write_dae(tmp_path, shading, **more), colour)


def test_what_collada_cannot_show_is_named(tmp_path):
    assert_drawn(write_dae(tmp_path, MAP, "gone.png"), GREY, "gone.png")
    assert_drawn(write_dae(tmp_path, MAP.replace("sampler", "gone")), GREY, "the material m")
    with pytest.raises(InputError, match="geometry in it is broken"):
        load_mesh(write_dae(tmp_path, inputs='<input semantic="NORMAL" source="#x" offset="1"/>'))


def extents(folder):
    (file,) = find_meshes(folder)
    triangles = [surface.triangles for surface in load_mesh(file.path, file.up).surfaces]
    return np.ptp(np.concatenate(triangles), axis=(0, 1))


@pytest.mark.parametrize(
    ("asset", "size"),
    [
        ("", [0, 2000, 2000]),
        ('<unit name="inch" meter="0.0254"/><up_axis>Z_UP</up_axis>', [0, 50.8, 50.8]),
        ('<unit meter="1e-2"/><up_axis>X_UP</up_axis>', [20, 20, 0]),
    ],
)
def test_collada_states_its_unit_and_its_up_axis(tmp_path, asset, size):
    write_dae(tmp_path, asset=asset)
    assert extents(tmp_path) == pytest.approx(size)


@pytest.mark.parametrize("corners", [CORNERS, np.int16(32767 * CORNERS)])
def test_gltf_is_in_metres(tmp_path, corners):
    write_gltf(tmp_path, POSITION=corners)
    assert extents(tmp_path) == pytest.approx([0, 2000, 2000])


@pytest.mark.parametrize(("unit", "mm"), [("micron", 0.001), ("millimeter", 1), ("inch", 25.4)])
def test_3mf_states_its_unit(tmp_path, unit, mm):
    exported = zipfile.ZipFile(io.BytesIO(trimesh.creation.box((1, 2, 4)).export(file_type="3mf")))
    with zipfile.ZipFile(tmp_path / "part.3MF", "w") as archive:
        for name in exported.namelist():
            archive.writestr(name, exported.read(name).replace(b"millimeter", unit.encode()))
    assert extents(tmp_path) == pytest.approx([mm, 2 * mm, 4 * mm])
    assert not load_mesh(tmp_path / "part.3MF").remark


@pytest.mark.parametrize(
    ("on_object", "on_triangle", "colour", "lost"),
    [
        ('pid="1" pindex="1"', "", RED, ""),
        ('pid="1" pindex="1"', 'p1="0"', BLUE, ""),
        ('pid="1" pindex="0"', 'pid="2" p1="0"', RED, ""),
        ("", 'pid="1" p1="0" p2="1" p3="1"', [2 / 3, 0, 1 / 3], ""),
        ("", 'pid="3" p1="0"', GREY, "its textures and mixed materials"),
    ],
)
def test_a_3mf_material_gives_its_colour(tmp_path, on_object, on_triangle, colour, lost):
    corners = "".join(f'<vertex x="0" y="{y}" z="{z}"/>' for _, y, z in CORNERS)
    model = f"""<model xmlns="core" xmlns:m="materials"><resources>
    <basematerials id="1"><base displaycolor="#0000FF"/><base displaycolor="#ff0000FF"/>
    </basematerials><m:colorgroup id="2"><m:color color="#FF0000"/></m:colorgroup>
    <object id="4" name="part" {on_object}><mesh><vertices>{corners}</vertices>
    <triangles><triangle v1="0" v2="1" v3="2" {on_triangle}/></triangles></mesh></object>
    <object id="5" name="part"><components><component objectid="4"/></components></object>
    </resources><build><item objectid="5"/></build></model>"""
    with zipfile.ZipFile(tmp_path / "part.3mf", "w") as archive:
        archive.writestr("3D/3dmodel.model", model)
    assert_drawn(tmp_path / "part.3mf", colour, lost)


@pytest.mark.parametrize(
    ("keyword", "on_vertex", "on_face", "colour", "lost"),
    [
        ("# by a scanner\nCOFF", "255 0 0 255", "", RED, ""),
        ("CNOFF", "1 0 0 0.0 0.0 1.0 1.0", "", BLUE, ""),
        ("OFF", "", "255 0 0", RED, ""),
        ("OFF", "", "7", GREY, "its colours"),
    ],
)
def test_an_off_file_gives_its_colour(tmp_path, keyword, on_vertex, on_face, colour, lost):
    corners = "".join(f"0 {y} {z} {on_vertex}\n" for _, y, z in CORNERS)
    (tmp_path / "part.off").write_text(f"{keyword}\n3 1 0\n{corners}3 0 1 2 {on_face}\n")
    assert_drawn(tmp_path / "part.off", colour, lost)


def test_an_off_file_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "part.off").write_text("OFF\n3 2 0\n0 0 0\n0 1 0\n0 0 1\n3 0 1 2\n")
    with pytest.raises(InputError, match="cut short"):
        load_mesh(tmp_path / "part.off")


def test_a_ply_texture_is_drawn(tmp_path):
    write_texture(tmp_path / "skin.png")
    properties = "".join(f"property float {name}\n" for name in "xyzst")
    corners = "".join(f"0 {y} {z} 0.25 0.25\n" for _, y, z in CORNERS)
    (tmp_path / "part.ply").write_text(
        f"ply\nformat ascii 1.0\ncomment TextureFile C:\\scan\\skin.png\n"
        f"element vertex 3\n{properties}"
        f"element face 1\nproperty list uchar int vertex_indices\nend_header\n{corners}3 0 1 2\n"
    )
    assert_drawn(tmp_path / "part.ply", RED)


def test_a_step_solid_may_have_a_face_of_another_colour(tmp_path):
    write_step(path := tmp_path / "part.step", trimesh.creation.box())
    text, lines = path.read_text(), []
    for rgb, item in (("1.,0.,0.", "FACETED_BREP"), ("0.,0.,1.", "FACE_SURFACE")):
        target = re.search(rf"(#\d+) ?= ?{item}\(", text)[1]
        for entity in (
            f"COLOUR_RGB('',{rgb})",
            "FILL_AREA_STYLE_COLOUR('',@)",
            "FILL_AREA_STYLE('',(@))",
            "SURFACE_STYLE_FILL_AREA(@)",
            "SURFACE_SIDE_STYLE('',(@))",
            "SURFACE_STYLE_USAGE(.BOTH.,@)",
            "PRESENTATION_STYLE_ASSIGNMENT((@))",
            f"STYLED_ITEM('',(@),{target})",
        ):
            number = 9000 + len(lines)
            lines.append(f"#{number}={entity};".replace("@", f"#{number - 1}"))
    space = re.search(r"SHAPE_REPRESENTATION\('',\(#\d+\),(#\d+)", text)[1]
    styles = f"MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',(#9007,#9015),{space})"
    path.write_text(text.replace("DATA;", "\n".join(["DATA;", *lines, f"#9900={styles};"])))
    (surface,) = load_mesh(path).surfaces
    assert np.asarray(surface.texture)[0] / 255 == pytest.approx(np.array([BLUE, RED]), abs=0.02)
