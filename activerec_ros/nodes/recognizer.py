"""The node that turns frames into beliefs, and publishes `prediction`."""

from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import String

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.rig import Rig
from activerec_ros.data.episode_log import EpisodeLog, default_folder
from activerec_ros.nodes.adapters.classification import classification_sender
from activerec_ros.nodes.adapters.images import to_array
from activerec_ros.nodes.logic.recognizing import Recognizing, Seen
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.liveness import Liveness
from activerec_ros.nodes.runtime.messages import Fault, Start, View, prediction_text
from activerec_ros.nodes.runtime.topics import RELIABLE, latched, nanoseconds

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
        agent = Agent(bundle, rule, trusted, quick=self.setting("quick"))
        if not trusted:
            self.warn(_UNCALIBRATED)
        agent.update(np.zeros((manifest.size, manifest.size, 3), np.uint8), 0)  # loads graphs
        self._log = self._open_log(manifest.rig)
        self._view: View | None = None
        self._images: deque[Image] = deque(maxlen=4)
        self._predictions = self.create_publisher(String, "prediction", latched())
        self._classify = classification_sender(self)
        self._logic = logic = Recognizing(
            agent, self.setting("timeout"), self.sender("loop/belief"), self._report
        )
        if self.simulated:
            self.listen("loop/start", Start, logic.on_start)
        self.listen("loop/fault", Fault, logic.on_fault)
        self._liveness = Liveness(self, lambda _, cause: logic.fail(cause, "node_lost"))
        self.listen("loop/view", View, self._on_view)
        self.create_subscription(Image, "loop/image", self._on_image, RELIABLE)
        self.serve("recognize", logic.recognize)
        self.every(_REPEAT_SECONDS, self._watch)

    @property
    def problem(self) -> str:
        return self._logic.problem

    def shut_down(self) -> None:
        if not self.simulated:
            self._logic.fail("the recognizer node was shut down", "stopped")

    def _open_log(self, rig: Rig) -> EpisodeLog | None:
        folder, most_bytes = self.setting("episode_log"), self.setting("log_megabytes") << 20
        if most_bytes and folder:
            return EpisodeLog(Path(folder), most_bytes, rig)
        if most_bytes and not self.simulated:
            try:
                return EpisodeLog(default_folder(self.get_namespace()), most_bytes, rig)
            except (OSError, RuntimeError) as error:  # a service's account may have no home
                self.get_logger().warning(f"episodes are not logged ({error}): set episode_log")
        return None

    def _on_view(self, view: View) -> None:
        self._view = view
        self._look()

    def _on_image(self, image: Image) -> None:
        self._images.append(image)
        self._look()

    def _look(self) -> None:
        """Once a view and its image are both here, whichever came first."""
        for image in self._images:
            if self._view and nanoseconds(image) == self._view.nanoseconds:
                self._logic.on_view(self._view, partial(to_array, image))

    def _watch(self) -> None:
        controller = self._liveness.latest.get("controller")
        self._logic.watch(moving=bool(controller and controller.busy))

    def _report(self, episode: str, prediction: Prediction, seen: Seen | None) -> None:
        stamp = seen[0].nanoseconds if seen else self.get_clock().now().nanoseconds
        failed = prediction.status == "fault"
        if failed:
            self.get_logger().error(f"episode {episode}: {self.problem}")
        self._predictions.publish(String(data=prediction_text(prediction, episode, stamp)))
        self._classify(prediction, stamp)
        try:
            if self._log and (seen or failed):
                self._log.record(
                    episode, prediction, seen and (seen[0].view, seen[1]), self.problem
                )
        except OSError as error:
            self.warn(f"the episode is not logged: {error}")
