import numpy as np
import pytest

from activerec_ros.core.stopping import StopRule
from activerec_ros.evaluate.calibration import calibrate, units_needed
from activerec_ros.evaluate.episodes import Episodes

STARTS = 20


def calibrated(confidence, wrong, rate=0.05):
    """Each unit has many episodes, all alike, as the starts of one object nearly are."""
    units = np.arange(len(wrong)).repeat(STARTS)
    zeros = np.zeros((len(units), 1))
    episodes = Episodes(
        units,
        wrong[units, None].astype(int),
        confidence[units, None],
        *[zeros] * 3,
        gate=zeros == 0,
    )
    return calibrate(
        StopRule(max_views=1, error_rate=rate), episodes, np.zeros(len(units), int), units
    )


@pytest.mark.parametrize(("rate", "needed"), [(0.05, 45), (0.01, 230)])
def test_a_certificate_counts_units_and_not_episodes(rate, needed):
    enough, too_few = (calibrated(np.ones(n), np.zeros(n), rate) for n in (needed, needed - 1))
    assert units_needed(rate) == needed
    assert (enough.certified, too_few.certified) == (True, False)
    assert 1 - 2 * rate == pytest.approx(enough.confidence)
    assert enough.confidence < too_few.confidence < 1


def test_certificates_of_an_overconfident_model_keep_the_rate_nine_times_in_ten():
    rng = np.random.default_rng(0)
    certified = broken = 0
    for _ in range(200):
        doubt = rng.uniform(0, 0.1, 3000)
        rule = calibrated(1 - doubt, rng.random(len(doubt)) < 3 * doubt)
        certified += rule.certified
        broken += rule.certified and 3 * (1 - rule.confidence) / 2 > 0.05
    assert certified > 150
    assert broken <= 20


@pytest.mark.parametrize("units", [250, 2000])
def test_a_model_that_is_right_but_never_very_sure_still_answers(units):
    rule = calibrated(np.linspace(0.99, 0.997, units), np.zeros(units), rate=0.01)
    assert rule.certified
    assert rule.confidence == pytest.approx(0.98)


def test_a_model_that_is_sure_and_often_wrong_is_not_certified():
    assert not calibrated(np.ones(500), np.arange(500) % 10 == 0).certified


def test_the_statuses():
    rule = StopRule(max_views=3, confidence=0.9, familiar=1, unknown=2)
    statuses = rule.status(
        [0.95, 0.5, 0.95, 0.5, 0.95, 0.95], [1, 1, 5, 1, 1.5, 5], [1, 2, 2, 3, 3, 3]
    )
    assert statuses.tolist() == ["confident", "looking", "looking", "unsure", "unsure", "unknown"]
