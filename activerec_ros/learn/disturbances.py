"""The paper's adversary: a GRU that adds a disturbance to each move."""

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.core.grid import ViewGrid
from activerec_ros.learn.model import ILLEGAL, MOTION_FEATURES, motion_features

_MEMORY = 128


def disturbed_moves(grid: ViewGrid) -> np.ndarray:
    """(move, disturbance) -> the move that is their sum; -1 where it leaves the move window."""
    if grid.steps is None:  # moves between listed viewpoints do not add up, so it picks any
        return np.tile(np.arange(grid.moves), (grid.moves, 1))
    sums = grid.steps[:, None] + grid.steps[None]
    matches = (sums[:, :, None] == grid.steps).all(axis=-1)
    return np.where(matches.any(axis=-1), matches.argmax(axis=-1), -1)


class Adversary(nn.Module):
    """Watches the agent's state and class activations, which it never passes gradients to."""

    def __init__(self, grid: ViewGrid, watched: int) -> None:
        super().__init__()
        self._grid, self._sums = grid, disturbed_moves(grid)
        self.gru = nn.GRUCell(watched + MOTION_FEATURES + 1, _MEMORY)
        self.head = nn.Linear(_MEMORY, grid.moves)

    def watch(self, agent: Tensor, motion: Tensor, elapsed: float, memory: Tensor | None) -> Tensor:
        clock = torch.full_like(motion[:, :1], elapsed)
        inputs = torch.cat([agent.detach(), motion_features(motion), clock], dim=1)
        updated: Tensor = self.gru(inputs, memory)
        return updated

    def disturb(
        self, memory: Tensor, views: np.ndarray, moves: np.ndarray
    ) -> tuple[np.ndarray, Tensor, Tensor]:
        """The disturbed moves, and the log-probability and entropy of each disturbance."""
        sums = self._sums[moves]
        allowed = (sums >= 0) & self._grid.legal[views[:, None], sums]
        logits = torch.where(
            torch.as_tensor(allowed, device=memory.device), self.head(memory), ILLEGAL
        )
        choices = torch.distributions.Categorical(logits=logits.float(), validate_args=False)
        chosen = choices.sample()
        disturbed = sums[np.arange(len(moves)), chosen.cpu().numpy()]
        return disturbed, choices.log_prob(chosen), choices.entropy()
