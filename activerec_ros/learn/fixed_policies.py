"""The baselines of `evaluate.movers` as graphs, so that a bundle can carry them to the nodes."""

import torch
from torch import Tensor, nn

from activerec_ros.core.grid import ViewGrid
from activerec_ros.evaluate.movers import SAME_DIRECTION
from activerec_ros.learn.model import ILLEGAL

_SCALE = 1000.0
"""Far above the preference for short moves."""


class RandomPolicy(nn.Module):
    """Hashes the state, which spreads moves evenly and lets an episode be repeated."""

    mixing: Tensor

    def __init__(self, state_size: int, grid: ViewGrid) -> None:
        super().__init__()
        self.register_buffer("mixing", 5 * torch.randn(state_size, grid.moves))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        mixed = state @ self.mixing
        return torch.where(legal, _SCALE * (mixed - mixed.floor()), ILLEGAL)


class LargestStepPolicy(nn.Module):
    """Takes the state of a `CountingFusion`."""

    cosines: Tensor
    next_view: Tensor

    def __init__(self, state_size: int, grid: ViewGrid) -> None:
        super().__init__()
        self.sizes, self.ties = [state_size, grid.views, grid.views], RandomPolicy(state_size, grid)
        directions = torch.tensor(grid.directions, dtype=torch.float32)
        self.register_buffer("cosines", directions @ directions.T)
        self.register_buffer("next_view", torch.tensor(grid.next_view))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        state, visits, here = state.split(self.sizes, dim=1)
        seen = (visits @ (self.cosines > SAME_DIRECTION).float()).clamp(max=1)
        nearness = (here @ self.cosines + 2 * seen).gather(1, self.next_view[here.argmax(dim=1)])
        return torch.where(legal, 1e-4 * self.ties(state, legal) - _SCALE * nearness, ILLEGAL)
