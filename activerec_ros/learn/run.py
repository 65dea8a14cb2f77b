"""What a recipe is given: the data, a budget, randomness, and a place to keep its progress."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.calibration_time import plan_calibration, seconds_per_picture
from activerec_ros.learn.checkpoints import Checkpoint
from activerec_ros.learn.distributed import ProcessGroup
from activerec_ros.learn.metrics import MetricsLogger
from activerec_ros.learn.model import Model
from activerec_ros.learn.tensors import upload

TENSORBOARD = "tensorboard"


@dataclass
class Run:
    store: ViewStore
    budget: Budget
    rng: np.random.Generator
    group: ProcessGroup
    error_rate: float
    folder: Path
    job: str
    """Fingerprint of the data and settings; only the same job may resume."""
    report: Callable[[str, float], None] = lambda activity, progress: None
    calibration_samples: np.ndarray = field(init=False)
    """The validation samples that the budget has time for; `reserve_time` sets them."""

    def __post_init__(self) -> None:
        self.device = self.group.device
        board = self.folder / TENSORBOARD if self.group.is_main else None
        self.metrics = MetricsLogger(self.store, self.device, board)
        self.checkpoint = Checkpoint(self.folder, self.job, self.group, self.budget, self.rng)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return upload(array, self.device)

    def reserve_time(self, model: Model) -> float:
        """Keeps back what export and calibration will take. Returns the seconds per picture,
        which are zero if the budget is not in seconds."""
        per_picture = seconds_per_picture(model, self.store) if self.budget.seconds else 0.0
        self.calibration_samples, self.budget.reserve = plan_calibration(
            self.store, self.budget.seconds, per_picture, self.error_rate
        )
        return per_picture


@dataclass(frozen=True)
class Trained:
    model: Model
    stop: StopRule
    """Still to be calibrated."""
    chosen_on_validation: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes into the bundle's manifest."""
