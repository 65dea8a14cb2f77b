import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from activerec_ros.core.errors import InputError
from activerec_ros.core.files import locked, require_unused
from activerec_ros.data.editing import add_store, restore
from activerec_ros.data.store import Sample, StoreManifest, ViewStore
from activerec_ros.data.store_writer import StoreWriter

FIXTURES = Path(__file__).parents[1] / "fixtures"


def add(writer, shade, extra):
    angles = tuple((10.0 * (number + 1), 20.0) for number in range(extra))
    block = np.full(writer.manifest.block_shape, shade, np.uint8)
    sample = Sample(label="a", object="a", split="train", source="capture", between=angles)
    writer.add(
        sample, block, block[:1] + np.arange(1, extra + 1, dtype=np.uint8)[:, None, None, None]
    )


def shades_between(folder):
    store = ViewStore(folder)
    return [store.between(number)[:, 0, 0, 0].tolist() for number in range(len(store.samples))]


def test_pictures_between_the_stops_survive_a_crash_and_are_copied(tmp_path):
    manifest = StoreManifest.for_photographs(ViewStore(FIXTURES / "version_1/store").grid.rig, 16)
    with closing(StoreWriter(tmp_path / "first", manifest)) as writer:
        add(writer, 10, 2)
        add(writer, 20, 0)
        writer.commit(complete=True)
        add(writer, 30, 3)  # never committed
    with closing(StoreWriter(tmp_path / "first")) as writer:
        add(writer, 40, 1)
        writer.commit(complete=True)
    with closing(StoreWriter(tmp_path / "second", manifest)) as writer:
        add(writer, 50, 1)
        writer.commit(complete=True)
    add_store(tmp_path / "second", ViewStore(tmp_path / "first"))
    assert shades_between(tmp_path / "second") == [[51], [11, 12], [], [41]]
    (tmp_path / "first/between.bin").write_bytes(b"")
    for kind in (ViewStore, StoreWriter):
        with pytest.raises(InputError, match=r"between\.bin is missing or cut short"):
            kind(tmp_path / "first")


def test_a_store_of_version_1_can_be_added_to(tmp_path):
    old = ViewStore(FIXTURES / "version_1/store")
    with closing(StoreWriter(shutil.copytree(old.folder, tmp_path / "store"))) as writer:
        add(writer, 10, 2)
        writer.commit(complete=True)
    new = ViewStore(tmp_path / "store")
    assert (new.manifest.version, new.samples[:-1]) == (2, old.samples)
    assert (new.blocks[:-1] == old.blocks).all()
    assert shades_between(new.folder) == [[]] * len(old.samples) + [[11, 12]]


def test_a_store_of_version_2_gives_the_same_pictures_and_splits(tmp_path):
    store = ViewStore(shutil.copytree(FIXTURES / "version_2/store", tmp_path / "store"))
    assert [s.between for s in store.samples] == [((60, 20), (120, 20)), (), ((270, 20),)]
    assert store.blocks[:, :, 0, 0, 0].tolist() == [[0, 1], [10, 11], [20, 21]]
    assert shades_between(store.folder) == [[2, 3], [], [22]]
    assert store.between(2)[0, 5, 7].tolist() == [22, 5, 7]
    assert restore(store.folder, ["nut"]) == 1
    assert [s.split for s in ViewStore(store.folder).samples] == ["train", "train", "test"]


def test_a_locked_folder_keeps_others_out_and_counts_as_unused(tmp_path):
    with locked(tmp_path / "out"):
        require_unused(tmp_path / "out")
        with pytest.raises(InputError, match="another command"), locked(tmp_path / "out"):
            pass
        assert (tmp_path / "out").is_dir()
    assert not (tmp_path / "out").exists()
    with locked(tmp_path / "out"):
        (tmp_path / "out/result").touch()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["result"]
