"""Saves a run's progress, so that `--resume` continues it exactly."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch

from activerec_ros.core.documents import MANIFEST
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import require_unused, write_atomically
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.distributed import ProcessGroup

CHECKPOINT = "checkpoint.pt"


class Checkpoint:
    """Only the main process touches the folder.

    Args:
        job: a fingerprint of the data and settings; only the same job may resume.

    Attributes:
        state: what was last passed to `save`, if the run was interrupted.
        choices: what depends on the machine, and has to stay the same when a run is resumed.
    """

    def __init__(
        self, folder: Path, job: str, group: ProcessGroup, budget: Budget, rng: np.random.Generator
    ) -> None:
        self.folder, self._job = folder, job
        self._group, self._budget, self._rng = group, budget, rng
        self.state: dict[str, Any] = {}
        self.choices: dict[str, str] = {}
        self._loaded: dict[str, Any] = {}

    def open(self, resume: bool) -> None:
        """Loads an unfinished run, or makes sure that the folder is free and writable."""
        if content := self._group.broadcast(self._load(resume) if self._group.is_main else None):
            self._loaded, self.state, self.choices = content, content["state"], content["choices"]
            self._budget.started -= content["elapsed"]

    def save(self, **state: Any) -> None:
        """Tensors and plain Python values only, so that loading needs no pickled code."""
        if not self._group.is_main:
            return
        content = {
            "job": self._job,
            "state": state,
            "choices": self.choices,
            "elapsed": self._budget.elapsed,
            "numpy": self._rng.bit_generator.state,
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state() if self._group.device.type == "cuda" else None,
        }
        buffer = io.BytesIO()
        torch.save(content, buffer)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / CHECKPOINT, buffer.getvalue())

    def restore_randomness(self) -> None:
        """Call once the modules are built, since building them draws random numbers too."""
        self._rng.bit_generator.state = self._loaded["numpy"]
        torch.set_rng_state(self._loaded["torch"])
        if self._group.device.type == "cuda" and self._loaded["cuda"] is not None:
            torch.cuda.set_rng_state(self._loaded["cuda"])

    def remove(self) -> None:
        (self.folder / CHECKPOINT).unlink()

    def _load(self, resume: bool) -> dict[str, Any] | None:
        folder = self.folder
        if (folder / CHECKPOINT).is_file() and not (folder / MANIFEST).exists():
            if not resume:
                raise InputError(
                    f"{folder} holds an unfinished run: add --resume, or choose another --out"
                )
            content = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
            if content["job"] != self._job:
                raise InputError(
                    f"{folder} was started with other data or options: repeat those to resume"
                )
            return content
        require_unused(folder)
        self.save()  # an unwritable folder fails now, not after the training
        return None
