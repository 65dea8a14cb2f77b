"""Owns the episode: starts it, turns views into beliefs, and ends it. Photographing a placement is
an episode too, in which a circuit chooses the views and nothing is predicted."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.data.circuit import Circuit, Photographs
from activerec_ros.hardware.driver import FaultReason, RigFault
from activerec_ros.nodes.runtime.messages import Belief, Fault, Start, View

Seen = tuple[View, np.ndarray]


class Recognizing:
    """Args:
        patience: seconds without a view or a move that end an episode.
        report: gets each prediction with its episode, and the view and picture that led to it.

    Attributes:
        agent: of the latest episode; None if that photographs a placement.
        problem: the cause of the latest fault, until a view comes again.
    """

    def __init__(
        self,
        patience: float,
        send_belief: Callable[[Belief], None],
        report: Callable[[str, Prediction, Seen | None], None],
    ) -> None:
        self._patience, self._send_belief, self._report = patience, send_belief, report
        self.agent: Agent | None = None
        self.problem = ""
        self._belief: Belief | None = None
        self._last_progress, self._began = 0.0, 0
        self._recent_episodes: deque[str] = deque(maxlen=100)

    @property
    def running(self) -> Belief | None:
        """The latest belief, while an episode is under way."""
        return self._belief if self._belief and self._belief.status == "looking" else None

    def begin(self, episode: str, agent: Agent, began: int) -> None:
        """`agent` has been reset. `began` is as in `Belief`."""
        self._recent_episodes.append(episode)
        self.agent, self._began = agent, began
        self._announce(episode, agent.prediction)

    def photograph(
        self, episode: str, circuit: Circuit, outcome: Future[Photographs], began: int
    ) -> None:
        self.agent, self._circuit, self._outcome, self._began = None, circuit, outcome, began
        self._send(episode, step=0, status="looking")

    def on_start(self, start: Start, begin: Callable[[str], None]) -> None:
        if self._belief and start.episode == self._belief.episode:
            if not self.running:  # whoever asks again has missed the result
                self._send_belief(self._belief)
        elif start.episode not in self._recent_episodes:
            self.fail("the object was taken away", "stopped")
            begin(start.episode)

    def on_fault(self, fault: Fault) -> None:
        if self.running and fault.episode == self.running.episode:
            self.fail(fault.cause, fault.reason)

    def on_view(self, view: View, decode: Callable[[], np.ndarray]) -> None:
        belief = self.running
        if not belief or (view.episode, view.step) != (belief.episode, belief.step):
            return
        self.problem = ""
        try:
            picture = decode()
            if self.agent:
                prediction = self.agent.update(picture, view.view)
                self._announce(belief.episode, prediction, (view, picture))
            else:
                self._go_round(view, picture)
        except InputError as error:
            self.fail(str(error), error.reason if isinstance(error, RigFault) else "bad_image")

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
        if not (belief := self.running):
            return
        self.problem = cause
        if self.agent:
            prediction = replace(self.agent.prediction, status="fault", reason=reason)
            self._announce(belief.episode, prediction)
        else:
            self._send(belief.episode, step=belief.step, status="fault", reason=reason)
            self._outcome.set_exception(RigFault(cause, reason))

    def _go_round(self, view: View, picture: np.ndarray) -> None:
        step = view.step + 1
        if stop := self._circuit.take(view.view, picture):
            self._send(view.episode, step=step, status="looking", target=stop.view, turn=stop.turn)
        else:
            photographs = self._circuit.photographs()
            self._send(view.episode, step=step, status="unknown")
            self._outcome.set_result(photographs)

    def _announce(self, episode: str, prediction: Prediction, seen: Seen | None = None) -> None:
        assert self.agent
        self._send(  # first, since the next move waits for it
            episode,
            step=prediction.views,
            status=prediction.status,
            reason=prediction.reason,
            guess=prediction.top[0][0] if prediction.top else None,
            view=seen[0].view if seen else None,
            state=self.agent.state[0].tolist() if seen else [],
        )
        self._report(episode, prediction, seen)

    def _send(self, episode: str, **content: Any) -> None:
        self._belief = Belief(episode=episode, began=self._began, **content)
        self._last_progress = time.monotonic()
        self._send_belief(self._belief)
