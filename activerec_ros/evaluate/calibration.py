"""Chooses the stop rule's confidence threshold by Learn-then-Test (arXiv 2402.00857).

Episodes of one object are not independent, so each unit (an object, or a placement) counts once.
With e and a its shares of wrong and of all confident answers, the error among confident answers
is at most the rate r exactly when the mean of the loss e + r (1 - a) is at most r.
"""

import math

import numpy as np

from activerec_ros.core.stopping import StopRule
from activerec_ros.evaluate.episodes import Endings, Episodes

RISK = 0.1
"""The chance that a certificate is wrong."""
_SAFETY_FACTOR = 5
"""Without a certificate, one minus the confidence must be this many times below the rate."""


def units_needed(error_rate: float) -> int:
    """The fewest units that can certify a rate, when none of them is ever wrong."""
    return math.ceil(math.log(RISK) / math.log(1 - error_rate))


def max_uncertainty(error_rate: float) -> float:
    """One minus the lowest threshold that calibration may choose.

    The rate is a mean, so many easy objects could make up for a few very risky answers. This limit
    rules those out, and leaves a margin for objects that are harder than the held-out ones.
    """
    return min(2 * error_rate, 0.4)


def calibrate(
    rule: StopRule,
    episodes: Episodes,
    truth: np.ndarray,
    units: np.ndarray,
    independent: bool = True,
) -> StopRule:
    """`truth` and `units` have one entry per episode.

    Args:
        independent: false if the same samples also chose the model, which voids a certificate.
    """
    rate = rule.error_rate

    def endings(uncertainty: float) -> Endings:
        return episodes.stopped(rule.model_copy(update={"confidence": 1 - uncertainty}))

    # A threshold that leaves few answers would fail for lack of them, and so end the search. It
    # starts at the first that leaves plenty, which no label has a say in.
    candidates = np.geomspace(rate / _SAFETY_FACTOR, max_uncertainty(rate), 12)
    outcomes = [endings(uncertainty) for uncertainty in candidates]
    answers = np.array([_shares(ends, truth, units)[1].sum() for ends in outcomes])
    first = np.argmax(answers >= min(2 * units_needed(rate), 0.98 * answers[-1]))
    passed = None  # thresholds are tested in a fixed order, so the risk need not be split
    for uncertainty, ends in zip(candidates[first:], outcomes[first:], strict=True):
        if not keeps_rate(ends, truth, units, rate):
            break
        passed = float(uncertainty)
    if passed is not None:
        return rule.model_copy(update={"confidence": 1 - passed, "certified": independent})
    for uncertainty in np.geomspace(rate / _SAFETY_FACTOR, rate / 1000, 12):
        wrong, answered = _shares(endings(uncertainty), truth, units)
        if wrong.sum() <= rate * answered.sum():
            break
    return cautious(rule, float(uncertainty))


def cautious(rule: StopRule, uncertainty: float | None = None) -> StopRule:
    confidence = 1 - (uncertainty or rule.error_rate / _SAFETY_FACTOR)
    return rule.model_copy(update={"confidence": confidence, "certified": False})


def keeps_rate(ends: Endings, truth: np.ndarray, units: np.ndarray, rate: float) -> bool:
    wrong, answered = _shares(ends, truth, units)
    return _mean_is_below(wrong + rate * (1 - answered), rate)


def _shares(ends: Endings, truth: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's shares of wrong answers, and of all answers."""
    answered, size = ends.status == "confident", np.bincount(units)
    wrong = answered & (ends.guesses != truth)
    return np.bincount(units, wrong) / size, np.bincount(units, answered) / size


def _mean_is_below(losses: np.ndarray, rate: float) -> bool:
    """A betting test for losses in [0, 1]: were the mean above the rate, wealth would not grow.

    With barely enough units, only the largest stake can reach significance. With more, smaller
    stakes are averaged in, because they tolerate a few units that are always wrong.
    """
    bets = int(np.clip(np.log2(len(losses) / units_needed(rate)) + 1, 1, 4))
    stakes = 0.5 ** np.arange(bets)[:, None] / (1 - rate)
    log_wealth = np.log(np.maximum(1 + stakes * (rate - losses), 1e-300)).sum(axis=1)
    return bool(np.logaddexp.reduce(log_wealth) >= math.log(bets / RISK))
