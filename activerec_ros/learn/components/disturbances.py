"""What is added to a move in training: the paper's adversary, or noise in its place."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.core.grid import ViewGrid
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.model import ILLEGAL, MOTION_FEATURES, motion_features
from activerec_ros.learn.tensors import categorical, upload

_MEMORY = 128
_GAUSSIAN_STOPS = 1.0
"""The standard deviation, which the paper does not give."""


def disturbed_moves(grid: ViewGrid, window: int | None) -> np.ndarray:
    """(move, disturbance) -> the move that is their sum; -1 where that leaves the move window, or
    the disturbance covers more than `window` stops."""
    if grid.steps is None:  # moves between listed viewpoints do not add up, so it picks any
        return np.tile(np.arange(grid.moves), (grid.moves, 1))
    reach = grid.steps.max(axis=0)
    sums = grid.steps[:, None] + grid.steps[None]
    allowed = (np.abs(sums) <= reach).all(axis=-1)
    if window is not None:
        allowed &= np.abs(grid.steps).max(axis=1) <= window
    return np.where(allowed, (sums + reach) @ [1, 2 * reach[0] + 1], -1)


class Disturber(nn.Module):
    def __init__(self, grid: DeviceGrid, window: int | None) -> None:
        super().__init__()
        self._grid, self._sums = grid, upload(disturbed_moves(grid.host, window), grid.device)

    def watch(self, agent: Tensor, motion: Tensor, elapsed: float, memory: Tensor | None) -> Tensor:
        """Its next memory."""
        return motion

    def preferences(self, memory: Tensor) -> Tensor:
        raise NotImplementedError

    def disturb(self, memory: Tensor, views: Tensor, moves: Tensor) -> tuple[Tensor, ...]:
        """The disturbed moves, and the log-probability and entropy of each disturbance."""
        sums = self._sums[moves]
        allowed = (sums >= 0) & self._grid.legal[views[:, None], sums]
        choice = categorical(torch.where(allowed, self.preferences(memory), ILLEGAL))
        drawn = choice.sample()
        return sums.gather(1, drawn[:, None])[:, 0], choice.log_prob(drawn), choice.entropy()


class Adversary(Disturber):
    """A GRU on the agent's state and class activations, which it never passes gradients to."""

    def __init__(self, grid: DeviceGrid, watched: int, window: int | None = None) -> None:
        super().__init__(grid, window)
        self.gru = nn.GRUCell(watched + MOTION_FEATURES + 1, _MEMORY)
        self.head = nn.Linear(_MEMORY, grid.host.moves)

    def watch(self, agent: Tensor, motion: Tensor, elapsed: float, memory: Tensor | None) -> Tensor:
        clock = torch.full_like(motion[:, :1], elapsed)
        return self.gru(torch.cat([agent.detach(), motion_features(motion), clock], dim=1), memory)

    def preferences(self, memory: Tensor) -> Tensor:
        return self.head(memory)


class Noise(Disturber):
    """Centred on no disturbance. Between listed viewpoints both kinds are uniform."""

    def __init__(
        self, grid: DeviceGrid, kind: Literal["uniform", "gaussian"], window: int | None = None
    ) -> None:
        super().__init__(grid, window)
        steps, logits = grid.host.steps, np.zeros(grid.host.moves, np.float32)
        if kind == "gaussian" and steps is not None:
            logits -= ((steps / _GAUSSIAN_STOPS) ** 2).sum(axis=1) / 2
        self._logits = upload(logits, grid.device)

    def preferences(self, memory: Tensor) -> Tensor:
        return self._logits
