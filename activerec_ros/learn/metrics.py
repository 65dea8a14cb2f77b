"""Keeps a run's curves and the views that it trained on, for TensorBoard and for reports."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.history import History
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.tensors import upload


class MetricsLogger:
    """What a step reports stays on the device until `write`.

    Args:
        folder: for TensorBoard's files, if it is to write any.
    """

    def __init__(self, store: ViewStore, device: torch.device, folder: Path | None) -> None:
        self._store, self._device, self._folder = store, device, folder
        self._tallies: dict[str, tuple[Tensor | float, int]] = {}
        self._curves: dict[str, list[tuple[int, float]]] = defaultdict(list)
        shape = len(store.classes), store.grid.views
        self._visits = torch.zeros(shape, dtype=torch.int64, device=device)
        self._board: Any = None
        self.episodes = 0

    def tally(self, name: str, value: Tensor) -> None:
        total, count = self._tallies.get(name, (0.0, 0))
        self._tallies[name] = total + value.detach().float().mean(), count + 1

    def visit(self, samples: np.ndarray, views: Tensor) -> None:
        """`views` is (samples, any number)."""
        cells = upload(self._store.object_views(samples), self._device).gather(1, views)
        labels = upload(self._store.labels[samples], self._device)
        self._visits.index_put_((labels[:, None], cells), torch.ones_like(cells), accumulate=True)

    def write(self, measures: dict[str, float]) -> None:
        """Adds a point to these curves, and to each that was tallied since the last call."""
        means = {name: float(total / count) for name, (total, count) in self._tallies.items()}
        self._tallies.clear()
        if self._folder and not self._board:
            from torch.utils.tensorboard import SummaryWriter

            # A resumed run replaces what was logged after its checkpoint.
            self._board = SummaryWriter(str(self._folder), purge_step=self.episodes)
        for name, value in (means | measures).items():
            if np.isfinite(value):
                self._curves[name].append((self.episodes, round(value, 5)))
            if self._board:
                self._board.add_scalar(name, value, self.episodes)
        if self._board:
            self._board.flush()

    def close(self) -> History:
        if self._board:
            self._board.close()
        return History(curves=self._curves, visits=self._visits.tolist())

    def state_dict(self) -> dict[str, Any]:
        return {"episodes": self.episodes, "curves": dict(self._curves), "visits": self._visits}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.episodes, self._curves = state["episodes"], defaultdict(list, state["curves"])
        self._visits.copy_(state["visits"])
