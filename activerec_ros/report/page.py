"""Fills the report's template."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from activerec_ros.core.agent import Agent
from activerec_ros.core.grid import ViewGrid
from activerec_ros.report import plots
from activerec_ros.report.assessment import FAULT_LEVELS, Assessment, Curve, visit_ratio
from activerec_ros.report.plots import Line

_EXAMPLES, _WRONG_EXAMPLES = 4, 2
_TRAINING_CHARTS = {
    "Accuracy: validation (solid) and training (dashed)": (
        "accuracy/validation",
        "accuracy/training",
    ),
    "Rewards: the recognition policy (solid) and the adversary (dashed)": (
        "reward/recognition policy",
        "reward/adversary",
    ),
    "Alpha, the chance of disturbing a move": ("alpha",),
}


def render_page(runs: dict[str, Assessment], episodes_csv: bytes) -> str:
    """All runs are on one store."""
    first = next(iter(runs.values()))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = lambda share: f"{share:.1%}"
    return environment.get_template("page.html").render(
        store=first.store,
        store_name=first.store.folder.resolve().name,
        faulty_samples=len(first.faulty_samples),
        csv=plots.data_uri(episodes_csv, "text/csv"),
        runs=[_describe(name, number, run) for number, (name, run) in enumerate(runs.items())],
        scale=plots.colour_scale(),
        extent=_extent(first.store.grid),
        charts=_test_charts(list(runs.values())),
        training=dict(_training_charts(list(runs.values()))),
    )


def _extent(grid: ViewGrid) -> dict[str, str]:
    """The angles at the edges of a heatmap."""
    (top, left), (bottom, right) = grid.cells.argmin(axis=0), grid.cells.argmax(axis=0)
    azimuths, elevations = np.degrees(grid.angles.T)
    edges = azimuths[left], azimuths[right], elevations[top], elevations[bottom]
    return {k: f"{a:.0f}°" for k, a in zip(("left", "right", "top", "bottom"), edges, strict=True)}


def _test_charts(runs: list[Assessment]) -> dict[str, str]:
    def by_view(number: int, curve: Curve, dashed: bool = False) -> Line:
        band = None if dashed else (curve.low, curve.high)
        return Line(number, np.arange(1, len(curve.mean) + 1), curve.mean, band, dashed)

    def by_level(number: int, curve: Curve, dashed: bool = False) -> Line:
        return Line(
            number, FAULT_LEVELS, curve.mean, None if dashed else (curve.low, curve.high), dashed
        )

    accuracy = [by_view(n, run.accuracy()) for n, run in enumerate(runs)]
    accuracy += [
        by_view(n, run.accuracy(run.with_random_moves), True) for n, run in enumerate(runs)
    ]
    scores = [by_view(n, run.true_score()) for n, run in enumerate(runs)]
    charts = {
        "accuracy": plots.line_chart(accuracy, "views", "right"),
        "score": plots.line_chart(scores, "views", "belief in the true class"),
    }
    for kind, label in {"motor_failure": "failed moves", "occlusion": "occluded views"}.items():
        right, labelled = [], []
        for number, run in enumerate(runs):
            accuracy_under, answered, wrong = run.under_fault(kind)
            right.append(by_level(number, accuracy_under))
            labelled += [by_level(number, answered), by_level(number, wrong, dashed=True)]
        charts[kind] = plots.line_chart(right, label, "right after the last view")
        charts[f"{kind}_answers"] = plots.line_chart(labelled, label, "episodes")
    return charts


def _training_charts(runs: list[Assessment]) -> Iterator[tuple[str, str]]:
    for title, names in _TRAINING_CHARTS.items():
        lines = [
            Line(number, [x for x, _ in points], [y for _, y in points], dashed=bool(dashed))
            for number, run in enumerate(runs)
            for dashed, name in enumerate(names)
            if (points := run.history.curves.get(name))
        ]
        if lines:
            yield title, plots.line_chart(lines, "training episodes", "")


def _describe(name: str, number: int, run: Assessment) -> dict[str, Any]:
    manifest, visits = run.bundle.manifest, np.array(run.history.visits)
    return {
        "name": name,
        "colour": plots.colour_of(number),
        "training": manifest.training,
        "id": run.bundle.id,
        "caveats": list(_caveats(run)),
        "views": run.views,
        "accuracy": run.accuracy(),
        "stop": run.stop,
        "ratio": np.median(visit_ratio(visits)) if visits.any() else None,
        "confusion": plots.confusion_chart(run.confusion(), run.store.classes, manifest.classes),
        "heatmaps": list(_heatmaps(run, visits)),
        "examples": list(_examples(run)),
    }


def _caveats(run: Assessment) -> Iterator[str]:
    """What the scores do not show."""
    manifest, passed = run.bundle.manifest, run.bundle.acceptance
    if passed:
        yield f"Taught from renders, it passed acceptance on {passed.placements} placements."
    elif not manifest.photographed:
        yield "It has seen only renders of some class, so it gives no labels on a real rig."
    state = "certified" if manifest.stop.certified else "not certified"
    yield f"Its error rate of {100 * manifest.stop.error_rate:g}% is {state}."
    if pairs := manifest.training.get("inseparable"):
        yield f"No view separates {'; '.join(' and '.join(pair) for pair in pairs)}."
    if lacking := sorted(set(run.store.classes) - set(manifest.classes)):
        yield f"It lacks these classes of the store: {', '.join(lacking)}."


def _heatmaps(run: Assessment, visits: np.ndarray) -> Iterator[dict[str, Any]]:
    grid, (right, seen) = run.store.grid, run.first_view_counts()
    names = "all classes", *run.bundle.manifest.classes
    every = list(range(len(right)))
    for name, rows in zip(names, [every, *([number] for number in every)], strict=True):
        with np.errstate(invalid="ignore"):
            accuracy = right[rows].sum(axis=0) / seen[rows].sum(axis=0)
        counts = visits[rows].sum(axis=0) if visits.any() else None
        yield {
            "name": name,
            "accuracy": plots.heatmap(grid, accuracy),
            "visits": None
            if counts is None
            else plots.heatmap(grid, counts / max(counts.max(), 1)),
            "most": None if counts is None else counts.max(),
            "ratio": None if counts is None else visit_ratio(counts),
        }


def _examples(run: Assessment) -> Iterator[dict[str, Any]]:
    """Drawn at random, but with some wrong ones where there are any."""
    store, episodes, ends = run.store, run.episodes, run.ends
    order = np.random.default_rng(0).permutation(len(run.truth))
    wrong = (ends.guesses != run.truth)[order]
    chosen = order[wrong][:_WRONG_EXAMPLES]
    never_sure = run.bundle.manifest.stop.model_copy(update={"min_views": 99, "max_views": 99})
    for number in [*order[~wrong][: _EXAMPLES - len(chosen)], *chosen]:
        agent, sample = Agent(run.bundle, never_sure), episodes.samples[number]
        path = episodes.path[number, : ends.views[number]]
        yield {
            "sample": store.samples[sample],
            "status": ends.status[number],
            "right": ends.guesses[number] == run.truth[number],
            "cells": store.grid.cells[path].tolist(),
            "steps": [
                {"picture": plots.picture_uri(picture), "top": agent.update(picture, view).top}
                for view, picture in zip(path, store.pictures(sample, path), strict=True)
            ],
        }
