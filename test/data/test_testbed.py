"""The test-bed must reward looking. These tests count coloured pixels, and train nothing."""

import numpy as np
import pytest

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.resources import find_bundle, paper_bundle
from activerec_ros.data.importing import Destination
from activerec_ros.data.store import ViewStore
from activerec_ros.data.testbed import chance_to_see, cue_views, import_testbed
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.sim.testbed import COLOURS, write_testbed


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("testbed") / "store"
    assert import_testbed(Destination(folder), {"train": 2, "val": 1, "test": 2}) == []
    return ViewStore(folder)


@pytest.fixture(scope="module")
def sights(store):
    return cue_views(store, np.arange(len(store.samples)))[1:]


def test_it_is_on_the_papers_grid_and_split_by_object(store):
    assert (store.classes, store.grid.views, store.manifest.size) == (sorted(COLOURS), 144, 32)
    assert (len(store.split("train")), store.split_by("test")) == (16, "object")


def test_the_lamp_shows_from_few_views_and_the_badge_from_others(sights):
    lamp, badge = sights
    assert 0.06 < lamp.mean() < 0.1
    assert badge.mean() == pytest.approx(0.25, abs=0.01)
    assert not (lamp & badge).any()


def test_an_oracle_finds_the_lamp_from_every_start_and_random_moves_seldom_do(store, sights):
    assert chance_to_see(store.grid, sights[0], 5, oracle=True) == 1
    assert 0.25 < chance_to_see(store.grid, sights[0], 5, oracle=False) < 0.35


def test_fewer_training_objects_leave_the_test_objects_as_they_are(tmp_path):
    write_testbed(tmp_path / "few", {"train": 1, "test": 1})
    write_testbed(tmp_path / "more", {"test": 1, "train": 2})
    few, more = (sorted((tmp_path / name).glob("*/test/*")) for name in ("few", "more"))
    assert [path.read_bytes() for path in few] == [path.read_bytes() for path in more]
    assert len({path.read_bytes() for path in (tmp_path / "more").rglob("*.ply")}) == 24


def test_the_shipped_bundle_of_the_papers_method_beats_random_moves(store):
    bundle = Bundle(paper_bundle())
    learned, random = (evaluate(bundle, store, m)["accuracy"][4] for m in ("learned", "random"))
    assert learned > max(0.9, random + 0.15)


def test_a_users_own_bundle_named_paper_wins_over_the_shipped_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "paper").mkdir()
    assert find_bundle("paper") == paper_bundle()
    (tmp_path / "paper" / "manifest.json").touch()
    assert find_bundle("paper").resolve() == tmp_path / "paper"
