"""Hears how each simulated episode ended."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import Outcome
from activerec_ros.nodes.runtime.topics import latched


class Scoreboard(LoopNode):
    def __init__(self, ros_arguments: list[str], show: Callable[[Outcome], None]) -> None:
        super().__init__("scoreboard", ros_arguments)
        self._show = show
        self._statuses = Counter(dict.fromkeys(("confident", "unsure", "unknown", "fault"), 0))
        self._sums = Counter[str]()
        self.listen("sim/outcome", Outcome, self._on_outcome, latched(1000))

    def summary(self) -> dict[str, Any]:
        episodes, sums = self._statuses.total(), self._sums
        scored = sums["scored"]
        untrained = scored - sums["trained"]
        return {
            "episodes": episodes,
            "finished": episodes - self._statuses["fault"],
            "accuracy": sums["guessed"] / max(scored, 1),
            "answered": sums["answered"] / max(sums["trained"], 1),
            "wrong": sums["wrong"] / max(sums["trained"], 1),
            "untrained_named": sums["untrained_named"] / untrained if untrained else None,
            "mean_views": sums["views"] / max(episodes, 1),
            "faults_injected": sums["faults"],
            "statuses": dict(self._statuses),
        }

    def _on_outcome(self, outcome: Outcome) -> None:
        self._statuses[outcome.status] += 1
        self._sums.update(guessed=outcome.guessed, views=outcome.views, faults=outcome.faults)
        stopped = outcome.reason == "stopped"  # which says nothing about the bundle
        self._sums.update(scored=not stopped)
        if outcome.trained and not stopped:
            wrong = outcome.answered and not outcome.right
            self._sums.update(trained=1, answered=outcome.answered, wrong=wrong)
        else:
            self._sums.update(untrained_named=outcome.answered)
        self._show(outcome)
        self.finished = outcome.last
