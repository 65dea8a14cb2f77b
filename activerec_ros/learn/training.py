"""From a view store to a bundle, by teaching a verifier or by training a classifier."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from activerec_ros.core.bundle import Bundle, BundleManifest
from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.recipes.default.settings import VERIFIER, Settings, uses_verifier
from activerec_ros.learn.verifier_training import teach_bundle

log = logging.getLogger(__name__)
_NAMED_PAIRS = 10


@dataclass(frozen=True)
class TrainingOptions:
    recipe: str = "default"
    minutes: float | None = None
    episodes: int | None = None
    error_rate: float = 0.05
    seed: int = 0
    changes: tuple[str, ...] = ()
    """To the recipe's settings, each `key=value`."""
    device: str = field(default="auto", repr=False)
    """Left out of a run's fingerprint, so that it can be resumed on another device."""


def is_main_process() -> bool:
    """False in all but the first of `torchrun`'s processes."""
    return os.environ.get("RANK", "0") == "0"


def train_bundle(
    store: ViewStore,
    out: Path,
    options: TrainingOptions,
    resume: bool = False,
    report: Callable[[str, float], None] = lambda activity, progress: None,
    started: float | None = None,
    earlier: Bundle | None = None,
) -> BundleManifest | None:
    """Returns None in all but the first of `torchrun`'s processes.

    Args:
        started: when the caller's clock for `minutes` began, on the monotonic clock.
        earlier: a bundle whose unchanged parts need not be taught again.
    """
    recipe, started = load_recipe(options.recipe, options.changes), started or time.monotonic()
    untrained = set(store.classes) - {store.samples[i].label for i in store.split("train")}
    if untrained or not store.classes:
        names = ", ".join(sorted(untrained)) or "any class"
        raise InputError(f"{store.folder} has no training samples of {names}")
    settings = recipe.settings
    if isinstance(settings, Settings) and uses_verifier(store, settings):
        if not is_main_process():
            return None
        notes = recipe.notes | {"encoder": VERIFIER}
        reusable = earlier and _reusable(earlier, store)
        manifest = teach_bundle(
            store, out, reusable, settings.max_views, options.error_rate, notes, report, started
        )
    elif earlier:
        raise InputError(
            f"--from adds parts to a verifier, but {store.folder} trains a network from the start: "
            f"leave --from out, or add --set encoder={VERIFIER}"
        )
    else:
        from activerec_ros.learn.classifier_training import train_classifier

        if not (trained := train_classifier(store, out, recipe, options, resume, report, started)):
            return None
        manifest = trained
    _name_inseparable(manifest.training.get("inseparable", []))
    return manifest


def _reusable(earlier: Bundle, store: ViewStore) -> Bundle | None:
    if not earlier.verifies:
        log.warning("%s holds a trained network, so every part is taught anew.", earlier.folder)
        return None
    earlier.require_rig(store.manifest.rig, store.folder)
    if dropped := sorted(set(earlier.manifest.classes) - set(store.classes)):
        log.warning("Not in the store, and so not in the new bundle: %s.", ", ".join(dropped))
    return earlier


def _name_inseparable(pairs: list[list[str]]) -> None:
    for first, second in pairs[:_NAMED_PAIRS]:
        log.warning("No reachable view was found to separate %s from %s.", first, second)
    if (more := len(pairs) - _NAMED_PAIRS) > 0:
        log.warning("The manifest lists %d more such pairs, under training.inseparable.", more)
