"""Follows the loop's topics, and keeps a snapshot of the episode under way. It only listens."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from activerec_ros.core.agent import Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.monitor.snapshot import Ending, Look, Snapshot
from activerec_ros.nodes.adapters.images import to_array
from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import (
    Belief,
    Heartbeat,
    Move,
    Outcome,
    PredictionMessage,
    Scene,
    View,
)
from activerec_ros.nodes.runtime.topics import latched


@dataclass
class _Episode:
    """By step, since each topic arrives in its own time."""

    name: str
    truth: str | None = None
    ending: Prediction | None = None
    wanted: dict[int, int | None] = field(default_factory=dict)
    reached: dict[int, int] = field(default_factory=dict)
    tops: dict[int, tuple[tuple[str, float], ...]] = field(default_factory=dict)


class Follower:
    def __init__(self, node: LoopNode, views: int, verifies: bool) -> None:
        self.snapshot, self.scene = Snapshot(verifies), Scene()
        self._heard = dict.fromkeys(RIG_NODES, self.snapshot.heard)
        self._views, self._episodes = views, deque([_Episode("")], maxlen=4)
        self._current = ""
        node.listen("prediction", PredictionMessage, self._on_prediction, latched(20))
        node.listen("loop/heartbeat", Heartbeat, self._on_heartbeat)
        node.listen("loop/belief", Belief, self._on_belief)
        node.listen("loop/move", Move, self._on_move)
        node.listen("loop/view", View, self._on_view)
        node.create_subscription(Image, "loop/preview", self._on_frame, qos_profile_sensor_data)
        if node.simulated:
            node.listen("sim/scene", Scene, self._on_scene, qos_profile_sensor_data)
            node.listen("sim/outcome", Outcome, self._on_outcome, latched(1000))

    def _episode(self, name: str) -> _Episode:
        if all(episode.name != name for episode in self._episodes):
            self._episodes.append(_Episode(name))
        return next(episode for episode in self._episodes if episode.name == name)

    def _on_prediction(self, message: PredictionMessage) -> None:
        self._current = message.episode
        episode = self._episode(message.episode)
        episode.tops[message.views - 1] = message.top
        prediction = Prediction(**message.model_dump(exclude={"episode", "stamp"}))
        episode.ending = None if prediction.status == "looking" else prediction
        self._update(prediction=prediction)

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        self._heard[beat.node] = time.monotonic()
        self.snapshot = replace(self.snapshot, heard=min(self._heard.values()))

    def _on_belief(self, belief: Belief) -> None:
        self.snapshot = replace(self.snapshot, began=belief.began / 1e9)

    def _on_move(self, move: Move) -> None:
        self._episode(move.episode).wanted[move.step] = move.view

    def _on_view(self, view: View) -> None:
        if view.view < self._views:
            self._episode(view.episode).reached[view.step] = view.view
            self._update()

    def _on_frame(self, image: Image) -> None:
        with suppress(InputError):
            self._update(frame=to_array(image))

    def _on_scene(self, scene: Scene) -> None:
        self.scene = scene
        self._update(controls=scene.controls)

    def _on_outcome(self, outcome: Outcome) -> None:
        if outcome.reason != "stopped":
            score = self.snapshot.episodes + 1, self.snapshot.right + outcome.right
            self._update(episodes=score[0], right=score[1])

    def _update(self, **changes: Any) -> None:
        episode = self._episode(self._current)
        scene = self.scene if self.scene.episode == episode.name else Scene()
        if scene.label or not episode.truth:  # a caller's episode is of the object on the table
            episode.truth = self.scene.label
        if episode.ending:
            changes["last"] = Ending(episode.ending, episode.truth)
        looks = tuple(
            Look(
                view,
                episode.tops[step],
                episode.wanted.get(step) not in (None, view) or step in scene.failed_moves,
            )
            for step, view in sorted(episode.reached.items())
            if step in episode.tops
        )
        self.snapshot = replace(self.snapshot, looks=looks, truth=episode.truth, **changes)
