"""The node that turns frames into beliefs, publishes `prediction`, and takes calls."""

import logging
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import String

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig import Rig
from activerec_ros.data.circuit import Circuit
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.results import default_folder
from activerec_ros.nodes.adapters.call_service import CallService
from activerec_ros.nodes.adapters.classification import classification_sender
from activerec_ros.nodes.adapters.identify_action import serve_action
from activerec_ros.nodes.adapters.images import to_array
from activerec_ros.nodes.logic.controlling import STOPPED, Answer
from activerec_ros.nodes.logic.recognizing import Recognizing, Seen
from activerec_ros.nodes.logic.serving import Serving
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.liveness import Liveness
from activerec_ros.nodes.runtime.messages import Fault, Start, View, prediction_text
from activerec_ros.nodes.runtime.topics import RELIABLE, latched, nanoseconds
from activerec_ros.station.drift import DriftWatch
from activerec_ros.station.messages import Refused, Request, State
from activerec_ros.station.reasons import explain
from activerec_ros.station.records import Records

_REPEAT_SECONDS = 0.2
_UNCALIBRATED = (
    "this bundle has seen only renders of some class, so it will never say confident: "
    "pass `activerec accept` with it, or capture each part and train again"
)


class Recognizer(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("recognizer", ros_arguments)
        setup = self.load_setup()
        if setup.versions:
            setup.versions.recover()
        if setup.bundle:
            self._warm_up(setup.bundle)
        else:
            self.get_logger().warning("nothing is taught yet: teach a part to begin")
        logging.getLogger("activerec_ros.learn").setLevel(logging.ERROR)  # the dialogue reports
        self._view: View | None = None
        self._images: deque[Image] = deque(maxlen=4)
        self._predictions = self.create_publisher(String, "prediction", latched())
        self._send_record = self.sender("result", latched())
        self._send_teaching = self.sender("station/teaching", latched())
        self._classify = classification_sender(self)
        patience = self.setting("timeout") + setup.rig.settle_seconds
        self._logic = logic = Recognizing(patience, self.sender("loop/belief"), self._report)
        self._records = Records(self._open_log(setup.rig), self.warn)
        by_hand = setup.hardware.motion.driver == "hand"
        self._serving = serving = Serving(
            logic,
            self._records,
            setup.versions or setup.require_bundle(),
            self._new_agent,
            partial(
                Circuit,
                ViewGrid(setup.rig),
                0 if by_hand else self.setting("teach_seconds") or None,
            ),
            self.create_guard_condition(self._follow_dialogue).trigger,
        )
        self._told, self._instruction = serving.dialogue.state, ""
        if self.simulated:
            on_start = partial(logic.on_start, begin=serving.begin_for_simulator)
            self.listen("loop/start", Start, on_start)
        self.listen("loop/fault", Fault, logic.on_fault)
        self._liveness = Liveness(self, lambda _, cause: logic.fail(cause, "node_lost"))
        self.listen("loop/view", View, self._on_view)
        self.create_subscription(Image, "loop/image", self._on_image, RELIABLE)
        self.create_subscription(String, "instruction", self._on_instruction, latched())
        self._drift, self._drift_kinds = DriftWatch(), set[str]()
        self.create_subscription(Image, "loop/glance", self._on_glance, qos_profile_sensor_data)
        self.serve("recognize", self._recognize)
        self._calls = CallService(self, serving, self._state, self._follow_dialogue)
        serve_action(self, serving, self._calls)
        self.every(_REPEAT_SECONDS, self._watch)

    @property
    def problem(self) -> str:
        return self._logic.problem

    @property
    def warning(self) -> str:
        return "; ".join(drift.text for drift in self._drift.drift)

    def shut_down(self) -> None:
        if not self.simulated:
            self._logic.fail("the recognizer node was shut down", "stopped")

    def _new_agent(self, bundle: Bundle, quick: bool) -> Agent:
        rule = bundle.manifest.stop
        rule = rule.limited_to(self.setting("views") or rule.max_views)
        return Agent(bundle, rule, self.simulated or None, quick or self.setting("quick"))

    def _warm_up(self, bundle: Bundle) -> None:
        """Loads the graphs, and refuses a view limit that is too low."""
        if not (self.simulated or bundle.trusted):
            self.warn(_UNCALIBRATED)
        size = bundle.manifest.size
        self._new_agent(bundle, False).update(np.zeros((size, size, 3), np.uint8), 0)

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

    def _recognize(self) -> Answer:
        try:
            return True, self._serving.identify(Request())
        except Refused as refusal:
            return False, str(refusal)

    def _state(self) -> State:
        serving, bundle, recent = self._serving, self._serving.bundle, self._records.recent()
        return State(
            bundle=bundle.id if bundle else None,
            parts=bundle.manifest.classes if bundle else [],
            running=serving.running(),
            recent=recent,
            explanations={record.episode: explain(record) for record in recent},
            pictured=list(self._records.pictures),
            teaching=serving.dialogue.state,
            cannot_teach=serving.cannot_teach,
            undo=serving.last_change,
            instruction=self._instruction,
            problems=[problem for problem in self._liveness.problems() if problem != STOPPED],
            drift=self._drift.drift,
        )

    def _on_instruction(self, instruction: String) -> None:
        self._instruction = instruction.data

    def _on_glance(self, image: Image) -> None:
        if not (self._logic.running or self._serving.dialogue.state.activity):
            self._drift.offer(self._serving.bundle, to_array(image))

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
                with self._health.long_job(self.setting("timeout")):  # as on a slow computer
                    self._logic.on_view(self._view, partial(to_array, image))

    def _watch(self) -> None:
        controller = self._liveness.latest.get("controller")
        self._logic.watch(moving=bool(controller and controller.busy))
        self._follow_dialogue()
        self._calls.release()
        if (kinds := {drift.kind for drift in self._drift.drift}) != self._drift_kinds:
            self._drift_kinds = set(kinds)
            self.get_logger().warning(self.warning or "the picture is as it was taught again")

    def _follow_dialogue(self) -> None:
        dialogue = self._serving.dialogue
        dialogue.poll()
        if dialogue.state is not self._told:
            self._told = dialogue.state
            self._send_teaching(dialogue.state)

    def _report(self, episode: str, prediction: Prediction, seen: Seen | None) -> None:
        stamp = seen[0].nanoseconds if seen else self.get_clock().now().nanoseconds
        cause = self.problem if prediction.status == "fault" else ""
        if cause:
            self.get_logger().error(f"episode {episode}: {cause}")
        self._predictions.publish(String(data=prediction_text(prediction, episode, stamp)))
        self._classify(prediction, stamp)
        if record := self._records.add(prediction, seen and (seen[0].view, seen[1]), cause):
            self._send_record(record)
            if seen and not self.simulated:  # a busy line leaves no time between episodes
                self._drift.offer(self._serving.bundle, seen[1])
        self._calls.release()
