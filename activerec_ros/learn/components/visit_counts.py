"""Tells a policy which views it has already seen."""

import torch
from torch import Tensor, nn

from activerec_ros.core.grid import ViewGrid


class CountingFusion(nn.Module):
    """Appends to the state how often each view was seen, and which one is the latest."""

    angles: Tensor

    def __init__(self, fusion: nn.Module, state_size: int, grid: ViewGrid) -> None:
        super().__init__()
        self.inner, self.sizes = fusion, [state_size, grid.views, grid.views]
        self.register_buffer("angles", torch.tensor(grid.angles, dtype=torch.float32))

    def forward(self, feature: Tensor, motion: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        state, visits, _ = state.split(self.sizes, dim=1)
        belief, novelty, state = self.inner(feature, motion, state)
        here = ((motion[:, None, 2:4] - self.angles).abs().sum(dim=2) < 1e-3).float()
        return belief, novelty, torch.cat([state, visits + here, here], dim=1)
