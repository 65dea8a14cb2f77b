"""The three batched networks that a recipe produces, and the episodes that they run."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np

from activerec_ros.core.episode import Reason, Verdict
from activerec_ros.core.familiarity import Familiarity, is_blank, passes_gate
from activerec_ros.core.graphs import Graph
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.stopping import Status, StopRule

NETWORKS = ("encoder", "fusion", "policy")


class Networks(Protocol):
    @property
    def state_size(self) -> int:
        """An episode starts from this many zeros."""

    @property
    def familiarity(self) -> Familiarity | None:
        """For networks that do not measure novelty themselves."""

    def encode(self, pictures: np.ndarray) -> np.ndarray:
        """(B, size, size, 3) RGB bytes -> (B, F) features."""

    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        """-> (B, classes) belief, (B,) novelty, (B, state_size) state."""

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """-> (B, moves); higher is better."""


class OnnxNetworks:
    """Implements `Networks`.

    Args:
        read: gives a file's content.
        threads: one suits single pictures; 0 uses every core, for large batches.
    """

    def __init__(self, read: Callable[[str], bytes], state_size: int, threads: int) -> None:
        self.state_size = state_size
        self.familiarity: Familiarity | None = None
        self._graph = cache(lambda name: Graph(name, read(f"{name}.onnx"), threads))

    def encode(self, pictures: np.ndarray) -> np.ndarray:
        return self._graph("encoder").run(pictures)[0]

    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        return self._graph("fusion").run(features, motion, state)

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self._graph("policy").run(state, legal)[0]


def best_moves(
    networks: Networks, grid: ViewGrid, state: np.ndarray, views: np.ndarray
) -> np.ndarray:
    return grid.best_move(networks.score_moves(state, grid.legal[views]), views)


class Classifier:
    """Implements `Recognizer`. It always stops at the first proof."""

    def __init__(self, networks: Networks, grid: ViewGrid) -> None:
        self.networks, self.grid = networks, grid

    def start(self, rule: StopRule, quick: bool, expect: int | None = None) -> "Classification":
        return Classification(self, rule)


class Classification:
    """Implements `Episode`."""

    def __init__(self, classifier: Classifier, rule: StopRule) -> None:
        self._classifier, self._rule = classifier, rule
        self._state = np.zeros((1, classifier.networks.state_size), np.float32)
        self._view: int | None = None
        self._blank: list[bool] = []
        self._unfamiliar: list[bool] = []

    def look(self, picture: np.ndarray, view: int) -> Verdict:
        networks, familiarity = self._classifier.networks, self._classifier.networks.familiarity
        feature = networks.encode(picture[None])
        motion = self._classifier.grid.motion(self._view, view)[None]
        (belief,), (novelty,), self._state = networks.fuse(feature, motion, self._state)
        self._view = view
        self._blank.append(is_blank(picture))
        self._unfamiliar.append(bool(familiarity and familiarity.is_unfamiliar(feature)[0]))
        familiar = passes_gate(np.array(self._blank), np.array(self._unfamiliar))[-1]
        status: Status = self._rule.status(belief.max(), novelty, len(self._blank), familiar).item()
        reason: Reason | None = None
        if status in ("unsure", "unknown"):
            novel = status == "unknown" or novelty > self._rule.familiar or not familiar
            reason = "no_part" if all(self._blank) else "unfamiliar" if novel else "low_confidence"
        return Verdict(status, reason, belief, self._state[0])

    def difference(self) -> None:
        return None
