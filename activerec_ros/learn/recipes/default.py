"""The default recipe, in three stages.

1. An encoder learns to classify single pictures from every viewpoint.
2. Views are encoded once, and the pool that fuses them is fitted on held-out samples.
3. The policy learns the value of every move, under failed moves and blocked views.
"""

import logging
from collections import Counter

import numpy as np

from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.learn import patch_perception
from activerec_ros.learn.fitting import fit
from activerec_ros.learn.perception import POLICY_SECONDS, Settings
from activerec_ros.learn.pooling import FAMILIAR
from activerec_ros.learn.revisits import avoiding_revisits
from activerec_ros.learn.run import Run, Trained
from activerec_ros.learn.trunk_perception import learn_with_trunk
from activerec_ros.learn.value_training import ValueTraining

log = logging.getLogger(__name__)
_SPECIMENS_OF_A_CATEGORY = 4
_CAPTURED_SPECIMENS_OF_A_CATEGORY = 8
"""People capture a few specimens of one part, to calibrate on."""
_PLACEMENTS_FOR_A_TRUNK = 10
_NAMED_PAIRS = 10


def train(run: Run, settings: Settings) -> Trained:
    store = run.store
    parts = _holds_parts(store)
    automatic = settings.encoder == "auto"
    if settings.encoder == patch_perception.NAME or (automatic and parts and _needs_patches(store)):
        run.team.dismiss_helpers()
        seeing = patch_perception.learn_with_patches(run, settings)
    else:
        seeing = learn_with_trunk(run, settings, parts)
    for first, second in seeing.inseparable[:_NAMED_PAIRS]:
        log.warning("No reachable view was found to separate %s from %s.", first, second)
    if (more := len(seeing.inseparable) - _NAMED_PAIRS) > 0:
        log.warning("The manifest lists %d more such pairs, under training.inseparable.", more)

    model = seeing.model
    values = ValueTraining(run, model.fusion, model.policy, seeing.table, settings.disturbance)
    stage = run.budget.share(
        1, most_seconds=POLICY_SECONDS / 2 if seeing.few_placements else np.inf
    )
    fit(run, values.course, stage, resumable=False)

    views = settings.max_views or seeing.max_views
    stop = StopRule(max_views=views, familiar=FAMILIAR, unknown=seeing.unknown)
    notes = {"encoder": seeing.encoder, "inseparable": seeing.inseparable}
    final = avoiding_revisits(model, store.grid) if seeing.few_placements else model
    return Trained(
        final,
        stop,
        notes=notes,
        tested_on_photographs=seeing.few_placements,
    )


def _needs_patches(store: ViewStore) -> bool:
    placements = np.median(np.bincount(store.labels[store.split("train")]))
    if placements < _PLACEMENTS_FOR_A_TRUNK:
        return True
    return bool(store.real.any()) and patch_perception.fits_in_memory(store)


def _holds_parts(store: ViewStore) -> bool:
    if store.manifest.scenes or store.manifest.features:
        return False
    training = [store.samples[i] for i in store.split("train")]
    specimens = Counter(label for label, _ in {(s.label, s.object) for s in training})
    captured = any(sample.source == "capture" for sample in training)
    enough = _CAPTURED_SPECIMENS_OF_A_CATEGORY if captured else _SPECIMENS_OF_A_CATEGORY
    return bool(np.median(list(specimens.values())) < enough)
