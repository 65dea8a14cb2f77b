"""The three batched networks that every recipe produces, and the choice of a move."""

from typing import Protocol

import numpy as np

from activerec_ros.core.grid import ViewGrid

GRAPHS = {
    "encoder": (["image"], ["feature"]),
    "fusion": (["feature", "move", "state"], ["belief", "novelty", "next_state"]),
    "policy": (["state", "legal"], ["scores"]),
}
"""The names of each graph's inputs and outputs."""
_SCORE_OF_LONGEST_MOVE = 0.005


class Networks(Protocol):
    @property
    def state_size(self) -> int:
        """An episode starts from this many zeros."""

    def encode(self, pictures: np.ndarray) -> np.ndarray:
        """(B, size, size, 3) RGB bytes -> (B, F) features."""

    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        """-> (B, classes) belief, (B,) novelty, (B, state_size) state."""

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """-> (B, moves); higher is better."""


def best_moves(
    networks: Networks, grid: ViewGrid, state: np.ndarray, views: np.ndarray
) -> np.ndarray:
    """The best legal move from each view; among moves of about equal value, the shortest."""
    legal = grid.legal[views]
    travel = _SCORE_OF_LONGEST_MOVE * grid.seconds[views] / (grid.seconds.max() or 1)
    return np.asarray(
        np.where(legal, networks.score_moves(state, legal) - travel, -np.inf).argmax(1)
    )
