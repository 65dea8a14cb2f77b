"""Notices a node of the loop that has died, hung or started anew."""

from collections.abc import Callable

from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.health import HEARTBEAT_SECONDS
from activerec_ros.nodes.runtime.messages import Heartbeat

_MISSED_BEATS = 8


class Liveness:
    """Silence is counted in this node's own ticks, so that a stall of its own blames nobody.

    Attributes:
        latest: each node's heartbeat.
    """

    def __init__(self, node: LoopNode, on_death: Callable[[str, str], None]) -> None:
        """`on_death` gets the node's name and the cause, again and again until it is back."""
        self._on_death = on_death
        self.latest: dict[str, Heartbeat] = {}
        self._missed: dict[str, int] = {}
        self._beats = node.listen("loop/heartbeat", Heartbeat, self._on_heartbeat)
        node.every(HEARTBEAT_SECONDS, self._tick)

    @property
    def all_up(self) -> bool:
        return all(map(self._is_up, RIG_NODES))

    def problems(self) -> list[str]:
        """Of the other nodes: the recognizer's own is the cause of its latest fault."""
        others = [name for name in RIG_NODES if name != "recognizer"]
        found = (
            self.latest[name].problem if self._is_up(name) else f"the {name} node is not running"
            for name in others
        )
        return list(filter(None, found))

    def _is_up(self, name: str) -> bool:
        return name in self._missed and self._missed[name] <= _MISSED_BEATS

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        last = self.latest.get(beat.node, beat)
        if last.instance != beat.instance and self._missed[beat.node] <= _MISSED_BEATS:
            self._on_death(beat.node, f"the {beat.node} node was restarted")
        self.latest[beat.node], self._missed[beat.node] = beat, 0

    def _tick(self) -> None:
        # The executor takes one beat in each round, so in slow rounds it would lose most of them.
        while waiting := self._beats.handle.take_message(self._beats.msg_type, False):
            self._beats.callback(waiting[0])
        for name in self._missed:
            self._missed[name] += 1
            if self._missed[name] > _MISSED_BEATS:
                self._on_death(name, f"the {name} node has died: start it again")
