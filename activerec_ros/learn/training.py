"""From a view store to a bundle: runs a recipe, calibrates its stop rule and exports it."""

import ctypes
import logging
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from activerec_ros.core.bundle import BundleManifest, checksum
from activerec_ros.core.documents import write_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import write_atomically
from activerec_ros.core.history import HISTORY
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import calibrate, cautious, units_needed
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import summarize
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.export import export_graphs
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.run import CHECKPOINT, Run, Trained
from activerec_ros.learn.team import Team

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingOptions:
    recipe: str = "default"
    minutes: float | None = None
    episodes: int | None = None
    error_rate: float = 0.05
    seed: int = 0
    changes: tuple[str, ...] = ()
    """To the recipe's settings, each `key=value`."""


def train_bundle(
    store: ViewStore,
    out: Path,
    options: TrainingOptions,
    resume: bool = False,
    report: Callable[[str, float], None] = lambda activity, progress: None,
    started: float | None = None,
) -> BundleManifest:
    """Under `torchrun` it raises `Dismissed` in all processes but the first.

    Args:
        started: when the caller's clock for `minutes` began, on the monotonic clock.
    """
    recipe = load_recipe(options.recipe, options.changes)
    _require_trainable(store)
    minutes = options.minutes or float(np.clip(len(store.split("train")) / 200, 5, 20))
    seconds = None if options.episodes else 60 * minutes
    _keep_freed_memory()
    torch.manual_seed(options.seed)
    run = Run(
        store,
        Budget(seconds, options.episodes, started or time.monotonic()),
        np.random.default_rng(options.seed),
        Team(),
        options.error_rate,
        out,
        checksum(f"{options} {recipe.settings} {store.manifest.model_dump_json()}".encode()),
        report,
    )
    run.claim_folder(resume)
    processes = run.team.size
    try:
        trained = recipe.train(run, recipe.settings)
    except InputError:
        if run.team.leads and not (run.resumed or run.journal.episodes):
            (out / CHECKPOINT).unlink()  # a corrected setting may use the same folder
        raise
    run.team.dismiss_helpers()
    trained.model.eval()
    report("exporting", 1.0)
    graphs = export_graphs(trained.model, store)
    report("calibrating", 1.0)
    stop, scores = _calibrate(run, trained)
    manifest = BundleManifest(
        classes=store.classes,
        rig=store.manifest.rig,
        size=store.manifest.size,
        radius=store.manifest.radius,
        photographed=_rests_on_photographs(run, trained),
        state_size=trained.model.state_size,
        stop=stop,
        checksums={name: checksum(graph) for name, graph in graphs.items()},
        training={
            "recipe": recipe.name,
            "method": recipe.method,
            "settings": recipe.settings.model_dump(),
            "seed": options.seed,
            "episodes": run.journal.episodes,
            "processes": processes,
            "device": run.device.type,
            "seconds": round(run.budget.elapsed, 1),
        }
        | trained.notes,
        scores=scores,
    )
    for name, graph in graphs.items():
        write_atomically(out / f"{name}.onnx", graph)
    write_atomically(out / HISTORY, run.journal.close().model_dump_json().encode())
    write_manifest(manifest, out)  # last: only a finished bundle has a manifest
    (out / CHECKPOINT).unlink()
    return manifest


def _rests_on_photographs(run: Run, trained: Trained) -> bool:
    store = run.store
    only_real = bool(store.real[store.split("train")].all())
    calibrated = only_real or trained.tested_on_photographs or len(run.calibration_samples) > 0
    return store.photographed and calibrated


def _keep_freed_memory() -> None:
    """glibc hands large blocks back after every step, and faulting them in again costs a sixth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def _require_trainable(store: ViewStore) -> None:
    if len(store.classes) < 2:
        raise InputError(f"training needs two classes, and {store.folder} has {len(store.classes)}")
    untrained = set(store.classes) - {store.samples[i].label for i in store.split("train")}
    if untrained:
        raise InputError(
            f"{store.folder} has no training samples of {', '.join(sorted(untrained))}"
        )


def _calibrate(run: Run, trained: Trained) -> tuple[StopRule, dict[str, Any]]:
    store, error_rate = run.store, run.error_rate
    rule = trained.stop.model_copy(update={"error_rate": error_rate})
    samples = run.calibration_samples
    if not len(samples):
        log.warning("The error rate is not certified: the store has no validation samples.")
        return cautious(rule), {}
    (episodes,) = run_episodes(trained.model, store, samples, rule.max_views)
    truth, units = store.labels[episodes.samples], store.units(episodes.samples)
    rule = calibrate(rule, episodes, truth, units, independent=not trained.chosen_on_validation)
    count, kind = int(units.max()) + 1, store.split_by("val")
    if rule.certified:
        log.info(
            "An error rate of %g%% is certified on %d held-out %ss.", 100 * error_rate, count, kind
        )
    elif trained.chosen_on_validation:
        log.warning(
            "The error rate is not certified: this recipe chose its model on the same samples."
        )
    else:
        log.warning(
            "The error rate is not certified, so the threshold is a cautious one. "
            "%g%% takes at least %d held-out %ss with hardly an error; there are %d.",
            *(100 * error_rate, units_needed(error_rate), kind, count),
        )
    return rule, {
        "validation": summarize(episodes, truth, rule) | {"split_by": kind, "units": count}
    }
