"""The default recipe, in three stages.

1. An encoder learns to classify single pictures from every viewpoint.
2. Views are encoded once, and the pool that fuses them is fitted on held-out samples.
3. The policy learns the value of every move, under failed moves and blocked views.
"""

import logging
import time
from collections import Counter

import numpy as np
import torch
from pydantic import Field, PositiveFloat

from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import MOST_VIEWS, StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.evidence import FAMILIAR, Fusion, MoveValues
from activerec_ros.learn.feature_table import FeatureTable
from activerec_ros.learn.model import Model
from activerec_ros.learn.pool_fitting import fit_pooling, inseparable_pairs
from activerec_ros.learn.run import Run, Trained
from activerec_ros.learn.trunks import Trunk, make_trunk
from activerec_ros.learn.value_training import Disturbance, ValueTraining
from activerec_ros.learn.view_encoder import ViewEncoder
from activerec_ros.learn.view_training import ViewTraining

log = logging.getLogger(__name__)
_TUNING_SHARE, _MOST_TUNING_UNITS = 0.1, 15
_ENCODING_SHARE, _POLICY_SHARE, _MOST_POLICY_SECONDS = 0.12, 0.25, 90
_FITTING_SECONDS = 3
_MOST_TABLE_VIEWS = 150_000
_CHECKPOINT_SECONDS = 30


class Settings(Document):
    """config/recipes/default.yaml explains each."""

    encoder: str
    max_views: int = Field(ge=1, le=MOST_VIEWS)
    disturbance: Disturbance
    familiar_share: float = Field(gt=0, le=1)
    counterfeits: bool
    batch_size: int = Field(ge=8)
    learning_rate: PositiveFloat


def train(run: Run, settings: Settings) -> Trained:
    store, budget = run.store, run.budget
    fitting, tuning = _hold_out(store)
    name, trunk = _choose_trunk(run, settings.encoder)
    encoder = ViewEncoder(trunk, store.manifest.size, len(store.classes))
    fusion, policy = Fusion(len(store.classes)), MoveValues(store.grid.moves)
    model = Model(encoder, fusion, policy, fusion.state_size).on(run.device)
    per_picture = run.reserve_time(model)
    if budget.episodes:
        table_views = min(budget.episodes, _MOST_TABLE_VIEWS)
    else:
        table_views = int(
            min(_ENCODING_SHARE * budget.seconds_left / per_picture, _MOST_TABLE_VIEWS)
        )
    disturbed = settings.disturbance != "none"

    views = ViewTraining(
        run,
        encoder,
        fitting,
        0.15 * disturbed,
        zoom=0.02 if store.manifest.radius else 0.12,
        counterfeits=settings.counterfeits,
        learning_rate=settings.learning_rate,
    )
    if run.resumed:
        encoder.load_state_dict(run.resumed["encoder"])
        views.optimizer.load_state_dict(run.resumed["optimizer"])
    run.continue_randomness()
    later = (
        min(_POLICY_SHARE * budget.seconds_left, _MOST_POLICY_SECONDS) + table_views * per_picture
    )
    stage = budget.stage(keep=later + _FITTING_SECONDS, progress=run.resumed.get("progress", 0.0))
    saved = time.monotonic()
    while stage.progress < 1:
        views.step(stage, settings.batch_size)
        run.report("recognizer", stage.progress)
        if stage.progress == 1 or time.monotonic() - saved > _CHECKPOINT_SECONDS:
            run.save(
                encoder=encoder.state_dict(),
                optimizer=views.optimizer.state_dict(),
                progress=stage.progress,
            )
            saved = time.monotonic()

    model.eval()
    views.remember(pictures=table_views // 8)
    rows = table_views // store.grid.views
    held_out = _table(run, model, tuning, rows // 5, disturbed)
    unknown = fit_pooling(run, fusion.pooling, held_out, settings.familiar_share)
    pairs = inseparable_pairs(held_out, store.classes)
    for first, second in pairs:
        log.warning("No reachable view was found to separate %s from %s.", first, second)

    table = _table(run, model, np.union1d(fitting, tuning), rows * 2 // 3, disturbed)
    values = ValueTraining(run, fusion, policy, table, settings.disturbance)
    stage = budget.stage()
    while stage.progress < 1:
        values.step(stage)
        run.report("policy", stage.progress)

    stop = StopRule(max_views=settings.max_views, familiar=FAMILIAR, unknown=unknown)
    return Trained(
        model, stop, chosen_on_validation=False, notes={"encoder": name, "inseparable": pairs}
    )


def _hold_out(store: ViewStore) -> tuple[np.ndarray, np.ndarray]:
    """Training samples for the encoder, and for the pool. Validation is left to calibration.

    A class with too few samples to spare any gives the same ones to both.
    """
    training, rng = store.split("train"), np.random.default_rng(0)
    fitting, tuning = [], []
    for label in range(len(store.classes)):
        samples = training[store.labels[training] == label]
        units = np.unique([store.samples[i].object for i in samples], return_inverse=True)[1]
        if units.max() < 4:
            units = np.arange(len(samples))
        count = units.max() + 1
        spare = min(max(1, round(_TUNING_SHARE * count)), _MOST_TUNING_UNITS)
        held = np.isin(units, rng.permutation(count)[:spare])
        fitting.append(samples[~held] if count > 2 else samples)
        tuning.append(samples[held])
    return np.concatenate(fitting), np.concatenate(tuning)


def _choose_trunk(run: Run, name: str) -> tuple[str, Trunk]:
    name = run.resumed.get("trunk", name)
    if name == "auto":
        name = "small"
    return name, make_trunk(name)


def _table(
    run: Run, model: Model, samples: np.ndarray, rows: int, occlusions: bool
) -> FeatureTable:
    """About `rows` rows, taking the classes in turn so that each has at least one."""
    samples, seen = run.rng.permutation(samples), Counter[int]()
    turns = []
    for label in run.store.labels[samples]:
        turns.append(seen[label])
        seen[label] += 1
    clear = max(rows * 3 // 4, len(seen))
    samples = samples[np.argsort(turns, kind="stable")][:clear]
    return FeatureTable.encode(run, model, samples, occluded=-(-len(samples) // 3) * occlusions)
