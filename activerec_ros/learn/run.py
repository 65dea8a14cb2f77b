"""What a recipe is given: the data, a budget, randomness, and a place to keep its progress."""

import io
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from activerec_ros.core.documents import MANIFEST
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import require_unused, write_atomically
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import units_needed
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.distributed import ProcessGroup
from activerec_ros.learn.metrics import MetricsLogger
from activerec_ros.learn.model import Model
from activerec_ros.learn.tensors import upload

CHECKPOINT, TENSORBOARD = "checkpoint.pt", "tensorboard"
_EXPORT_SECONDS = 12
_LOOP_SECONDS_PER_EPISODE = 1e-4
_MOST_CALIBRATION_EPISODES = 2_000_000
_CALIBRATION_SHARES = 0.12, 0.25
"""Of the time: as a rule, and at most if that is what it takes to certify the error rate."""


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
    resumed: dict[str, Any] = field(default_factory=dict)
    """What the recipe last passed to `save`, if the run was interrupted."""
    choices: dict[str, str] = field(default_factory=dict)
    """What depends on the machine, and has to stay as it was when a run is resumed."""
    _randomness: dict[str, Any] = field(init=False)
    calibration_samples: np.ndarray = field(init=False)
    """The validation samples that the budget has time for; `reserve_time` sets them."""

    def __post_init__(self) -> None:
        self.device = self.group.device
        board = self.folder / TENSORBOARD if self.group.leads else None
        self.metrics = MetricsLogger(self.store, self.device, board)

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return upload(array, self.device)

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
        samples = samples[: _MOST_CALIBRATION_EPISODES // self.store.grid.views]
        self.calibration_samples = np.sort(samples)
        self.budget.reserve = _EXPORT_SECONDS + len(samples) * per_sample
        return per_picture

    def save(self, **state: Any) -> None:
        """Tensors and plain Python values only, so that loading needs no pickled code."""
        if not self.group.leads:
            return
        content = {
            "job": self.job,
            "state": state,
            "choices": self.choices,
            "elapsed": self.budget.elapsed,
            "numpy": self.rng.bit_generator.state,
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if self.device.type == "cuda" else None,
        }
        buffer = io.BytesIO()
        torch.save(content, buffer)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / CHECKPOINT, buffer.getvalue())

    def claim_folder(self, resume: bool) -> None:
        """Only the leader needs to see the folder: it hands its checkpoint to the others."""
        content = self.group.broadcast(self._checkpoint(resume) if self.group.leads else None)
        if content:
            self.resumed, self._randomness = content["state"], content
            self.choices = content["choices"]
            self.budget.started -= content["elapsed"]

    def continue_randomness(self) -> None:
        """Call once the modules are built, since building them draws random numbers too."""
        self.rng.bit_generator.state = self._randomness["numpy"]
        torch.set_rng_state(self._randomness["torch"])
        if self.device.type == "cuda" and self._randomness["cuda"] is not None:
            torch.cuda.set_rng_state(self._randomness["cuda"])

    def _checkpoint(self, resume: bool) -> dict[str, Any] | None:
        folder = self.folder
        if (folder / CHECKPOINT).is_file() and not (folder / MANIFEST).exists():
            if not resume:
                raise InputError(
                    f"{folder} holds an unfinished run: add --resume, or choose another --out"
                )
            content = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
            if content["job"] != self.job:
                raise InputError(
                    f"{folder} was started with other data or options: repeat those to resume"
                )
            return content
        require_unused(folder)
        self.save()  # an unwritable folder fails now, not after the training
        return None


@dataclass(frozen=True)
class Trained:
    model: Model
    stop: StopRule
    """Still to be calibrated."""
    chosen_on_validation: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes into the bundle's manifest."""
