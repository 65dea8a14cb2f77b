"""The default recipe, in three stages.

1. An encoder learns to classify single pictures from every viewpoint.
2. Views are encoded once, and the pool that fuses them is fitted on held-out samples.
3. The policy learns the value of every move, under failed moves and blocked views.
"""

import logging
import time
from collections import Counter

import numpy as np
from pydantic import Field, PositiveFloat

from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import MOST_VIEWS, StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.curriculum import Curriculum
from activerec_ros.learn.evidence import FAMILIAR, Fusion, MoveValues
from activerec_ros.learn.feature_table import FeatureTable
from activerec_ros.learn.joint_head import JointHead
from activerec_ros.learn.model import Model
from activerec_ros.learn.pool_fitting import fit_pooling, inseparable_pairs
from activerec_ros.learn.run import Run, Trained
from activerec_ros.learn.trunks import Trunk, make_trunk
from activerec_ros.learn.value_training import Disturbance, ValueTraining
from activerec_ros.learn.view_encoder import ViewEncoder
from activerec_ros.learn.view_training import Regimen, ViewTraining

log = logging.getLogger(__name__)
_TUNING_SHARE, _MOST_TUNING_UNITS = 0.1, 15
_ENCODING_SHARE, _POLICY_SHARE, _MOST_POLICY_SECONDS = 0.12, 0.25, 90
_FITTING_SECONDS = 3
_OBJECTS_TO_LEARN_FROM = 2000
_SPECIMENS_OF_A_CATEGORY = 4
_MOST_TABLE_VIEWS = 150_000
_CHECKPOINT_SECONDS = 30


class Settings(Document):
    """config/recipes/default.yaml explains each."""

    encoder: str
    max_views: int | None = Field(ge=1, le=MOST_VIEWS)
    disturbance: Disturbance
    familiar_share: float = Field(gt=0, le=1)
    batch_size: int = Field(ge=16, multiple_of=4)
    learning_rate: PositiveFloat


def train(run: Run, settings: Settings) -> Trained:
    store, budget = run.store, run.budget
    fitting, tuning = _hold_out(store)
    parts = _specimens_per_class(store) < _SPECIMENS_OF_A_CATEGORY
    name, trunk = _choose_trunk(run, settings.encoder, parts)
    encoder = ViewEncoder(trunk, store.manifest.size, len(store.classes), embeds=not parts)
    joint = None if parts else JointHead(len(store.classes))
    fusion, policy = Fusion(len(store.classes), joint), MoveValues(store.grid.moves)
    model = Model(encoder, fusion, policy, fusion.state_size).on(run.device)
    per_picture = run.reserve_time(model)
    if budget.episodes:
        table_views = min(budget.episodes, _MOST_TABLE_VIEWS)
    else:
        table_views = int(
            min(_ENCODING_SHARE * budget.seconds_left / per_picture, _MOST_TABLE_VIEWS)
        )
    disturbed = settings.disturbance != "none"

    regimen = Regimen(
        settings.batch_size * (1 if parts else 2),
        settings.learning_rate,
        occlusion=0.15 * disturbed,
        zoom=0.02 if parts else 0.06,
        counterfeits=parts,
    )
    views = ViewTraining(run, encoder, joint, Curriculum(store, fitting, parts), regimen)
    if run.resumed:
        views.learners.load_state_dict(run.resumed["learners"])
        views.optimizer.load_state_dict(run.resumed["optimizer"])
    run.continue_randomness()
    later = (
        min(_POLICY_SHARE * budget.seconds_left, _MOST_POLICY_SECONDS) + table_views * per_picture
    )
    stage = budget.stage(keep=later + _FITTING_SECONDS, progress=run.resumed.get("progress", 0.0))
    saved = time.monotonic()
    while stage.progress < 1:
        views.step(stage)
        run.report("recognizer", stage.progress)
        if stage.progress == 1 or time.monotonic() - saved > _CHECKPOINT_SECONDS:
            run.save(
                trunk=name,
                learners=views.learners.state_dict(),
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

    stop = StopRule(
        max_views=settings.max_views or (8 if parts else 5), familiar=FAMILIAR, unknown=unknown
    )
    return Trained(
        model, stop, chosen_on_validation=False, notes={"encoder": name, "inseparable": pairs}
    )


def _specimens_per_class(store: ViewStore) -> float:
    objects = {(s.label, s.object) for s in store.samples if s.split == "train"}
    return float(np.median(list(Counter(label for label, _ in objects).values())))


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
    name = run.resumed.get("trunk", name)
    if name != "auto":
        return name, make_trunk(name)
    store = run.store
    if parts:  # fine detail has to be learned, and there is no variety to generalise over
        name = "small"
    elif len({s.object for s in store.samples if s.split == "train"}) >= _OBJECTS_TO_LEARN_FROM:
        name = "wide"
    else:
        name = "resnet18.a1_in1k"
    try:
        return name, make_trunk(name)
    except InputError as error:
        log.warning("Training an encoder from scratch, since %s.", error)
        return "wide", make_trunk("wide")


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
