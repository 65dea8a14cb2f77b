"""Chooses the next view from the recognizer's belief."""

import numpy as np

from activerec_ros.core.agent import next_view
from activerec_ros.core.grid import ViewGrid
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import Belief, Move


class Policy(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("policy", ros_arguments)
        setup = self.load_setup()
        self._grid = ViewGrid(setup.rig)
        # A verifier's state is the score of each move, so teaching needs no new policy.
        self._network = setup.bundle if setup.bundle and not setup.bundle.verifies else None
        self._state_size = self._network.state_size if self._network else self._grid.moves
        self._next_view(np.zeros(self._state_size, np.float32), 0)  # loads the graph
        self._send_move = self.sender("loop/move")
        self.listen("loop/belief", Belief, self._on_belief)

    def _on_belief(self, belief: Belief) -> None:
        if belief.status != "looking":
            return
        target = belief.target
        if belief.view is not None:
            if len(belief.state) != self._state_size or belief.view >= self._grid.views:
                self.warn("dropped a belief that does not fit: do all nodes have the same bundle?")
                return
            target = self._next_view(np.array(belief.state, np.float32), belief.view)
        self._send_move(
            Move(episode=belief.episode, step=belief.step, view=target, turn=belief.turn)
        )

    def _next_view(self, state: np.ndarray, view: int) -> int:
        if self._network:
            return next_view(self._network, state, view)
        return int(self._grid.next_view[view, self._grid.best_move(state, view)])
