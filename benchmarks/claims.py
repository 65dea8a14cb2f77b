"""Sets the scores of `comparison.py` beside the figures of Fan and Wu."""

from collections import defaultdict

import numpy as np

from activerec_ros.data.store import ViewStore

PAPER = {
    "single-view": (37.9, 51.6),
    "random-views": (39.5, 65.9),
    "largest-step": (39.0, 58.3),
    "look-ahead": (60.3, 69.5),
    "flar": (59.3, 67.6),
    "paper": (76.4, 69.6),
    "paper-no-forecast": (75.6, 69.2),
    "paper-no-entropy": (75.4, 69.0),
    "paper-resnet18": (80.9, None),
    "random-resnet18": (80.9, None),
}
"""Percent right after the last view, without the absolute viewpoint: on ShapeNet, and on SUN360."""
PAPER_WITH_VIEWPOINT = {"look-ahead": (63.4, 70.0), "flar": (58.9, 68.3), "paper": (76.9, 71.5)}
LEADS = [
    ("more views help", "random-views", "single-view", "+1.6", "+14.3"),
    ("learned moves beat random ones", "look-ahead", "random-views", "+20.8", "+3.6"),
    ("learned moves beat the largest step", "look-ahead", "largest-step", "+21.3", "+11.2"),
    ("the method beats Look-Ahead", "paper", "look-ahead", "+16.1", "+0.1"),
    ("the method beats FLAR", "paper", "flar", "+17.1", "+2.0"),
    ("the adversary beats uniform noise", "paper", "paper-uniform", "+1.4 on SUN360", "+1.4"),
    ("the adversary beats Gaussian noise", "paper", "paper-gaussian", "+1.5 on SUN360", "+1.5"),
    ("the forecast loss helps", "paper", "paper-no-forecast", "+0.8", "+0.4"),
    ("the entropy loss helps", "paper", "paper-no-entropy", "+1.0", "+0.6"),
]
FAULT_LEVELS = (0.0, 0.3, 0.5)
_LEAST_LEAD = 1.0
"""Points. A lead must also pass twice the deviation that seeds alone give a difference."""


class Results:
    def __init__(self) -> None:
        self.runs: dict[tuple[str, str | None], list[dict]] = defaultdict(list)

    def add(self, recipe: str, viewpoint: str | None, scores: dict) -> None:
        self.runs[recipe, viewpoint].append(scores)

    def mean(
        self, recipe: str, key: str = "accuracy", viewpoint: str | None = "none"
    ) -> np.ndarray:
        """Over the seeds; not a number where that has not run."""
        values = [run[key] for run in self.runs.get((recipe, viewpoint), [])]
        return np.mean(values, axis=0) if values else np.full(5, np.nan)

    def least_lead(self) -> float:
        finals = [[100 * run["accuracy"][-1] for run in runs] for runs in self.runs.values()]
        variances = [np.var(seeds, ddof=1) for seeds in finals if len(seeds) > 1]
        return max(_LEAST_LEAD, 2 * np.sqrt(2 * np.mean(variances or [0])))


def print_report(store: ViewStore, results: Results) -> None:
    column = int(store.manifest.scenes)
    print(f"\n## {store.folder.name}, beside the paper's {('ShapeNet', 'SUN360')[column]}\n")
    measures = "1", "3", "5 views", "random moves", "in training", "visit ratio", "paper"
    _row("recipe", "viewpoint", "seeds", *measures)
    _row(*["---"] * 10)
    for (recipe, viewpoint), runs in results.runs.items():
        accuracy, random = (
            100 * results.mean(recipe, k, viewpoint) for k in ("accuracy", "random")
        )
        figures = (PAPER_WITH_VIEWPOINT if viewpoint == "full" else PAPER).get(recipe, (None, None))
        shown = [f"{accuracy[t]:.1f}" if t < len(accuracy) else "" for t in (0, 2, 4)]
        ratio, theirs = results.mean(recipe, "ratio", viewpoint), figures[column] or ""
        _row(
            f"`{recipe}`",
            viewpoint or "",
            len(runs),
            *shown,
            f"{random[-1]:.1f}",
            f"{100 * results.mean(recipe, 'training', viewpoint):.1f}",
            f"{ratio:.1f}",
            theirs,
        )
        if "sweep" in runs[0]:
            sweep = [f"{100 * runs[0]['sweep'][t]:.1f}" for t in (0, 2, 4)]
            _row("that recognizer, best sweep", "", 1, *sweep, "", "", "", "")
    for run in results.runs.get(("paper-stop", "none"), []):
        views, right = run["stop"]["mean_views"], run["stop"]["accuracy"]
        print(f"\n`paper-stop` ends after {views:.2f} views, {right:.1%} right.")
    margins = [100 * run["margin"] for runs in results.runs.values() for run in runs]
    print(f"\n95% intervals reach about {np.median(margins or [np.nan]):.1f} points either way.\n")
    _print_faults(results)
    _print_claims(results, column)


def _print_faults(results: Results) -> None:
    kinds = "motor_failure", "occlusion"
    levels = [f"{kind} {level:.0%}" for kind in kinds for level in FAULT_LEVELS]
    _row("recipe", *levels)
    _row(*["---"] * (1 + len(levels)))
    for (recipe, viewpoint), runs in results.runs.items():
        if kinds[0] in runs[0]:
            means = np.concatenate([results.mean(recipe, kind, viewpoint) for kind in kinds])
            _row(f"`{recipe}`", *(f"{100 * mean:.1f}" for mean in means))
    print()


def _print_claims(results: Results, column: int) -> None:
    least = results.least_lead()
    print(f"A lead counts from {least:.1f} points.\n")
    _row("claim", "paper", "here", "verdict")
    _row(*["---"] * 4)

    def judge(claim: str, theirs: str, lead: float) -> None:
        verdict = "held" if lead >= least else "reversed" if lead <= -least else "no clear lead"
        _row(claim, theirs, *(("", "not run") if np.isnan(lead) else (f"{lead:+.1f}", verdict)))

    def lead(winner: str, loser: str, key: str = "accuracy", at: int = -1) -> float:
        return 100 * (results.mean(winner, key)[at] - results.mean(loser, key)[at])

    for claim, winner, loser, *theirs in LEADS:
        judge(claim, theirs[column], lead(winner, loser))
    first = lead("paper", "look-ahead", at=0)
    judge("it leads Look-Ahead before any move", ("+17.1", "+2.8")[column], first)
    knowing = 100 * (results.mean("paper", viewpoint="full")[-1] - results.mean("paper")[-1])
    judge("the absolute viewpoint helps it", ("+0.5", "+1.9")[column], knowing)
    for kind, name in {"motor_failure": "failed moves", "occlusion": "occlusion"}.items():
        judge(
            f"it leads Look-Ahead under 50% {name}", "figure 5", lead("paper", "look-ahead", kind)
        )
    without, disturbed = (results.mean(r, "ratio").mean() for r in ("look-ahead", "paper"))
    if not np.isnan(without + disturbed):
        verdict = "held" if without > 2 * disturbed else "not by half"
        here = f"{without:.1f} to {disturbed:.1f}"
        _row("the adversary evens out visits", "193.8 to 2.31", here, verdict)
    tie = lead("paper-resnet18", "random-resnet18")
    if not np.isnan(tie):
        verdict = "held" if tie < least else "did not hold"
        _row("with ResNet-18, learned moves gain nothing", "+0.0", f"{tie:+.1f}", verdict)


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
