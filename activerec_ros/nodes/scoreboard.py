"""Hears how each simulated episode ended."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from activerec_ros.nodes.base import LoopNode, latched
from activerec_ros.nodes.messages import Outcome


class Scoreboard(LoopNode):
    def __init__(self, ros_arguments: list[str], show: Callable[[Outcome], None]) -> None:
        super().__init__("scoreboard", ros_arguments)
        self._show = show
        self._statuses = Counter(dict.fromkeys(("confident", "unsure", "unknown", "fault"), 0))
        self._right = self._views = self._faults = 0
        self.listen("sim/outcome", Outcome, self._on_outcome, latched(1000))

    def summary(self) -> dict[str, Any]:
        episodes = self._statuses.total()
        return {
            "episodes": episodes,
            "finished": episodes - self._statuses["fault"],
            "accuracy": self._right / max(episodes, 1),
            "mean_views": self._views / max(episodes, 1),
            "faults_injected": self._faults,
            "statuses": dict(self._statuses),
        }

    def _on_outcome(self, outcome: Outcome) -> None:
        self._statuses[outcome.status] += 1
        self._right += outcome.right
        self._views += outcome.views
        self._faults += outcome.faults
        self._show(outcome)
        self.finished = outcome.last
