import os
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from commands import activerec
from rigs import turntable

from activerec_ros.core.errors import InputError
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data import importing
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.splits import plan_splits
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.catalog import find_meshes

SETTINGS = RenderSettings(load_rig("turntable"), size=32, placements=1)


def write_balls(folder, radii):
    for name, radius in radii.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        trimesh.creation.icosphere(1, radius).export(folder / name)
    return folder


def areas(tmp_path, radii):
    import_meshes(write_balls(tmp_path / "in", radii), Destination(tmp_path / "out"), SETTINGS)
    store = ViewStore(tmp_path / "out")
    return (store.pictures(np.arange(len(radii)), 0) < 250).mean(axis=(1, 2, 3))


def test_parts_keep_their_relative_sizes(tmp_path):
    large, small = areas(tmp_path, {"large/a.stl": 10, "small/a.stl": 5})
    assert small / large == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    "radii",
    [
        {"bed/train/bed_0001.off": 10, "cup/train/cup_0001.off": 5},
        {"metres/a.stl": 0.01, "millimetres/a.stl": 10},
    ],
)
def test_category_sets_and_mixed_units_are_normalised(tmp_path, radii):
    first, second = areas(tmp_path, radii)
    assert first == pytest.approx(second, rel=0.05)


@pytest.mark.parametrize(("unit", "radius"), [("mm", 25.4), ("in", 1)])
def test_stated_units_are_honoured_beside_meshes_that_state_none(
    tmp_path, monkeypatch, unit, radius
):
    monkeypatch.setattr(Placement, "random", lambda *_, **__: Placement())
    source = write_balls(tmp_path / "in", {"a.stl": radius, "b.3mf": 25.4, "c.glb": 0.0254})
    import_meshes(source, Destination(tmp_path / "out"), replace(SETTINGS, unit=unit, up="z"))
    store = ViewStore(tmp_path / "out")
    assert store.manifest.radius == pytest.approx(25.4)
    assert np.abs(store.blocks.astype(int) - store.blocks[0]).mean() < 0.1


def test_renders_for_a_real_camera_are_few_and_fine_and_fit_it(tmp_path, caplog):
    rig = turntable(views={"azimuths": 1, "elevations": [0]}, camera={"distance_mm": 200})
    source = write_balls(tmp_path / "in", {"metres.glb": 0.02, "millimetres.glb": 20})
    import_meshes(source, Destination(tmp_path / "out"), RenderSettings(rig))
    blocks = ViewStore(tmp_path / "out").blocks
    assert blocks.shape == (2 * 16, 1, 224, 224, 3)
    assert np.abs(blocks[0].astype(int) - blocks[16]).mean() < 0.1
    assert "millimetres.glb fits the camera only in mm" in caplog.text


def test_whatever_is_not_drawn_is_named(tmp_path, caplog):
    source = write_balls(tmp_path / "in", {"a/a.obj": 1, "b/speck.stl": 1e-6})
    (source / "a/a.obj").write_text("mtllib gone.mtl\n" + (source / "a/a.obj").read_text())
    for name in ("a/other.fbx", "a/skin.png", "c/photo.jpg", "d/part.SLDPRT"):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).touch()
    (source / "a/link.stl").symlink_to("nowhere")
    settings = replace(SETTINGS, scale="keep")
    (skipped,) = import_meshes(source, Destination(tmp_path / "out"), settings)
    assert "speck.stl shows in no view" in skipped
    assert ViewStore(tmp_path / "out").classes == ["a"]
    for named in ("a/other.fbx", "a/link.stl", "d/part.SLDPRT", "meshes: c, d", "gone.mtl"):
        assert named in caplog.text
    assert "skin.png" not in caplog.text


def test_folders_in_two_unicode_forms_are_one_class(tmp_path):
    source = write_balls(tmp_path, {"k\u00e4se/a.stl": 1, "ka\u0308se/a.stl": 1})
    assert [file.label for file in find_meshes(source)] == ["k\u00e4se"] * 2


@pytest.mark.parametrize("name", ["a/a.stl", "a/skin.png"])
def test_an_import_does_not_resume_after_an_edit_that_keeps_size_and_date(tmp_path, name):
    source = write_balls(tmp_path, {"a/a.stl": 1})
    (source / "a/skin.png").write_bytes(bytes(200))

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_meshes(source, Destination(source / "out", interrupt), SETTINGS)
    content, before = (source / name).read_bytes(), (source / name).stat()
    (source / name).write_bytes(content[:96] + b"edit" + content[100:])
    os.utime(source / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="begun with other files"):
        import_meshes(source, Destination(source / "out"), SETTINGS)
    (source / name).write_bytes(content)
    assert import_meshes(source, Destination(source / "out"), SETTINGS) == []


def test_splits_are_by_object_unless_a_class_has_only_one(tmp_path):
    radii = {f"many/{i}.stl": 1 for i in range(10)} | {
        "one/a.stl": 1,
        "given/test/t.stl": 1,
        "given/g.stl": 1,
    }
    import_meshes(
        write_balls(tmp_path / "in", radii),
        Destination(tmp_path / "out"),
        replace(SETTINGS, placements=6),
    )
    store = ViewStore(tmp_path / "out")
    splits = {name: {s.split for s in store.samples if s.object == name} for name in radii}
    many = [splits[f"many/{i}.stl"] for i in range(10)]
    assert all(len(own) == 1 for own in many)
    assert set.union(*many) == splits["one/a.stl"] == {"train", "val", "test"}
    assert (splits["given/test/t.stl"], splits["given/g.stl"]) == ({"test"}, {"train", "val"})
    assert store.split_by("test") == "object and placement"
    assert store.units(store.split("test")).max() + 1 == 2 + 1 + 1


@pytest.mark.parametrize("placements", [1, 2, 3, 4, 7])
def test_training_keeps_half_of_few_placements(tmp_path, placements):
    source = write_balls(tmp_path / "in", {"a/a.stl": 1, "b/b.stl": 2})
    (own, _) = plan_splits(find_meshes(source), placements, np.random.default_rng(0)).values()
    assert own.count("train") >= placements / 2
    assert ("test" in own) == (placements > 1)


def test_an_interrupted_import_resumes_to_the_same_store(tmp_path, monkeypatch):
    source = write_balls(tmp_path / "in", {"a/a.stl": 1, "b/b.stl": 2})
    settings = replace(SETTINGS, placements=15)
    import_meshes(source, Destination(tmp_path / "whole"), settings)

    def interrupt(share):
        if share > 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(importing, "_COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        import_meshes(source, Destination(tmp_path / "cut", interrupt), settings)
    with pytest.raises(InputError, match="incomplete"):
        ViewStore(tmp_path / "cut")
    with pytest.raises(InputError, match="never replaced"):
        import_meshes(source, Destination(tmp_path / "cut"), replace(settings, seed=1))
    import_meshes(source, Destination(tmp_path / "cut"), settings)
    for name in ("manifest.json", "pictures.bin"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_command_names_a_broken_mesh_keeps_the_rest_and_replaces_nothing(tmp_path):
    source = write_balls(tmp_path / "in", {"a/a.stl": 1, "b/b.stl": 1})
    (source / "b" / "broken.off").write_text("OFF\n3 1 0\n0 0")
    command = (
        "dataset",
        "meshes",
        source,
        "--out",
        tmp_path / "out",
        "--size",
        16,
        "--placements",
        3,
    )
    result = activerec(*command)
    assert "broken.off" in result.stderr
    assert "Meshes skipped: 1" in result.stdout
    assert len(ViewStore(tmp_path / "out").samples) == 6
    assert "already exists" in activerec(*command).stderr
