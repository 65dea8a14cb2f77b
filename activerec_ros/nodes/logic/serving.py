"""Takes up the calls that every interface makes, one episode or one change at a time."""

import base64
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from activerec_ros.core.agent import Agent
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.data.circuit import Circuit
from activerec_ros.nodes.logic.recognizing import Recognizing
from activerec_ros.station import teaching
from activerec_ros.station.dialogue import Dialogue, Script
from activerec_ros.station.messages import Label, Progress, Refused, Request
from activerec_ros.station.records import Records
from activerec_ros.station.versions import Versions

Episode = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
_TICKET_NANOSECONDS = 3 * 10**9
_SIMULATED = "a simulator is taught with `activerec dataset` and `activerec train`"


def new_episode() -> str:
    return uuid.uuid4().hex[:12]


class Serving:
    """Its methods are the calls. They raise `Refused`.

    A call that moves the rig may bring a `ticket`. It then counts as made at that time: a stop
    since then ends it, and it is refused if it was held up so long that its caller may have left.

    Args:
        source: a real rig's versions, or a simulator's one bundle.
        new_agent: takes a bundle, and whether the call asked to be quick.
    """

    def __init__(
        self,
        logic: Recognizing,
        records: Records,
        source: Versions | Bundle,
        new_agent: Callable[[Bundle, bool], Agent],
        new_circuit: Callable[[], Circuit],
        wake: Callable[[], None],
    ) -> None:
        self._logic, self._records, self._source = logic, records, source
        self._new_agent, self._new_circuit = new_agent, new_circuit
        self.dialogue = Dialogue(self._photograph, wake)
        self.cannot_teach = source.obstacle() if isinstance(source, Versions) else _SIMULATED
        self._simulators_own: str | None = None
        self._answered = 0

    @property
    def bundle(self) -> Bundle | None:
        return self._source.bundle if isinstance(self._source, Versions) else self._source

    @property
    def last_change(self) -> str | None:
        return self._source.last_change if isinstance(self._source, Versions) else None

    def ticket(self) -> int:
        return time.time_ns()

    def identify(
        self, request: Request, episode: Episode | None = None, ticket: int | None = None
    ) -> str:
        """A caller that names the episode can cancel it before it has the reply."""
        running = self._logic.running
        if isinstance(self._source, Bundle) and (
            not self._simulators_own or (running and running.episode == self._simulators_own)
        ):
            raise Refused("starting", "busy with the simulator's own episode")
        self._require_idle()
        if episode and self._records.get(episode):
            raise Refused("invalid", f"there has been an episode {episode} already")
        self._begin(episode := episode or new_episode(), request, _time_of(ticket))
        return episode

    def begin_for_simulator(self, episode: str) -> None:
        self._simulators_own = episode
        self._begin(episode, Request(), time.time_ns())

    def progress(self, episode: str) -> Progress:
        if record := self._records.get(episode):
            return Progress(episode=episode, views=record.views, record=record)
        if (running := self.running()) and running.episode == episode:
            return running
        raise Refused("no_rig", "the rig was restarted before it had an answer")

    def running(self) -> Progress | None:
        belief, agent = self._logic.running, self._logic.agent
        if not (belief and agent):
            return None
        confidence = agent.prediction.confidence
        return Progress(
            episode=belief.episode, views=belief.step, guess=belief.guess, confidence=confidence
        )

    def cancel(self, episode: str) -> None:
        """Ends no other episode."""
        if self._logic.running and self._logic.running.episode == episode:
            self._logic.fail("cancelled by its caller", "stopped")

    def picture(self, episode: str) -> str:
        """A JPEG, in base 64."""
        if episode not in self._records.pictures:
            raise Refused("invalid", "only recent episodes have a picture")
        return base64.b64encode(self._records.pictures[episode]).decode()

    def teach(self, label: Label) -> None:
        self._change(teaching.teach_part, label)

    def correct(self, episode: str, label: Label) -> None:
        record = self._records.get(episode)
        if record is None:
            raise Refused("invalid", "only a recent episode can be corrected")
        if not isinstance(self._source, Versions):
            raise Refused("invalid", _SIMULATED)
        self._require_idle()
        folder = self._records.folder_of(episode) if record.views else None
        note = partial(self._records.correct, record, label)
        self.dialogue.start(teaching.correct(self._source, folder, label, note))

    def retire(self, label: Label) -> None:
        self._taught(label)
        self._change(teaching.retire, label)

    def undo(self) -> None:
        if not self.last_change:
            raise Refused("invalid", "there is no change to undo")
        self._change(teaching.undo)

    def answer(self, question: str, yes: bool, ticket: int | None = None) -> None:
        self._answered = _time_of(ticket)
        self.dialogue.answer(question, yes)

    def _begin(self, episode: str, request: Request, began: int) -> None:
        bundle = self._taught(request.expect)
        try:
            agent = self._new_agent(bundle, request.quick)
            agent.reset(request.expect)
        except InputError as error:
            raise Refused("invalid", str(error)) from None
        self._records.begin(episode, request, agent)
        self._logic.begin(episode, agent, began)

    def _taught(self, label: str | None) -> Bundle:
        if self.bundle is None:
            raise Refused("not_taught", "nothing is taught yet: teach a part first")
        if label and label not in self.bundle.manifest.classes:
            raise Refused("not_taught", f"no part named {label} is taught")
        return self.bundle

    def _change(self, script: Callable[..., Script], *arguments: str) -> None:
        self._require_idle()
        if self.cannot_teach:
            raise Refused("invalid", self.cannot_teach)
        self.dialogue.start(script(self._source, *arguments))

    def _require_idle(self) -> None:
        if self.dialogue.state.open:
            raise Refused("busy", "busy with teaching")
        if self._logic.running:
            raise Refused("busy", f"busy with episode {self._logic.running.episode}")

    def _photograph(self, outcome: Future[Any]) -> None:
        self._logic.photograph(new_episode(), self._new_circuit(), outcome, self._answered)


def _time_of(ticket: int | None) -> int:
    now = time.time_ns()
    if ticket is not None and not 0 <= now - ticket < _TICKET_NANOSECONDS:
        raise Refused("no_rig", "the request reached the rig too late: ask again")
    return ticket or now
