"""The test-bed must reward looking. These tests count coloured pixels, and train nothing."""

import numpy as np
import pytest

from activerec_ros.data.importing import Destination
from activerec_ros.data.store import ViewStore
from activerec_ros.data.testbed import import_testbed
from activerec_ros.sim.testbed import COLOURS, write_testbed

PLAIN = 8
"""Pixels."""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("testbed") / "store"
    assert import_testbed(Destination(folder), {"train": 2, "val": 1, "test": 2}) == []
    return ViewStore(folder)


@pytest.fixture(scope="module")
def sights(store):
    """(objects, views) where the lamp is plain, and where the badge is; of those that differ."""
    samples = np.flatnonzero([sample.object.endswith("1.ply") for sample in store.samples])
    pictures = store.pictures(samples[:, None], np.arange(store.grid.views)).astype(float)
    palette = np.array([COLOURS[label] for label in store.classes])
    nearest = (pictures @ (palette.T / np.linalg.norm(palette, axis=1))).argmax(axis=-1)
    vivid = (np.ptp(pictures, axis=-1) > 0.6 * pictures.max(axis=-1)) & (pictures.max(axis=-1) > 60)
    own = nearest == store.labels[samples, None, None, None]
    return [(vivid & whose).sum(axis=(2, 3)) >= PLAIN for whose in (own, ~own)]


def test_it_is_on_the_papers_grid_and_split_by_object(store):
    assert (store.classes, store.grid.views, store.manifest.size) == (sorted(COLOURS), 144, 32)
    assert (len(store.split("train")), store.split_by("test")) == (16, "object")


def test_the_lamp_shows_from_few_views_and_the_badge_from_others(sights):
    lamp, badge = sights
    assert 0.06 < lamp.mean() < 0.1
    assert badge.mean() == pytest.approx(0.25, abs=0.01)
    assert not (lamp & badge).any()


def test_an_oracle_finds_the_lamp_from_every_start_and_random_moves_seldom_do(store, sights):
    grid, found, by_luck = store.grid, sights[0], sights[0]
    for _ in range(4):
        found = found[:, grid.next_view].any(axis=2)
        onward = (by_luck[:, grid.next_view] * grid.legal).sum(axis=2) / grid.legal.sum(axis=1)
        by_luck = np.maximum(sights[0], onward)
    assert found.all()
    assert 0.25 < by_luck.mean() < 0.35


def test_fewer_training_objects_leave_the_test_objects_as_they_are(tmp_path):
    write_testbed(tmp_path / "few", {"train": 1, "test": 1})
    write_testbed(tmp_path / "more", {"test": 1, "train": 2})
    few, more = (sorted((tmp_path / name).glob("*/test/*")) for name in ("few", "more"))
    assert [path.read_bytes() for path in few] == [path.read_bytes() for path in more]
    assert len({path.read_bytes() for path in (tmp_path / "more").rglob("*.ply")}) == 24
