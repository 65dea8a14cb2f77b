"""Owns the episode: starts it, turns frames into beliefs, and publishes `prediction`."""

import time
import uuid
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.data.episode_log import EpisodeLog, default_folder
from activerec_ros.hardware.driver import FaultReason
from activerec_ros.nodes.base import RELIABLE, LoopNode, latched, nanoseconds
from activerec_ros.nodes.classification import classification_sender
from activerec_ros.nodes.images import to_array
from activerec_ros.nodes.liveness import Liveness
from activerec_ros.nodes.messages import Belief, Fault, Start, View, prediction_text

_REPEAT_SECONDS = 0.2
_UNCALIBRATED = (
    "this bundle has seen only renders of some class, so it will never say confident: "
    "capture each part, and train again"
)


class Recognizer(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("recognizer", ros_arguments)
        bundle = self.load_setup().bundle
        manifest, rule = bundle.manifest, bundle.manifest.stop
        trusted = self.simulated or manifest.photographed
        rule = rule.limited_to(self.setting("views") or rule.max_views)
        self._agent = Agent(bundle, rule, trusted, quick=self.setting("quick"))
        if not trusted:
            self.warn(_UNCALIBRATED)
        self._agent.update(np.zeros((manifest.size, manifest.size, 3), np.uint8), 0)  # loads graphs
        self._log: EpisodeLog | None = None
        folder, megabytes = self.setting("episode_log"), self.setting("log_megabytes")
        if megabytes and (folder or not self.simulated):
            folder = Path(folder) if folder else default_folder(self.get_namespace())
            self._log = EpisodeLog(folder, megabytes << 20, manifest.rig)
        self._patience = self.setting("timeout")
        self._belief: Belief | None = None
        self._last_progress = 0.0
        self._recent_episodes: deque[str] = deque(maxlen=100)
        self._view: View | None = None
        self._images: deque[Image] = deque(maxlen=4)
        self._predictions = self.create_publisher(String, "prediction", latched())
        self._send_belief, self._classify = self.sender("loop/belief"), classification_sender(self)
        if self.simulated:
            self.listen("loop/start", Start, self._on_start)
        self.listen("loop/fault", Fault, self._on_fault)
        self._liveness = Liveness(self, lambda _, cause: self._fail(cause, "node_lost"))
        self.listen("loop/view", View, self._on_view)
        self.create_subscription(Image, "loop/image", self._on_image, RELIABLE)
        self.create_service(Trigger, "recognize", self._on_recognize)
        self.every(_REPEAT_SECONDS, self._watch)

    def shut_down(self) -> None:
        if not self.simulated:
            self._fail("the recognizer node was shut down", "stopped")

    @property
    def _running(self) -> Belief | None:
        """The latest belief, while an episode is under way."""
        return self._belief if self._belief and self._belief.status == "looking" else None

    def _on_recognize(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._running:
            response.message = f"busy with episode {self._running.episode}"
        else:
            response.success, response.message = True, uuid.uuid4().hex[:12]
            self._begin(response.message)
        return response

    def _on_start(self, start: Start) -> None:
        if self._belief and start.episode == self._belief.episode:
            if not self._running:  # whoever asks again has missed the result
                self._send_belief(self._belief)
        elif start.episode not in self._recent_episodes:
            self._fail("the object was taken away", "stopped")
            self._begin(start.episode)

    def _begin(self, episode: str) -> None:
        self._recent_episodes.append(episode)
        self._agent.reset()
        self._announce(episode, self._agent.prediction)

    def _on_fault(self, fault: Fault) -> None:
        if self._running and fault.episode == self._running.episode:
            self._fail(fault.cause, fault.reason)

    def _on_view(self, view: View) -> None:
        self._view = view
        self._look()

    def _on_image(self, image: Image) -> None:
        self._images.append(image)
        self._look()

    def _look(self) -> None:
        """Once a view and its image are both here, whichever came first."""
        belief, view = self._running, self._view
        if not belief or not view or (view.episode, view.step) != (belief.episode, belief.step):
            return
        image = next(
            (image for image in self._images if nanoseconds(image) == view.nanoseconds), None
        )
        if image is None:
            return
        try:
            picture = to_array(image)
            prediction = self._agent.update(picture, view.view)
        except InputError as error:
            self._fail(str(error), "bad_image")
        else:
            self.problem = ""
            self._announce(belief.episode, prediction, view)
            self._record(belief.episode, prediction, (view.view, picture))

    def _watch(self) -> None:
        if not self._running:
            return
        controller = self._liveness.latest.get("controller")
        if controller and controller.busy and self._running.step:
            self._last_progress = time.monotonic()
        if (
            time.monotonic() - self._last_progress
            > self._patience + self._agent.grid.rig.settle_seconds
        ):
            self._fail("no view came: is every node running, and the camera publishing?", "timeout")
        elif self._running.step == 0:
            self._send_belief(self._running)

    def _fail(self, cause: str, reason: FaultReason) -> None:
        if not self._running:
            return
        self.problem, episode = cause, self._running.episode
        self.get_logger().error(f"episode {episode}: {cause}")
        prediction = replace(self._agent.prediction, status="fault", reason=reason)
        self._announce(episode, prediction)
        self._record(episode, prediction, None)

    def _record(
        self, episode: str, prediction: Prediction, seen: tuple[int, np.ndarray] | None
    ) -> None:
        try:
            if self._log:
                self._log.record(episode, prediction, seen, self.problem)
        except OSError as error:
            self.warn(f"the episode is not logged: {error}")

    def _announce(self, episode: str, prediction: Prediction, view: View | None = None) -> None:
        stamp = view.nanoseconds if view else self.get_clock().now().nanoseconds
        self._belief = Belief(
            episode=episode,
            step=prediction.views,
            status=prediction.status,
            reason=prediction.reason,
            guess=prediction.top[0][0] if prediction.top else None,
            view=view.view if view else None,
            state=self._agent.state[0].tolist() if view else [],
        )
        self._last_progress = time.monotonic()
        self._send_belief(self._belief)  # first, since the next move waits for it
        self._predictions.publish(String(data=prediction_text(prediction, episode, stamp)))
        self._classify(prediction, stamp)
