"""The acceptance test: one episode on each placement that a bundle was not taught from."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from activerec_ros.core.bundle import ACCEPTANCE, Acceptance, Bundle
from activerec_ros.core.files import write_atomically
from activerec_ros.data.duplicates import placement_digest
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate import binomial
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import require_fit
from activerec_ros.station.versions import teach

LEAST_ANSWERED = 0.8
"""A bundle that never answers is never wrong."""
_NAMED = 5


class Trial(NamedTuple):
    truth: str
    taught: bool
    label: str | None
    guess: str
    reason: str

    @property
    def wrong(self) -> bool:
        return self.label not in (None, self.truth)


def play(bundle: Bundle, store: ViewStore, samples: list[int]) -> list[Trial]:
    """Episodes on one placement are alike, so each gets one, from a random start."""
    if not samples:
        return []
    rule, classes = bundle.manifest.stop, bundle.manifest.classes
    (episodes,) = run_episodes(bundle, store, np.array(samples), rule.max_views, starts=1)
    ends, truths = episodes.stopped(rule), (store.samples[n].label for n in samples)
    reasons = ends.status if episodes.verdicts is None else episodes.verdicts[:, -1, 1]
    return [
        Trial(truth, truth in classes, classes[g] if s == "confident" else None, classes[g], str(r))
        for truth, s, g, r in zip(truths, ends.status, ends.guesses, reasons, strict=True)
    ]


def unseen_placements(bundle: Bundle, store: ViewStore) -> list[int]:
    """Whatever their split. Renders count only where the store has no real pictures."""
    known = bundle.manifest.training.get("placements")
    seen, unseen = set(known or ()), []
    for number, sample in enumerate(store.samples):
        real = store.real[number]
        if sample.split == "removed" or sample.views or real != store.real.any():
            continue
        if real and known is not None:
            fresh = True
        else:  # the bundle does not say, so the split has to
            fresh = sample.split == "test" or sample.label not in bundle.manifest.classes
        digest = placement_digest(store, number) if real else number
        if fresh and digest not in seen:
            unseen.append(number)
        seen.add(digest)
    return unseen


def accept(bundle: Bundle, store: ViewStore) -> dict[str, Any]:
    """What `activerec accept --json` prints. Shares are of placements."""
    require_fit(bundle, store)
    trials, real = play(bundle, store, unseen_placements(bundle, store)), bool(store.real.any())
    scores, needs = _scores(trials), _needs(bundle, trials)
    if not real:
        needs.append("These are renders. Only pictures from the rig can pass.")
    if not trials:
        needs = [
            "The bundle was taught from every placement here, or is too old to say which. "
            "Put parts down anew: run `activerec accept` without a store."
        ]
    cross_check = _cross_check(bundle, store) if real and bundle.verifies and not trials else []
    notes = [] if needs else [f"It passes, with under {_percent(bundle)} wrong."]
    if trials and all(trial.taught for trial in trials):
        notes.append("No untaught part was tried: add some that could turn up by mistake.")
    if real and not bundle.manifest.photographed:
        notes += _record(bundle, scores, passed=not needs)
    return scores | {
        "passed": not needs,
        "pairs_at_risk": _pairs_at_risk(bundle, trials + cross_check),
        "cross_check": _scores(cross_check) if cross_check else None,
        "advice": " ".join(needs + notes),
        "bundle": bundle.id,
    }


def _scores(trials: list[Trial]) -> dict[str, Any]:
    taught = [trial for trial in trials if trial.taught]
    answered, wrong = sum(t.label is not None for t in taught), sum(t.wrong for t in trials)
    return {
        "placements": len(trials),
        "untaught": len(trials) - len(taught),
        "answered": answered / max(len(taught), 1),
        "answered_at_least": binomial.at_least(answered, len(taught)),
        "wrong": wrong / max(len(trials), 1),
        "wrong_at_most": binomial.at_most(wrong, len(trials)),
        "reasons": dict(Counter(t.reason for t in taught if not t.label).most_common()),
    }


def _needs(bundle: Bundle, trials: list[Trial]) -> list[str]:
    """What stands in the way of passing."""
    rate, needs = bundle.manifest.stop.error_rate, []
    taught, wrong = [t for t in trials if t.taught], sum(t.wrong for t in trials)
    more = binomial.trials_needed(wrong, rate) - len(trials)
    if wrong > rate * len(trials):
        needs.append(
            f"{wrong} of {len(trials)} placements got a wrong label. Teach those parts again, or "
            "move the camera closer to where they differ."
        )
    elif more > 0:
        show = "placement shows" if more == 1 else "placements show"
        needs.append(f"{more} more {show} under {_percent(bundle)}, if none is wrong.")
    if sum(t.label is not None for t in taught) < LEAST_ANSWERED * len(taught):
        ((reason, _),) = Counter(t.reason for t in taught if not t.label).most_common(1)
        needs.append(
            f"Under {LEAST_ANSWERED:.0%} of taught parts got a label, mostly for the reason "
            f"{reason}. Run `activerec doctor`, or teach them from more placements."
        )
    elif missing := sorted(set(bundle.manifest.classes) - {t.label for t in taught if not t.wrong}):
        names = ", ".join(missing[:_NAMED]) + " and others" * (len(missing) > _NAMED)
        needs.append(f"No placement has shown that it names {names}.")
    if 2 * len(taught) < len(trials):
        needs.append("At least half of the placements must be of taught parts.")
    return needs


def _percent(bundle: Bundle) -> str:
    return f"{100 * bundle.manifest.stop.error_rate:g}%"


def _pairs_at_risk(bundle: Bundle, trials: list[Trial]) -> list[dict[str, Any]]:
    """`near` counts refusals whose best guess was the other part."""
    mixed = [t for t in trials if t.wrong or (t.taught and t.guess != t.truth)]
    twins = [tuple(pair) for pair in bundle.manifest.training.get("inseparable", [])]
    wrong = Counter((t.truth, t.guess) for t in mixed if t.wrong)
    near = Counter((t.truth, t.guess) for t in mixed if not t.wrong)
    pairs = sorted({*twins, *wrong, *near}, key=lambda p: (-wrong[p], -near[p], p))
    return [
        {
            "part": pair[0],
            "taken_for": pair[1],
            "wrong": wrong[pair],
            "near": near[pair],
            "inseparable": tuple(sorted(pair)) in twins,
        }
        for pair in pairs
    ]


def _cross_check(bundle: Bundle, store: ViewStore) -> list[Trial]:
    """Teaches without the last placement of each face, and plays those. That tests another,
    weaker bundle, so it never counts towards passing."""
    faces: dict[tuple[str, str, int], list[int]] = {}
    for number in store.split("train").tolist():
        if store.real[number]:
            sample = store.samples[number]
            faces.setdefault((sample.label, sample.object, sample.face), []).append(number)
    held_out = [numbers[-1] for numbers in faces.values() if len(numbers) > 1]
    if not held_out:
        return []
    samples = list(store.samples)
    for number in held_out:
        samples[number] = samples[number].model_copy(update={"split": "test"})
    rest = ViewStore(store.folder, store.manifest.model_copy(update={"samples": samples}))
    with tempfile.TemporaryDirectory() as folder:
        return play(teach(rest, Path(folder), bundle), rest, held_out)


def _record(bundle: Bundle, scores: dict[str, Any], passed: bool) -> list[str]:
    """Decides whether a bundle that was taught from CAD gives labels on a real rig."""
    if passed:
        shown = {key: scores[key] for key in ("placements", "wrong_at_most")}
        text = Acceptance(bundle=bundle.id, **shown).model_dump_json(indent=1)
        write_atomically(bundle.folder / ACCEPTANCE, text.encode())
        return ["From the rig's next start, this bundle gives labels."]
    if bundle.acceptance and scores["wrong"] > bundle.manifest.stop.error_rate:
        (bundle.folder / ACCEPTANCE).unlink()
        return ["Its earlier pass is withdrawn."]
    return []
