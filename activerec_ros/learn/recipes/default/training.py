"""The default recipe's classifier, in three stages. `settings.py` says when it is used.

1. An encoder learns to classify single pictures from every viewpoint.
2. Views are encoded once, and the pooling that fuses them is fitted on held-out samples.
3. The policy learns the value of every move, under failed moves and blocked views.
"""

import logging

import numpy as np
import torch

from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import FeatureTrunk, Trunk, make_trunk
from activerec_ros.learn.fitting import fit
from activerec_ros.learn.model import Model
from activerec_ros.learn.recipes.default.curriculum import Curriculum
from activerec_ros.learn.recipes.default.encoder import ViewEncoder
from activerec_ros.learn.recipes.default.encoder_training import ViewTraining
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.joint_head import JointHead
from activerec_ros.learn.recipes.default.networks import Fusion, MoveValues
from activerec_ros.learn.recipes.default.policy_training import ValueTraining
from activerec_ros.learn.recipes.default.pool_fitting import (
    fit_mix,
    fit_thresholds,
    inseparable_pairs,
)
from activerec_ros.learn.recipes.default.pooling import FAMILIAR
from activerec_ros.learn.recipes.default.settings import Settings, holds_parts
from activerec_ros.learn.recipes.default.trunk_reader import TrunkReader
from activerec_ros.learn.run import Run, Trained

log = logging.getLogger(__name__)
_MOST_HELD_OUT_PER_CLASS = 15
_LATER_SHARE = {True: 0.37, False: 0.15}
"""The share of the time for stages 2 and 3: for parts, where moves matter most, and otherwise."""
_ENCODING_SHARE = 1 / 3
"""The part of that share that goes to encoding views. The rest trains the policy."""
_FITTING_SECONDS = 3
_OBJECTS_TO_LEARN_FROM = 2000
"""With fewer training objects, a pretrained trunk is chosen."""
_CORE_SECONDS_FOR_WIDE, _CORE_SECONDS_PER_FINE_TUNED_OBJECT = 900, 0.5
"""With less time the small trunk does better, since it sees several times as many pictures."""
_MOST_TABLE_VIEWS = 150_000


def train(run: Run, settings: Settings) -> Trained:
    store, budget, parts = run.store, run.budget, holds_parts(run.store)
    size, classes = store.manifest.size, len(store.classes)
    fitting, tuning = _hold_out(store, settings.held_out)
    name, trunk = _choose_trunk(run, settings.encoder, parts)
    reader = TrunkReader(trunk, size, classes, parts)
    encoder = ViewEncoder(reader, size, classes, checks_detail=parts)
    joint = None if parts else JointHead(classes)
    fusion, policy = Fusion(classes, joint), MoveValues(store.grid.moves)
    model = Model(encoder, fusion, policy, fusion.state_size).on(run.device)

    per_picture = run.reserve_time(model)
    later = _LATER_SHARE[parts] * budget.seconds_left
    affordable = budget.episodes or _ENCODING_SHARE * later / per_picture
    table_views = int(min(affordable, _MOST_TABLE_VIEWS))
    disturbed = settings.disturbance != "none" and not store.vectors

    # 1. The encoder.
    samples = np.concatenate([fitting, store.glimpses()])
    curriculum = Curriculum(store, samples, parts, settings.uniform_views)
    batch_size = settings.batch_size * (1 if parts or name == "small" else 2)
    views = ViewTraining(run, reader, joint, curriculum, settings, batch_size)
    later = min((1 - _ENCODING_SHARE) * later, settings.policy_seconds) + table_views * per_picture
    fit(run, views.course, budget.stage(keep=later + _FITTING_SECONDS))
    run.group.release_workers()
    model.eval()
    views.remember(encoder, pictures=table_views // 8)

    def table(samples: np.ndarray, share: float) -> FeatureTable:
        rows = int(share * table_views / store.grid.views)
        return FeatureTable.of_some(
            run, lambda pictures, *_: model.encode(pictures), samples, rows, disturbed
        )

    # 2. The fusion.
    held_out = table(tuning, 1 / 5)
    support = (0.7 if parts else 0.3) if settings.support is None else settings.support
    unknown = fit_thresholds(fusion.pooling, held_out, support, settings.familiar_share)
    fit_mix(run, fusion.pooling, held_out)

    # 3. The policy.
    values = ValueTraining(run, fusion, policy, table(np.union1d(fitting, tuning), 2 / 3), settings)
    fit(run, values.course, budget.share(1), resumable=False)

    max_views = settings.max_views or (8 if parts else 5)
    stop = StopRule(max_views=max_views, familiar=FAMILIAR, unknown=unknown)
    notes = {"encoder": name, "inseparable": inseparable_pairs(held_out, store.classes)}
    return Trained(model, stop, notes=notes)


def _hold_out(store: ViewStore, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Training samples for the encoder, and for the pooling. Validation is left to calibration.

    A class with too few samples to spare any gives the same ones to both.
    """
    training = store.split("train")
    fitting, tuning = [], []
    for label in range(len(store.classes)):
        samples = training[store.labels[training] == label]
        units = np.unique([store.samples[i].object for i in samples], return_inverse=True)[1]
        if units.max() < 4:
            units = np.arange(len(samples))
        count = units.max() + 1
        spare = min(max(1, round(share * count)), _MOST_HELD_OUT_PER_CLASS)
        # The same draw for each class, so that shared placements are held out together.
        held = np.isin(units, np.random.default_rng(0).permutation(count)[:spare])
        fitting.append(samples[~held] if count > 2 else samples)
        tuning.append(samples[held])
    return np.concatenate(fitting), np.concatenate(tuning)


def _choose_trunk(run: Run, name: str, parts: bool) -> tuple[str, Trunk]:
    store, seconds = run.store, run.budget.seconds
    if store.vectors:
        return "features", FeatureTrunk(store)
    if name != "auto":
        return name, make_trunk(name)
    objects = len({sample.object for sample in store.samples if sample.split == "train"})
    work = np.inf
    if seconds and run.device.type == "cpu":
        work = run.group.broadcast(seconds * torch.get_num_threads() * run.group.size)
    if parts:  # fine detail has to be learned, and there is no variety to generalise over
        name = "small"
    elif objects < min(_OBJECTS_TO_LEARN_FROM, work / _CORE_SECONDS_PER_FINE_TUNED_OBJECT):
        name = "resnet18.a1_in1k"
    else:
        name = "wide" if work >= _CORE_SECONDS_FOR_WIDE else "small"
    name = run.checkpoint.choices.setdefault("trunk", name)
    try:
        return name, make_trunk(name)
    except InputError as error:
        log.warning("Training an encoder from scratch, since %s.", error)
        run.checkpoint.choices["trunk"] = "wide"
        return "wide", make_trunk("wide")
