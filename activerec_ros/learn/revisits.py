"""Keeps a policy from going back to views that it has seen while there are new ones.

Trained on a handful of placements, a policy that is in doubt dithers between two views.
"""

import torch
from torch import Tensor, nn

from activerec_ros.core.grid import ViewGrid
from activerec_ros.learn.model import Model

_VIEWS_PER_REVISIT = 2.0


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


class _CuriousPolicy(nn.Module):
    next_view: Tensor

    def __init__(self, model: Model, grid: ViewGrid) -> None:
        super().__init__()
        self.inner, self.sizes = model.policy, [model.state_size, grid.views, grid.views]
        self.register_buffer("next_view", torch.tensor(grid.next_view))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        state, visits, here = state.split(self.sizes, dim=1)
        targets = self.next_view[here.argmax(dim=1)]
        return self.inner(state, legal) - _VIEWS_PER_REVISIT * visits.gather(1, targets)


def avoiding_revisits(model: Model, grid: ViewGrid) -> Model:
    fusion, policy = (
        CountingFusion(model.fusion, model.state_size, grid),
        _CuriousPolicy(model, grid),
    )
    return Model(model.encoder, fusion, policy, sum(fusion.sizes)).to(model.device).eval()
