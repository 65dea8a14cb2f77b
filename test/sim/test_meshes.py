from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig_file import load_rig
from activerec_ros.sim.catalog import find_meshes
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.renderer import Renderer

GRID = ViewGrid(load_rig("sphere"))
QUAD = "v 0 -1 -1\nv 0 1 -1\nv 0 1 1\nv 0 -1 1\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


def look(folder, view=GRID.home):
    (file,) = find_meshes(folder)
    with closing(Renderer(load_mesh(file.path, file.up), GRID.rig.camera, 32)) as renderer:
        return renderer.frame(Placement(), GRID.camera_axes()[view])


def is_tall(frame):
    rows, columns = np.nonzero((frame < 255).any(axis=2))
    return np.ptp(rows) > 2 * np.ptp(columns)


@pytest.mark.parametrize(
    ("name", "extents"),
    [
        *((f"part.{suffix}", (1, 1, 4)) for suffix in ("obj", "STL", "ply", "off")),
        ("part.glb", (1, 4, 1)),
        ("part.dae", (1, 4, 1)),
        ("02691156/1a04e3/models/model_normalized.obj", (1, 4, 1)),
        ("部品 一/größe 1.stl", (1, 1, 4)),
    ],
)
def test_each_format_stands_upright(tmp_path, name, extents):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(extents).export(tmp_path / name)
    assert is_tall(look(tmp_path))


def test_a_radius_in_the_files_own_unit_frames_it_as_one_in_millimetres(tmp_path):
    trimesh.creation.box((0.02, 0.02, 0.02)).export(tmp_path / "part.glb")
    mesh, frames = load_mesh(tmp_path / "part.glb"), []
    for radius in (40, 0.04):
        with closing(Renderer(mesh, GRID.rig.camera, 32, radius)) as renderer:
            frames.append(renderer.frame(Placement(), GRID.camera_axes()[GRID.home]))
    assert np.array_equal(*frames)
    assert (frames[1] < 255).mean() == pytest.approx(0.07, abs=0.02)


def test_an_off_header_may_be_glued_to_its_counts(tmp_path):
    text = trimesh.creation.box((1, 1, 4)).export(file_type="off")
    (tmp_path / "part.off").write_text(text.replace("OFF\n", "OFF"))
    assert is_tall(look(tmp_path))


def test_wrong_winding_leaves_no_holes(tmp_path):
    box = trimesh.creation.box()
    box.export(tmp_path / "part.off")
    expected = look(tmp_path, 50).astype(int)
    for flipped in (slice(None, None, 2), slice(None)):
        faces = box.faces.copy()
        faces[flipped] = faces[flipped, ::-1]
        trimesh.Trimesh(box.vertices, faces).export(tmp_path / "part.off")
        assert np.abs(look(tmp_path, 50) - expected).mean() < 0.1


def test_several_textures_in_shapenets_image_folder_all_show(tmp_path):
    model = tmp_path / "02691156" / "abc"
    for folder in ("models", "images"):
        (model / folder).mkdir(parents=True)
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save(model / "images" / f"{colour}.png")
    (model / "models" / "m.mtl").write_text(
        "newmtl a\nmap_Kd ../images/red.png\nnewmtl b\nmap_Kd ../images/blue.png\n"
    )
    (model / "models" / "model_normalized.obj").write_text(
        f"mtllib m.mtl\n{QUAD}usemtl a\nf 1/1 2/2 3/3\nusemtl b\nf 1/1 3/3 4/4\n"
    )
    red, _, blue = look(tmp_path).astype(int).transpose(2, 0, 1)
    assert (red > blue + 100).mean() > 0.1
    assert (blue > red + 100).mean() > 0.1


def test_a_quad_with_a_missing_texture_is_drawn_plain(tmp_path):
    (tmp_path / "m.mtl").write_text("newmtl a\nmap_Kd gone.png\n")
    (tmp_path / "part.obj").write_text(f"mtllib m.mtl\n{QUAD}usemtl a\nf 1/1 2/2 3/3 4/4\n")
    assert 100 < look(tmp_path)[32, 32, 0] < 250


def test_rendering_many_meshes_does_not_grow_memory(tmp_path):
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    trimesh.creation.icosphere(4).export(tmp_path / "part.stl")
    sizes = []
    for _ in range(24):
        look(tmp_path)
        sizes.append(resident_megabytes())
    assert sizes[-1] - sizes[3] < 40  # a leak of the vertices would be 140


def test_split_folders_may_be_above_or_below_the_classes(tmp_path):
    for name in ("mug/train/a.stl", "test/mug/b.stl", "mug/c.stl", "mug/.d.stl", "mug/notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {file.path.name: (file.label, file.split) for file in find_meshes(tmp_path)}
    assert found == {"a.stl": ("mug", "train"), "b.stl": ("mug", "test"), "c.stl": ("mug", None)}
