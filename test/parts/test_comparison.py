"""What leniency does to a comparison of two views."""

import numpy as np
import pytest

from activerec_ros.parts.comparison import EXCUSED, Comparison, compare, merged
from activerec_ros.parts.networks import CELLS, FEATURES, Description
from activerec_ros.parts.settings import SETTINGS

FILLED = Description(
    np.full(FEATURES, 16, np.int8), np.ones(1), np.zeros((*CELLS, 3)), np.array([0.0, 0, 1])
)


class EvenlyDifferent:
    def __init__(self, logit):
        self.logit = logit

    def differences(self, seen, taught):
        return np.full(CELLS, self.logit, np.float32), *np.indices(CELLS, np.float32)[::-1]


def compared(logit, leniency):
    cells = np.full(CELLS, leniency, np.float32)
    return compare(EvenlyDifferent(logit), FILLED, FILLED, cells, np.zeros(2))


def test_of_two_parts_that_both_pass_the_closer_one_costs_less():
    close, far = compared(0, leniency=7), compared(4, leniency=7)
    assert max(close.logit, far.logit) < SETTINGS.harmless
    assert far.cost - close.cost == pytest.approx(4 * SETTINGS.forgiven_cost)


def test_a_place_that_may_vary_costs_nothing():
    assert compared(15, leniency=EXCUSED).cost == 0


def peak(height, column):
    rows, columns = np.indices(CELLS, np.float32)
    logits = height - 2 * np.hypot(rows - 14, columns - column)
    return Comparison(logits, np.zeros(CELLS, np.float32))


def test_a_second_taught_view_clears_a_difference_unless_it_differs_close_by():
    assert merged([peak(4, 8), peak(5, 20)]).logit < SETTINGS.harmless
    assert merged([peak(4, 8), peak(5, 10)]).logit == 4


def test_a_difference_that_two_taught_views_show_costs_once():
    two_peaks = np.maximum(peak(0, 8).difference, peak(9, 22).difference)
    other = Comparison(two_peaks, np.zeros(CELLS, np.float32))
    assert merged([peak(6, 8), other]).cost == pytest.approx(-SETTINGS.harmless, abs=0.01)
