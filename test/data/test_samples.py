import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from commands import activerec
from hypothesis import given
from hypothesis import strategies as st
from toy import RIG, SIZE, write_toy_store

from activerec_ros.core.agent import Prediction
from activerec_ros.core.pixels import unpack_file
from activerec_ros.data import editing
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.store import Sample, StoreManifest, ViewStore
from activerec_ros.data.store_writer import StoreWriter


@pytest.fixture
def store(tmp_path):
    return write_toy_store(tmp_path / "store", counts=(("train", 2),))


def samples(store, *arguments):
    return activerec("samples", store.folder, *arguments)


def test_samples_are_shown_relabelled_and_removed_without_losing_a_picture(store, tmp_path):
    pictures = (store.folder / "pictures.bin").read_bytes()
    assert (
        len(samples(store, "show", "red", "--out", tmp_path / "red.png").stdout.splitlines()) == 3
    )
    assert unpack_file((tmp_path / "red.png").read_bytes(), "").shape == (2 * 96, 9 * 96, 3)
    samples(store, "relabel", 0, "yellow", "--to", "gold; or so")
    samples(store, "remove", "green", 1)
    edited = ViewStore(store.folder)
    assert (edited.classes, edited.split("train").tolist()) == (
        ["gold; or so", "red"],
        [0, 4, 5, 6, 7],
    )
    assert "no class, and no number" in samples(store, "remove", "red", 8).stderr
    samples(store, "restore", "green")
    assert ViewStore(store.folder).classes == ["gold; or so", "green", "red"]
    assert (store.folder / "pictures.bin").read_bytes() == pictures


def write_shoots(folder, shoots):
    """Each is a shade that its pictures have, a label and a split."""
    with closing(StoreWriter(folder, StoreManifest.for_photographs(RIG, SIZE))) as writer:
        for shade, label, split in shoots:
            block = np.full(writer.manifest.block_shape, shade, np.uint8)
            sample = Sample(
                label=label, object=label, split=split, source="photo", between=[(5, 0)]
            )
            writer.add(sample, block, 100 + block[:1])
        writer.commit(complete=True)
    return folder


SHOOTS = (
    [(0, "a", "train"), (1, "a", "val"), (2, "a", "test"), (3, "b", "train"), (4, "b", "test")],
    [(2, "a", "train"), (3, "c", "test"), (5, "b", "val"), (6, "c", "test")],
)
COMMANDS = st.tuples(
    st.integers(0, 1),
    st.sampled_from(["remove", "restore", "relabel", "add"]),
    st.lists(st.integers(0, 20), min_size=1, max_size=3),
)


@given(st.lists(COMMANDS, min_size=4, max_size=12))
def test_no_order_of_commands_loses_or_repeats_a_picture_or_changes_its_split(commands):
    with tempfile.TemporaryDirectory() as root:
        folders = [write_shoots(Path(root, str(n)), shoots) for n, shoots in enumerate(SHOOTS)]
        expected = [{shade: split for shade, _, split in shoots} for shoots in SHOOTS]
        removed = [set(), set()]
        for here, action, picks in commands:
            store, shades = ViewStore(folders[here]), list(expected[here])
            choices = [*map(str, range(len(shades))), *sorted({s.label for s in store.samples})]
            names = [choices[pick % len(choices)] for pick in picks]
            named = {shades[n] for n, s in enumerate(store.samples) if {str(n), s.label} & {*names}}
            if action == "add":
                editing.add_store(store.folder, ViewStore(folders[1 - here]))
                for shade, split in expected[1 - here].items():
                    if shade not in removed[1 - here]:
                        expected[here].setdefault(shade, split)
            elif action == "relabel":
                editing.relabel(store.folder, names, "abc"[picks[0] % 3])
            else:
                getattr(editing, action)(store.folder, names)
                removed[here] = (
                    removed[here] | named if action == "remove" else removed[here] - named
                )
            store = ViewStore(store.folder)
            assert [
                (np.unique(store.blocks[n]).item(), np.unique(store.between(n)).item(), s.split)
                for n, s in enumerate(store.samples)
            ] == [
                (shade, 100 + shade, "removed" if shade in removed[here] else split)
                for shade, split in expected[here].items()
            ]


def test_adding_again_adds_nothing_and_names_a_disagreement(tmp_path):
    ours, theirs = (write_shoots(tmp_path / str(n), shoots) for n, shoots in enumerate(SHOOTS))
    result = activerec("samples", ours, "add", theirs)
    assert result.stdout == "Samples added: 2. Already in the store: 2.\n"
    assert "Sample 0 (a, train) is here already as 2 (a, test)" in result.stderr
    assert editing.add_store(ours, ViewStore(theirs)) == 0


def test_renders_are_added_once_even_after_a_new_label(store, tmp_path):
    other = ViewStore(shutil.copytree(store.folder, tmp_path / "other"))
    editing.relabel(store.folder, ["red"], "rose")
    assert editing.add_store(store.folder, other) == 0


def test_a_store_of_version_1_has_one_class_for_a_name_and_asks_for_a_lost_split(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "fixtures/version_1/store", tmp_path / "old"
    )
    content = json.loads((folder / "manifest.json").read_bytes())
    for number, sample in enumerate(content["samples"]):
        sample["label"] = "k\u00e4se" if number % 2 else "ka\u0308se"
    content["samples"][0]["split"] = "removed"
    (folder / "manifest.json").write_text(json.dumps(content))
    assert ViewStore(folder).classes == ["k\u00e4se"]
    assert "give it with --split" in activerec("samples", folder, "restore", 0).stderr
    result = activerec("samples", folder, "restore", "ka\u0308se", "--split", "test")
    assert (result.stdout, ViewStore(folder).samples[0].split) == ("Samples changed: 1.\n", "test")


def test_two_commands_cannot_write_at_once(store):
    with closing(StoreWriter(store.folder)):
        assert "another command is writing" in samples(store, "remove", 0).stderr


def test_a_logged_episode_becomes_a_glimpse_that_only_trains(store, tmp_path):
    log = EpisodeLog(tmp_path / "log", 10**6, RIG)
    for view in (2, 5):
        log.record("abc", Prediction(), (view, np.full((SIZE, SIZE, 3), view, np.uint8)), "")
    (episode,) = (tmp_path / "log").iterdir()
    assert "needs --label" in samples(store, "add", episode).stderr
    samples(store, "add", episode, "--label", "red")
    assert "already has" in samples(store, "add", episode, "--label", "red").stderr
    grown = ViewStore(store.folder)
    assert (grown.glimpses().tolist(), len(grown.split("train"))) == ([8], 8)
    assert grown.pictures(8, np.array([2, 5]))[:, 0, 0, 0].tolist() == [2, 5]
    assert not grown.photographed


def test_the_log_keeps_to_its_size_and_deletes_only_its_own_episodes(tmp_path):
    (tmp_path / "0 my notes").mkdir()
    picture = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    for run in range(2):
        log = EpisodeLog(tmp_path, 50_000, RIG)
        for episode in range(6):
            log.record(f"../{run}{episode}", Prediction(), (0, picture), "")
    assert 25_000 < sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 50_000
    names = sorted(path.name for path in tmp_path.iterdir())
    assert (names[0], names[-1][-2:]) == ("0 my notes", "15")
