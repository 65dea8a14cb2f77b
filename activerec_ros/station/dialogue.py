"""Runs one script at a time. A script is a generator that asks a person, has a placement
photographed, or waits for slow work, and none of these may hold up the caller's thread."""

import time
import uuid
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from activerec_ros.core.errors import InputError
from activerec_ros.station.messages import Question, Refused, Teaching
from activerec_ros.station.reasons import sentence

_PATIENCE_SECONDS = 600
"""A question that nobody answers must not keep the line waiting for ever."""
UNCHANGED = "Nothing was changed."


class Ask(NamedTuple):
    """Gives true for yes."""

    text: str
    yes: str
    no: str = "Cancel"
    warns: bool = False


class Photograph(NamedTuple):
    """Gives `Photographs`, or raises `RigFault`. It follows a yes, since it moves the rig."""

    activity: str


class Work(NamedTuple):
    """Gives what the job returns."""

    activity: str
    job: Callable[[], Any]


Script = Generator[Ask | Photograph | Work, Any, str]
"""Returns what to tell the person."""


class Dialogue:
    """Args:
    photograph: starts the rig, and later completes the future.
    wake: has `poll` called soon, from any thread.
    """

    def __init__(self, photograph: Callable[[Future[Any]], None], wake: Callable[[], None]) -> None:
        self._photograph, self._wake, self.state = photograph, wake, Teaching()
        self._pool = ThreadPoolExecutor(1)
        self._pending: Future[Any] | None = None

    def start(self, script: Script) -> None:
        self._script = script
        self._advance(lambda: next(script))

    def answer(self, question: str, yes: bool) -> None:
        if not self.state.question or self.state.question.id != question:
            raise Refused("invalid", "that question is no longer open")
        self._advance(lambda: self._script.send(yes))

    def poll(self) -> None:
        if (pending := self._pending) and pending.done():
            self._pending = None
            if error := pending.exception():
                self._advance(lambda: self._script.throw(error))
            else:
                self._advance(lambda: self._script.send(pending.result()))
        elif self.state.question and time.monotonic() > self._asked + _PATIENCE_SECONDS:
            self._script.close()
            self.state = Teaching(outcome=f"Nobody answered. {UNCHANGED}")

    def _advance(self, resume: Callable[[], Ask | Photograph | Work]) -> None:
        try:
            step = resume()
        except StopIteration as end:
            self.state = Teaching(outcome=end.value)
            return
        except (InputError, OSError) as error:
            self.state = Teaching(outcome=f"{sentence(str(error))} {UNCHANGED}")
            return
        if isinstance(step, Ask):
            self._asked = time.monotonic()
            self.state = Teaching(question=Question(id=uuid.uuid4().hex[:8], **step._asdict()))
            return
        self.state = Teaching(activity=step.activity)
        self._pending = self._pool.submit(step.job) if isinstance(step, Work) else Future()
        self._pending.add_done_callback(lambda _: self._wake())
        if isinstance(step, Photograph):
            self._photograph(self._pending)
