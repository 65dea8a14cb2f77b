from contextlib import closing

import numpy as np
import pytest
from commands import activerec
from toy import RIG, SIZE, write_toy_store

from activerec_ros.core.agent import Prediction
from activerec_ros.core.pixels import decode_file
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.store import ViewStore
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
    assert decode_file((tmp_path / "red.png").read_bytes(), "").shape == (2 * 96, 9 * 96, 3)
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
