"""Owns the episode: starts it, turns views into beliefs, and ends it."""

import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.hardware.driver import FaultReason
from activerec_ros.nodes.logic.controlling import Answer
from activerec_ros.nodes.runtime.messages import Belief, Fault, Start, View

Seen = tuple[View, np.ndarray]


class Recognizing:
    """Args:
        patience: seconds without a view or a move that end an episode.
        report: gets each prediction with its episode, and the view and picture that led to it.

    Attributes:
        problem: the cause of the latest fault, until a view comes again.
    """

    def __init__(
        self,
        agent: Agent,
        patience: float,
        send_belief: Callable[[Belief], None],
        report: Callable[[str, Prediction, Seen | None], None],
    ) -> None:
        self._agent, self._send_belief, self._report = agent, send_belief, report
        self._patience = patience + agent.grid.rig.settle_seconds
        self.problem = ""
        self._belief: Belief | None = None
        self._last_progress, self._began = 0.0, 0
        self._recent_episodes: deque[str] = deque(maxlen=100)

    @property
    def running(self) -> Belief | None:
        """The latest belief, while an episode is under way."""
        return self._belief if self._belief and self._belief.status == "looking" else None

    def recognize(self) -> Answer:
        if self.running:
            return False, f"busy with episode {self.running.episode}"
        self._begin(episode := uuid.uuid4().hex[:12])
        return True, episode

    def on_start(self, start: Start) -> None:
        if self._belief and start.episode == self._belief.episode:
            if not self.running:  # whoever asks again has missed the result
                self._send_belief(self._belief)
        elif start.episode not in self._recent_episodes:
            self.fail("the object was taken away", "stopped")
            self._begin(start.episode)

    def on_fault(self, fault: Fault) -> None:
        if self.running and fault.episode == self.running.episode:
            self.fail(fault.cause, fault.reason)

    def on_view(self, view: View, decode: Callable[[], np.ndarray]) -> None:
        belief = self.running
        if not belief or (view.episode, view.step) != (belief.episode, belief.step):
            return
        try:
            picture = decode()
            prediction = self._agent.update(picture, view.view)
        except InputError as error:
            self.fail(str(error), "bad_image")
        else:
            self.problem = ""
            self._announce(belief.episode, prediction, (view, picture))

    def watch(self, moving: bool) -> None:
        """The controller keeps time on its own moves."""
        if not self.running:
            return
        if moving and self.running.step:
            self._last_progress = time.monotonic()
        if time.monotonic() - self._last_progress > self._patience:
            self.fail("no view came: is every node running, and the camera publishing?", "timeout")
        elif self.running.step == 0:
            self._send_belief(self.running)

    def fail(self, cause: str, reason: FaultReason) -> None:
        if self.running:
            self.problem = cause
            prediction = replace(self._agent.prediction, status="fault", reason=reason)
            self._announce(self.running.episode, prediction)

    def _begin(self, episode: str) -> None:
        self._recent_episodes.append(episode)
        self._began = time.time_ns()
        self._agent.reset()
        self._announce(episode, self._agent.prediction)

    def _announce(self, episode: str, prediction: Prediction, seen: Seen | None = None) -> None:
        self._belief = Belief(
            episode=episode,
            step=prediction.views,
            began=self._began,
            status=prediction.status,
            reason=prediction.reason,
            guess=prediction.top[0][0] if prediction.top else None,
            view=seen[0].view if seen else None,
            state=self._agent.state[0].tolist() if seen else [],
        )
        self._last_progress = time.monotonic()
        self._send_belief(self._belief)  # first, since the next move waits for it
        self._report(episode, prediction, seen)
