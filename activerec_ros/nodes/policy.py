"""Chooses the next view from the recognizer's belief."""

import numpy as np

from activerec_ros.core.agent import next_view
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import Belief, Move


class Policy(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("policy", ros_arguments)
        self._bundle = self.load_setup().bundle
        next_view(self._bundle, np.zeros(self._bundle.state_size, np.float32), 0)  # loads the graph
        self._send_move = self.sender("loop/move")
        self.listen("loop/belief", Belief, self._on_belief)

    def _on_belief(self, belief: Belief) -> None:
        if belief.status != "looking":
            return
        target = None
        if belief.view is not None:
            if (
                len(belief.state) != self._bundle.state_size
                or belief.view >= self._bundle.grid.views
            ):
                self.warn("dropped a belief that does not fit: do all nodes have the same bundle?")
                return
            target = next_view(self._bundle, np.array(belief.state, np.float32), belief.view)
        self._send_move(Move(episode=belief.episode, step=belief.step, view=target))
