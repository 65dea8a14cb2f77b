"""Owns the episode: starts it, turns frames into beliefs, and publishes `prediction`."""

import json
import time
import uuid
from collections import deque
from dataclasses import asdict, replace

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.nodes.base import RELIABLE, LoopNode, latched, nanoseconds
from activerec_ros.nodes.images import to_array
from activerec_ros.nodes.messages import Arrival, Belief, Start, View

_REPEAT_SECONDS = 0.2


class Recognizer(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("recognizer", ros_arguments)
        self._agent = Agent(self.load_bundle())
        self._agent.update(np.zeros((16, 16), np.uint8), 0)  # loads the graphs
        self._patience = self.setting("timeout")
        self._belief: Belief | None = None
        self._last_progress = 0.0
        self._recent_episodes: deque[str] = deque(maxlen=100)
        self._view: View | None = None
        self._images: deque[Image] = deque(maxlen=4)
        self._predictions = self.create_publisher(String, "prediction", latched())
        self._send_belief = self.sender("loop/belief")
        self.listen("loop/start", Start, self._on_start)
        self.listen("loop/arrival", Arrival, self._on_arrival)
        self.listen("loop/view", View, self._on_view)
        self.create_subscription(Image, "loop/image", self._on_image, RELIABLE)
        self.create_service(Trigger, "recognize", self._on_recognize)
        self.every(_REPEAT_SECONDS, self._watch)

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
            if self._running:
                self._fail("the object was taken away")
            self._begin(start.episode)

    def _begin(self, episode: str) -> None:
        self._recent_episodes.append(episode)
        self._agent.reset()
        self._announce(episode, self._agent.prediction)

    def _on_arrival(self, arrival: Arrival) -> None:
        if arrival.fault and self._running and arrival.episode == self._running.episode:
            self._fail(arrival.fault)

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
            prediction = self._agent.update(to_array(image), view.view)
        except InputError as error:
            self._fail(str(error))
        else:
            self.problem = ""
            self._announce(belief.episode, prediction, view)

    def _watch(self) -> None:
        if not self._running:
            return
        longest_move = self._agent.grid.seconds.max() + self._agent.grid.rig.settle_seconds
        if time.monotonic() - self._last_progress > self._patience + longest_move:
            self._fail("no view came: is every node running, and the camera publishing?")
        elif self._running.step == 0:
            self._send_belief(self._running)

    def _fail(self, cause: str) -> None:
        assert self._belief
        self.problem = cause
        self.get_logger().error(f"episode {self._belief.episode}: {cause}")
        self._announce(self._belief.episode, replace(self._agent.prediction, status="fault"))

    def _announce(self, episode: str, prediction: Prediction, view: View | None = None) -> None:
        stamp = view.nanoseconds if view else self.get_clock().now().nanoseconds
        content = asdict(prediction) | {"episode": episode, "stamp": stamp / 1e9}
        self._predictions.publish(
            String(data=json.dumps(content, ensure_ascii=False, separators=(",", ":")))
        )
        self._belief = Belief(
            episode=episode,
            step=prediction.views,
            status=prediction.status,
            guess=prediction.top[0][0] if prediction.top else None,
            view=view.view if view else None,
            state=self._agent.state[0].tolist() if view else [],
        )
        self._last_progress = time.monotonic()
        self._send_belief(self._belief)
