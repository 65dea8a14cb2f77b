import numpy as np
import pytest
from commands import activerec
from PIL import Image

from activerec_ros.core.errors import InputError
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.photo_import import import_photos
from activerec_ros.data.photo_listing import photos_by_pattern, photos_by_table
from activerec_ros.data.store import ViewStore

DOME = [(0, 0), *((45, a) for a in range(0, 360, 90)), *((90, a) for a in range(0, 360, 45))]


def photograph(path, red=0, green=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (30, 20), (red, green, 0)).save(path)


def test_a_grid_with_holes_keeps_each_picture_at_its_view_and_names_what_it_leaves_out(tmp_path):
    for label in ("käse", "cup"):
        for number in range(5):
            for polar, azimuth in DOME:
                name = f"{label}/{number}/a-b-{polar:03}-{azimuth:03}.JPG"
                photograph(tmp_path / "in" / name, 2 * polar, azimuth // 2)
    for azimuth in ("045", "135"):
        (tmp_path / f"in/cup/0/a-b-090-{azimuth}.JPG").unlink()
    (tmp_path / "in/cup/1/a-b-090-045.JPG").write_text("broken")
    (tmp_path / "in/cup/notes.txt").write_text("ignored")
    result = activerec(
        "dataset", "photos", tmp_path / "in", "--out", tmp_path / "out", "--size", 16
    )
    assert "cup/0 lacks azimuth 45, elevation 0" in result.stderr
    assert "cup/1: " in result.stderr
    store = ViewStore(tmp_path / "out")
    assert (store.classes, len(store.samples), store.split_by("test")) == (
        ["cup", "käse"],
        8,
        "object",
    )
    azimuths, elevations = np.degrees(store.grid.angles.T)
    colours = store.pictures(3, np.arange(len(DOME)))[:, 0, 0, :2]
    assert colours == pytest.approx(np.stack([2 * (90 - elevations), azimuths / 2], axis=1), abs=4)


def test_a_shoot_that_starts_at_another_angle_joins_the_same_turntable(tmp_path):
    rows = ["File;Label;Split;Azimuth"]
    for label in "ab":
        for angle in range(0, 360, 30):
            photograph(tmp_path / label / f"{angle}.png", angle // 2)
            rows.append(
                f"{label}\\{angle}.png;{label};{'Test' if angle % 60 else 'train'};{angle},0"
            )
    (tmp_path / "list.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    assert (
        import_photos(photos_by_table(tmp_path, tmp_path / "list.csv"), tmp_path / "out", None, 16)
        == []
    )
    store = ViewStore(tmp_path / "out")
    assert (store.manifest.rig.views.azimuths, store.split_by("test")) == (6, "placement")
    assert store.pictures(store.split("test")[0], np.arange(6))[:, 0, 0, 0].tolist() == [
        *range(15, 180, 30)
    ]


def test_numbered_stops_make_one_turn_and_exif_rotation_is_undone(tmp_path):
    upright = Image.new("RGB", (32, 32))
    upright.paste((255, 255, 255), (0, 0, 32, 16))
    exif = Image.Exif()
    exif[0x0112] = 6
    for index in range(1, 13):
        upright.rotate(90).save(tmp_path / f"part__{index}.jpg", exif=exif)
    import_photos(photos_by_pattern(tmp_path, "{label}__{index}.jpg"), tmp_path / "out", None, 16)
    store = ViewStore(tmp_path / "out")
    assert store.manifest.rig.views.azimuths == 12
    assert store.pictures(0, 5)[:7].min() > 200 > 50 > store.pictures(0, 5)[9:].max()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{label}/{angle}.png", "not {angle}"),
        ("{label}/{azimuth}.jpg", "fits no picture .* such as a/0.png"),
        ("{label}/{azimuth}{_}.png", "show the same view"),
        ("{label}/{_}.png", "needs an azimuth"),
    ],
)
def test_a_wrong_pattern_gets_a_message_and_no_store(tmp_path, pattern, message):
    photograph(tmp_path / "a" / "0.png")
    photograph(tmp_path / "a" / "0 again.png") if "{_}" in pattern else None
    with pytest.raises(InputError, match=message):
        import_photos(photos_by_pattern(tmp_path, pattern), tmp_path / "out", None, 16)
    assert not (tmp_path / "out").exists()


def test_a_list_from_another_system_finds_its_files_and_makes_one_class_of_a_name(tmp_path):
    for stop in range(4):
        photograph(tmp_path / "ka\u0308se" / f"{stop}.PNG", 50 * stop)
    labels = ["k\u00e4se", "ka\u0308se"] * 2
    rows = [f"k\u00e4se\\{stop}.png,{label},{stop}" for stop, label in enumerate(labels)]
    text = "\n".join(["Shoot of Monday", "file,label,index", *rows, "Total,4,6"])
    (tmp_path / "list.csv").write_text(text, encoding="utf-8")
    photos = photos_by_table(tmp_path, tmp_path / "list.csv")
    assert import_photos(photos, tmp_path / "out", None, 16) == []
    store = ViewStore(tmp_path / "out")
    assert store.classes == ["k\u00e4se"]
    assert store.blocks[0, :, 0, 0, 0].tolist() == [0, 50, 100, 150]


def test_a_linked_class_is_read_and_files_of_another_kind_are_named(tmp_path, caplog):
    photograph(tmp_path / "elsewhere/0.png")
    (tmp_path / "in/b").mkdir(parents=True)
    (tmp_path / "in/b/0.heic").touch()
    (tmp_path / "in/a").symlink_to(tmp_path / "elsewhere")
    (photo,) = photos_by_pattern(tmp_path / "in", "{label}/{index}.png")
    assert photo.shoot.label == "a"
    assert "b/0.heic" in caplog.text


def turntable(folder, elevations="[22]", crop=1):
    (folder / "rig.yaml").write_text(
        f"views: {{azimuths: 4, elevations: {elevations}}}\ncamera: {{crop: {{side: {crop}}}}}\n"
        "joints: {azimuth: {name: table, speed: 60}, elevation: {name: tilt, speed: 60}}"
    )
    return load_rig(folder / "rig.yaml")


def test_a_given_rig_keeps_the_photographs_between_its_stops(tmp_path):
    for label, first in (("a", 0), ("b", 5)):
        for angle in range(0, 360, 30):
            photograph(tmp_path / label / f"{first + angle}.png", angle // 2, first)
    photos = photos_by_pattern(tmp_path, "{label}/{azimuth}.png")
    assert import_photos(photos, tmp_path / "out", turntable(tmp_path)) == []
    store, angles = ViewStore(tmp_path / "out"), [a for a in range(0, 360, 30) if a % 90]
    for number, first in enumerate((0, 5)):
        assert store.samples[number].between == tuple((angle, 22) for angle in angles)
        assert store.between(number)[:, 0, 0, :2].tolist() == [[a // 2, first] for a in angles]
        assert store.pictures(number, np.arange(4))[:, 0, 0, 0].tolist() == [0, 45, 90, 135]
    with pytest.raises(InputError, match="several elevations"):
        import_photos(photos, tmp_path / "other", turntable(tmp_path, "[0, 22]"))
    (tmp_path / "a/30.png").write_text("broken")
    (skipped,) = import_photos(photos, tmp_path / "other", turntable(tmp_path))
    assert "30.png cannot be read" in skipped
    store = ViewStore(tmp_path / "other")
    assert (store.samples[0].between[0], store.between(0)[0, 0, 0, 0]) == ((60, 22), 30)


@pytest.mark.parametrize(
    ("objects", "side", "crop", "size"),
    [(1, 300, 1, 224), (3, 300, 0.5, 150), (1, 10, 1, 16), (4, 300, 1, 128)],
)
def test_parts_get_as_many_pixels_as_they_have_up_to_224(tmp_path, objects, side, crop, size):
    (tmp_path / "test").mkdir()
    for number in range(objects):
        for index in range(4):
            Image.new("RGB", (side + 9, side)).save(tmp_path / f"test/a-{number}-{index}.png")
    photos = photos_by_pattern(tmp_path, "{split}/{label}-{object}-{index}.png")
    import_photos(photos, tmp_path / "out", turntable(tmp_path, crop=crop))
    store = ViewStore(tmp_path / "out")
    assert (store.manifest.size, len(store.split("test"))) == (size, objects)


def test_a_mistyped_label_that_leaves_a_gap_in_the_views_is_named(tmp_path):
    for name in ("Bolt-0", "bolt-120", "bolt-240", "nut-0", "nut-120", "nut-240"):
        photograph(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="Bolt has 1 of 3 views"):
        import_photos(photos_by_pattern(tmp_path, "{label}-{azimuth}.png"), tmp_path / "out", None)
