"""The default recipe's settings, and its choice between verifying parts and training a network."""

from collections import Counter
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.stopping import MOST_VIEWS
from activerec_ros.data.store import ViewStore

Disturbance = Literal["random", "adversary", "none"]
Share = Annotated[float, Field(ge=0, le=1)]
VERIFIER = "verifier"
_SPECIMENS_OF_A_CATEGORY = 4
_CAPTURED_SPECIMENS_OF_A_CATEGORY = 8
"""People capture a few specimens of one part, to show what may vary."""
_PLACEMENTS_FOR_A_NETWORK = 10
_LEAST_SIZE = 64
"""Pixels. The verifier's networks were not trained on smaller pictures."""


class Settings(Document):
    """Of the classifier. A verifier uses only `encoder` and `max_views`."""

    encoder: str = "auto"
    """Or `verifier`, `small`, `wide`, or the name of a timm model."""
    max_views: int | None = Field(None, ge=1, le=MOST_VIEWS)
    """By default 8 for parts and 5 for categories. A verifier's depends on the rig."""
    disturbance: Disturbance = "random"
    """What makes moves fail in training. `none` also leaves every view uncovered."""

    # Stage 1: the encoder.
    batch_size: int = Field(64, ge=16, multiple_of=4)
    """Pictures; twice as many for categories, unless the encoder is `small`."""
    learning_rate: PositiveFloat = 0.05
    """Muon's, for the convolutions of an encoder that is trained from scratch."""
    adam_learning_rate: PositiveFloat = 2e-3
    """For all its other weights, and for a pretrained encoder."""
    occlusion: Share = 0.15
    """The share of training pictures that are partly covered."""
    uniform_views: Share = 0.4
    """For parts: the share of views drawn at random. The rest are views that show the class."""
    localization_weight: NonNegativeFloat = 0.3
    """For parts: the weight of the loss for locating the detail that differs from a look-alike."""

    # Stage 2: the fusion.
    held_out: Share = 0.1
    """The share of training objects, or placements, that is kept for fitting the fusion."""
    familiar_share: float = Field(0.97, gt=0, le=1)
    """The share of held-out views of a class that count as familiar. A lower share refuses more
    untrained objects, but takes more views."""
    support: Share | None = None
    """An answer needs one view that alone gives its class this share of the belief that the
    class's best view gives. By default 0.7 for parts, since a view that leaves two of them open
    gives 0.5, and 0.3 for categories, which have no single distinguishing feature."""

    # Stage 3: the policy.
    policy_batch_size: PositiveInt = 96
    """Episodes."""
    policy_views: int = Field(5, ge=1, le=MOST_VIEWS)
    """The length of a training episode."""
    policy_learning_rate: PositiveFloat = 0.02
    """Muon's. Adam's is a fifth of it."""
    policy_seconds: PositiveFloat = 90
    """The most time that is kept back for this stage."""
    discount: Share = 0.8
    error_cost: NonNegativeFloat = 2.0
    """The cost of a wrong belief at each step, where one more view costs 1."""
    exploration: Share = 0.25
    """The share of random moves."""
    disturbed_episodes: Share = 0.3
    """The share of episodes with faults."""
    motor_failure: Share = 0.2
    """In those, the share of moves that fail. The adversary disturbs twice as many."""
    policy_occlusion: Share = 0.3
    """In those, the share of views that are partly covered."""


def uses_verifier(store: ViewStore, settings: Settings) -> bool:
    if settings.encoder in (VERIFIER, "patches"):
        if store.manifest.scenes or store.vectors:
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
    if store.manifest.scenes or store.vectors:
        return False
    training = [store.samples[i] for i in store.split("train")]
    real = {sample.label for sample in training if sample.source != "render"}
    objects = {(s.label, s.object) for s in training if s.source != "render" or s.label not in real}
    captured = any(sample.source == "capture" for sample in training)
    enough = _CAPTURED_SPECIMENS_OF_A_CATEGORY if captured else _SPECIMENS_OF_A_CATEGORY
    return bool(np.median(list(Counter(label for label, _ in objects).values())) < enough)
