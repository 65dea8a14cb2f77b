"""When a classifier's episode ends, and with what status and reason."""

import numpy as np
import pytest
from rigs import turntable

from activerec_ros.core.familiarity import Familiarity, is_blank, passes_gate
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.networks import Classification, Classifier
from activerec_ros.core.stopping import StopRule

RULE = StopRule(min_views=2, max_views=4, confidence=0.9, familiar=1, unknown=2)
TEXTURE = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)


@pytest.mark.parametrize(
    ("confidence", "novelty", "views", "status"),
    [
        (0.9, 1, 2, "confident"),
        (0.89, 1, 2, "looking"),
        (0.9, 1.01, 3, "looking"),
        (1, 0, 1, "looking"),
        (0.89, 2, 4, "unsure"),
        (1, 2.01, 4, "unknown"),
        (0.9, -1, 1, "confident"),
        (0.89, -1, 1, "unsure"),
    ],
)
def test_each_limit_of_the_rule(confidence, novelty, views, status):
    assert RULE.status(confidence, novelty, views) == status


def test_a_lower_view_limit_ends_the_episode_there():
    assert RULE.limited_to(1).status([1, 0.5], 0, 1).tolist() == ["confident", "unsure"]


def test_a_label_needs_one_view_that_is_not_blank_and_half_that_are_familiar():
    never = np.zeros(4, bool)
    assert passes_gate(np.array([1, 1, 0, 1]), never).tolist() == [False, False, True, True]
    assert passes_gate(never, np.array([1, 0, 1, 0])).tolist() == [False, True, False, True]


def test_an_empty_table_of_any_colour_is_blank():
    table = np.full((32, 32, 3), (20, 180, 90), np.uint8)
    assert is_blank(table)
    table[8:16, 8:16, 2] += 10
    assert not is_blank(table)


def test_a_view_is_unfamiliar_if_further_off_than_99_percent_of_held_out_views():
    remembered = np.array([[1.0, 2], [-300, 0]])
    fitted = Familiarity.fit(remembered, remembered[0] + np.arange(101)[:, None] * [0.6, 0.8])
    loaded = Familiarity.from_bytes(fitted.to_bytes())
    assert loaded.limit == pytest.approx(99)
    assert loaded.distances(np.array([[4.0, 6], [-300, 2]])) == pytest.approx([5, 2])
    assert loaded.is_unfamiliar(np.array([[99.0, 2], [101, 2]])).tolist() == [False, True]


@pytest.mark.parametrize(
    ("picture", "belief", "novelty", "ending"),
    [
        (TEXTURE, 0.95, 1, ("confident", None)),
        (TEXTURE, 0.6, 1, ("unsure", "low_confidence")),
        (TEXTURE, 0.95, 1.5, ("unsure", "unfamiliar")),
        (TEXTURE, 0.95, 3, ("unknown", "unfamiliar")),
        (0 * TEXTURE, 0.95, 1, ("unsure", "no_part")),
    ],
)
def test_each_ending_has_its_reason(picture, belief, novelty, ending):
    class Fixed:
        state_size, familiarity = 1, None

        def encode(self, pictures):
            return np.zeros((1, 1))

        def fuse(self, features, motion, state):
            return np.array([[belief, 1 - belief]]), np.array([novelty]), state

    episode = Classification(Classifier(Fixed(), ViewGrid(turntable())), RULE.limited_to(1))
    assert episode.look(picture, 0)[:2] == ending
