"""Runs a recipe, exports its networks, and calibrates the stop rule on the exported ones."""

import ctypes
import logging
import platform
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from activerec_ros.core.bundle import BundleManifest, checksum
from activerec_ros.core.documents import write_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.familiarity import FAMILIARITY, Familiarity
from activerec_ros.core.files import write_atomically
from activerec_ros.core.history import HISTORY
from activerec_ros.core.listing import Split
from activerec_ros.core.networks import Networks, OnnxNetworks
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.duplicates import placement_digests
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import calibrate, cautious, units_needed
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import summarize
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.calibration_time import still_affordable
from activerec_ros.learn.components.trunks import licence_notes
from activerec_ros.learn.distributed import ProcessGroup, WorkerFinished
from activerec_ros.learn.export import export_graphs
from activerec_ros.learn.recipe_files import Recipe
from activerec_ros.learn.run import Run, Trained

if TYPE_CHECKING:
    from activerec_ros.learn.training import TrainingOptions

log = logging.getLogger(__name__)
_REMEMBERED_VIEWS = 1024


def train_classifier(
    store: ViewStore,
    out: Path,
    recipe: Recipe,
    options: "TrainingOptions",
    resume: bool,
    report: Callable[[str, float], None],
    started: float,
) -> BundleManifest | None:
    """Under `torchrun` it returns None in all processes but the first."""
    if len(store.classes) < 2:
        raise InputError(f"training needs two classes, and {store.folder} has {len(store.classes)}")
    minutes = options.minutes or float(np.clip(len(store.split("train")) / 200, 5, 20))
    seconds = None if options.episodes else 60 * minutes
    _keep_freed_memory()
    torch.manual_seed(options.seed)
    run = Run(
        store,
        Budget(seconds, options.episodes, started),
        np.random.default_rng(options.seed),
        ProcessGroup(options.device),
        options.error_rate,
        out,
        checksum(f"{options} {recipe.settings} {store.manifest.model_dump_json()}".encode()),
        report,
    )
    run.checkpoint.open(resume)
    processes = run.group.size
    try:
        trained: Trained = recipe.module().train(run, recipe.settings)
        run.group.release_workers()
    except WorkerFinished:
        return None
    except InputError:
        if run.group.is_main and not (run.checkpoint.state or run.metrics.episodes):
            run.checkpoint.remove()  # a corrected setting may use the same folder
        raise
    trained.model.eval()
    report("exporting", 1.0)
    files = {f"{name}.onnx": graph for name, graph in export_graphs(trained.model, store).items()}
    shipped = OnnxNetworks(files.__getitem__, trained.model.state_size, threads=0)
    if not trained.stop.familiar:  # the recipe does not measure novelty
        shipped.familiarity = _familiarity(shipped, store)
        files[FAMILIARITY] = shipped.familiarity.to_bytes()
    report("calibrating", 1.0)
    stop, scores = _calibrate(run, trained, shipped)
    manifest = BundleManifest(
        classes=store.classes,
        rig=store.manifest.rig,
        size=store.manifest.size,
        radius=store.manifest.radius,
        photographed=_rests_on_photographs(run),
        state_size=trained.model.state_size,
        stop=stop,
        checksums={name.removesuffix(".onnx"): checksum(file) for name, file in files.items()},
        training=recipe.notes
        | {
            "seed": options.seed,
            "episodes": run.metrics.episodes,
            "processes": processes,
            "device": run.device.type,
            "seconds": round(run.budget.elapsed, 1),
        }
        | {"placements": placement_digests(store, "train", "val")}
        | licence_notes(trained.model)
        | trained.notes,
        scores=scores,
    )
    for name, content in files.items():
        write_atomically(out / name, content)
    write_atomically(out / HISTORY, run.metrics.close().model_dump_json().encode())
    write_manifest(manifest, out)  # last: only a finished bundle has a manifest
    run.checkpoint.remove()
    return manifest


def _rests_on_photographs(run: Run) -> bool:
    store = run.store
    only_real = bool(store.real[store.split("train")].all())
    return store.photographed and (only_real or len(run.calibration_samples) > 0)


def _familiarity(networks: Networks, store: ViewStore) -> Familiarity:
    """Remembers some training views, and sets the limit on views that are not among them."""
    rng, views = np.random.default_rng(0), store.grid.views

    def cells(split: Split) -> np.ndarray:
        return rng.permutation((store.split(split)[:, None] * views + np.arange(views)).ravel())

    def features(cells: np.ndarray) -> np.ndarray:
        batches = np.array_split(
            cells[:_REMEMBERED_VIEWS], 1 + min(len(cells), _REMEMBERED_VIEWS) // 64
        )
        return np.concatenate(
            [networks.encode(store.pictures(*np.divmod(b, views))) for b in batches]
        )

    remembered, held_out = cells("train"), cells("val")
    if not len(held_out):
        remembered, held_out = np.array_split(remembered, 2)
    return Familiarity.fit(features(remembered), features(held_out))


def _keep_freed_memory() -> None:
    """glibc hands large blocks back after every step, and faulting them in again costs a sixth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def _calibrate(run: Run, trained: Trained, shipped: Networks) -> tuple[StopRule, dict[str, Any]]:
    store, error_rate = run.store, run.error_rate
    rule = trained.stop.model_copy(update={"error_rate": error_rate})
    samples = still_affordable(run.calibration_samples, shipped, store, run.budget, rule)
    if not len(samples):
        log.warning("The error rate is not certified: the store has no validation samples.")
        return cautious(rule), {}
    (episodes,) = run_episodes(shipped, store, samples, rule.max_views)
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
