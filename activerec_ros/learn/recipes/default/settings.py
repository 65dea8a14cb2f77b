"""The default recipe's settings, and its choice between verifying parts and training a network."""

from collections import Counter
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import MOST_VIEWS
from activerec_ros.data.store import ViewStore

Disturbance = Literal["random", "adversary", "none"]
VERIFIER = "verifier"
_SPECIMENS_OF_A_CATEGORY = 4
_CAPTURED_SPECIMENS_OF_A_CATEGORY = 8
"""People capture a few specimens of one part, to show what may vary."""
_PLACEMENTS_FOR_A_NETWORK = 10
_LEAST_SIZE = 64
"""Of the pictures on which the verifier's networks were trained."""


class Settings(Document):
    """config/recipes/default.yaml explains each."""

    encoder: str
    max_views: int | None = Field(ge=1, le=MOST_VIEWS)
    disturbance: Disturbance
    familiar_share: float = Field(gt=0, le=1)
    batch_size: int = Field(ge=16, multiple_of=4)
    learning_rate: PositiveFloat


def uses_verifier(store: ViewStore, settings: Settings) -> bool:
    if settings.encoder in (VERIFIER, "patches"):
        if store.manifest.scenes or store.manifest.features:
            raise InputError(f"the {VERIFIER} needs pictures of objects: leave `encoder` at auto")
        return True
    if settings.encoder != "auto" or not holds_parts(store):
        return False
    training = store.split("train")
    few = np.median(np.bincount(store.labels[training])) < _PLACEMENTS_FOR_A_NETWORK
    for_a_real_rig = store.real[training].any() or store.manifest.rig.camera.distance_mm
    on_a_turntable = np.ptp(store.grid.angles[:, 1]) == 0 and store.manifest.size >= _LEAST_SIZE
    return bool(few or for_a_real_rig or on_a_turntable)


def holds_parts(store: ViewStore) -> bool:
    """Only whole samples count, so that a logged episode never changes the method."""
    if store.manifest.scenes or store.manifest.features:
        return False
    training = [store.samples[i] for i in store.split("train")]
    real = {sample.label for sample in training if sample.source != "render"}
    objects = {(s.label, s.object) for s in training if s.source != "render" or s.label not in real}
    captured = any(sample.source == "capture" for sample in training)
    enough = _CAPTURED_SPECIMENS_OF_A_CATEGORY if captured else _SPECIMENS_OF_A_CATEGORY
    return bool(np.median(list(Counter(label for label, _ in objects).values())) < enough)
