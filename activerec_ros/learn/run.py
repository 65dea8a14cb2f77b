"""What a recipe is given: the data, a budget, randomness, and a place to keep its progress."""

import io
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from activerec_ros.core.documents import write_atomically
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import units_needed
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.model import Model

CHECKPOINT = "checkpoint.pt"
_EXPORT_SECONDS = 12
_LOOP_SECONDS_PER_EPISODE = 1e-4
_CALIBRATION_SHARES = 0.12, 0.25
"""Of the time: as a rule, and at most if that is what it takes to certify the error rate."""


@dataclass
class Run:
    store: ViewStore
    budget: Budget
    rng: np.random.Generator
    device: torch.device
    error_rate: float
    folder: Path
    job: str
    """Fingerprint of the data and settings; only the same job may resume."""
    report: Callable[[str, float], None] = lambda activity, progress: None
    resumed: dict[str, Any] = field(default_factory=dict)
    """What the recipe last passed to `save`, if the run was interrupted."""
    _torch_state: torch.Tensor = field(init=False)
    calibration_samples: np.ndarray = field(init=False)
    """The validation samples that the budget has time for; `reserve_time` sets them."""

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def reserve_time(self, model: Model) -> float:
        """Keeps back what export and calibration will take. Returns the seconds per picture."""
        pictures = self.store.pictures(0, np.arange(72) % self.store.grid.views)
        model.eval().encode(pictures)  # the first call also prepares kernels
        per_picture = min(timeit.repeat(lambda: model.encode(pictures), number=1, repeat=3)) / len(
            pictures
        )
        per_sample = self.store.grid.views * (1.3 * per_picture + _LOOP_SECONDS_PER_EPISODE)
        samples = np.random.default_rng(0).permutation(self.store.split("val"))
        if self.budget.seconds is not None:
            affordable, most = (
                int(share * self.budget.seconds / per_sample) for share in _CALIBRATION_SHARES
            )
            needed = int(1.1 * units_needed(self.error_rate))
            affordable = max(affordable, needed) if needed <= most else affordable
            samples = samples[: max(affordable, 1)]
        self.calibration_samples = np.sort(samples)
        self.budget.reserve = _EXPORT_SECONDS + len(samples) * per_sample
        return per_picture

    def save(self, **state: Any) -> None:
        """Tensors and plain Python values only, so that loading needs no pickled code."""
        content = {
            "job": self.job,
            "state": state,
            "elapsed": self.budget.elapsed,
            "numpy": self.rng.bit_generator.state,
            "torch": torch.get_rng_state(),
        }
        buffer = io.BytesIO()
        torch.save(content, buffer)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / CHECKPOINT, buffer.getvalue())

    def restore(self) -> bool:
        """False if the checkpoint is of another job."""
        content = torch.load(self.folder / CHECKPOINT, map_location="cpu", weights_only=True)
        if content["job"] != self.job:
            return False
        self.resumed = content["state"]
        self.budget.started -= content["elapsed"]
        self.rng.bit_generator.state = content["numpy"]
        self._torch_state = content["torch"]
        return True

    def continue_randomness(self) -> None:
        """Call once the modules are built, since building them draws random numbers too."""
        if self.resumed:
            torch.set_rng_state(self._torch_state)


@dataclass(frozen=True)
class Trained:
    model: Model
    stop: StopRule
    """Still to be calibrated."""
    chosen_on_validation: bool
    notes: dict[str, Any]
    """Goes into the bundle's manifest."""
    tested_on_photographs: bool = False
    """Where a store mixes them with renders, they alone set its thresholds."""
