"""Learns to see with a convolutional trunk: for categories, and for parts with many renders."""

import logging

import numpy as np
import torch

from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import FeatureTrunk, Trunk, make_trunk
from activerec_ros.learn.fitting import fit
from activerec_ros.learn.recipes.default.curriculum import Curriculum
from activerec_ros.learn.recipes.default.encoder import ViewEncoder
from activerec_ros.learn.recipes.default.encoder_training import Regimen, ViewTraining
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.joint_head import JointHead
from activerec_ros.learn.recipes.default.perception import POLICY_SECONDS, DefaultModel, Perception
from activerec_ros.learn.recipes.default.pool_fitting import (
    fit_mix,
    fit_thresholds,
    inseparable_pairs,
)
from activerec_ros.learn.recipes.default.settings import Settings
from activerec_ros.learn.recipes.default.trunk_reader import TrunkReader
from activerec_ros.learn.run import Run

log = logging.getLogger(__name__)
_TUNING_SHARE, _MOST_TUNING_UNITS = 0.1, 15
_LATER_SHARE = {True: 0.37, False: 0.15}
"""Of the time, for all that follows the encoder. Moves matter most for parts."""
_ENCODING_SHARE = 1 / 3
"""Of that; the rest is the policy's."""
_FITTING_SECONDS = 3
_OBJECTS_TO_LEARN_FROM = 2000
_CORE_SECONDS_FOR_WIDE, _CORE_SECONDS_PER_FINE_TUNED_OBJECT = 900, 0.5
"""With less, the small trunk gets further, since it sees several times as many pictures."""
_MOST_TABLE_VIEWS = 150_000
_WITNESS_SHARE = 0.7
"""A view that leaves two classes open gives half."""
_CATEGORY_WITNESS_SHARE = 0.3
"""A category has no one telling feature, so a view need only lean towards it."""


def learn_with_trunk(run: Run, settings: Settings, parts: bool) -> Perception:
    store, budget = run.store, run.budget
    size, classes = store.manifest.size, len(store.classes)
    fitting, tuning = _hold_out(store)
    name, trunk = _choose_trunk(run, settings.encoder, parts)
    reader = TrunkReader(trunk, size, classes, parts)
    encoder = ViewEncoder(reader, size, classes, checks_detail=parts)
    joint = None if parts else JointHead(classes)
    model = DefaultModel(run, encoder, joint)
    per_picture = run.reserve_time(model)
    later = _LATER_SHARE[parts] * budget.seconds_left
    affordable = budget.episodes or _ENCODING_SHARE * later / per_picture
    table_views = int(min(affordable, _MOST_TABLE_VIEWS))
    disturbed = settings.disturbance != "none" and not store.manifest.features

    regimen = Regimen(
        settings.batch_size * (1 if parts or name == "small" else 2),
        settings.learning_rate,
        occlusion=0.15 * disturbed,
        zoom=None if store.manifest.features else 0.02 if parts else 0.06,
    )
    curriculum = Curriculum(store, np.concatenate([fitting, store.glimpses()]), parts)
    views = ViewTraining(run, reader, joint, curriculum, regimen)
    later = min((1 - _ENCODING_SHARE) * later, POLICY_SECONDS) + table_views * per_picture
    fit(run, views.course, budget.stage(keep=later + _FITTING_SECONDS))
    run.group.dismiss_helpers()

    model.eval()
    views.remember(encoder, pictures=table_views // 8)

    def table(samples: np.ndarray, share: float) -> FeatureTable:
        rows = int(share * table_views / store.grid.views)
        return FeatureTable.of_some(
            run, lambda pictures, *_: model.encode(pictures), samples, rows, disturbed
        )

    held_out, pooling = table(tuning, 1 / 5), model.fusion.pooling
    witness_share = _WITNESS_SHARE if parts else _CATEGORY_WITNESS_SHARE
    unknown = fit_thresholds(pooling, held_out, witness_share, settings.familiar_share)
    fit_mix(run, pooling, held_out)
    return Perception(
        model,
        name,
        table(np.union1d(fitting, tuning), 2 / 3),
        unknown,
        inseparable_pairs(held_out, store.classes),
        max_views=8 if parts else 5,
    )


def _hold_out(store: ViewStore) -> tuple[np.ndarray, np.ndarray]:
    """Training samples for the encoder, and for the pool. Validation is left to calibration.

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
        spare = min(max(1, round(_TUNING_SHARE * count)), _MOST_TUNING_UNITS)
        # The same draw for each class, so that shared placements are held out together.
        held = np.isin(units, np.random.default_rng(0).permutation(count)[:spare])
        fitting.append(samples[~held] if count > 2 else samples)
        tuning.append(samples[held])
    return np.concatenate(fitting), np.concatenate(tuning)


def _choose_trunk(run: Run, name: str, parts: bool) -> tuple[str, Trunk]:
    store, seconds = run.store, run.budget.seconds
    if store.manifest.features:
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
