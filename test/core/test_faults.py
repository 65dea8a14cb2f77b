import numpy as np
import pytest

from activerec_ros.core.faults import FaultRates, Positions, make_moves, occlude
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig_file import load_rig

GRID = ViewGrid(load_rig("sphere"))
START = np.full(20_000, 66)


def move(at, **rates):
    return make_moves(
        GRID, at, np.full(len(START), 13), FaultRates(**rates), np.random.default_rng(0)
    )


def test_failures_are_half_stalls_and_half_unreported():
    at, failed = move(Positions(START, START), motor_failure=0.3)
    assert failed.mean() == pytest.approx(0.3, abs=0.01)
    assert (at.true[~failed] == 67).all()
    assert (at.true[failed] == 66).mean() == pytest.approx(0.52, abs=0.02)
    assert (at.reported[at.true != 67] == 67).mean() == pytest.approx(0.5, abs=0.02)
    assert set(at.true) == set(GRID.next_view[66])


def test_an_unreported_offset_lasts():
    first, _ = move(Positions(START, START), motor_failure=1, unreported=1)
    second, _ = move(first)
    assert (first.reported == 67).all()
    assert (second.true - second.reported == first.true - first.reported).all()


def test_an_occlusion_covers_a_quarter_to_a_half_of_the_box():
    pictures = np.full((200, 100, 100, 3), 255, np.uint8)
    pictures[:, 10:90, 30:90] = 7
    changed = (occlude(pictures, np.random.default_rng(0)) != pictures).any(axis=3)
    shares = changed[:, 10:90, 30:90].mean(axis=(1, 2))
    assert 0.23 < shares.min() < 0.28
    assert 0.47 < shares.max() < 0.52
    assert changed.sum() == changed[:, 10:90, 30:90].sum()
