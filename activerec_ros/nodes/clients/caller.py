"""Makes the station's calls and waits for them, while another thread spins the node."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.client import Client
from rclpy.node import Node
from std_srvs.srv import Trigger

from activerec_ros.nodes.runtime.calls import SERVICE, Call, read_response, request_for
from activerec_ros.station.messages import Progress, Refused, Request, Result, result_of

_REPLY_SECONDS = 5.0
_VIEW_SECONDS = 15.0
"""A rig that is judging a view replies only after it, which a slow computer may take long over."""
_SIMULATOR_SECONDS = 30.0


def wait_for_reply(client: Client, request: Any, seconds: float = _REPLY_SECONDS) -> Any:
    answered, future = threading.Event(), client.call_async(request)
    future.add_done_callback(lambda _: answered.set())
    if not answered.wait(seconds):
        client.remove_pending_request(future)
        raise Refused("no_rig", f"the rig does not answer on {client.srv_name}")
    return future.result()


def wait_for_service(client: Client, seconds: float) -> None:
    """rclpy's own wait sleeps a quarter of a second at a time."""
    deadline = time.monotonic() + seconds
    while not client.service_is_ready():
        if time.monotonic() > deadline:
            raise Refused("no_rig", "no rig is running in this namespace")
        time.sleep(0.005)


def trigger(client: Client, discovery_seconds: float) -> str:
    wait_for_service(client, discovery_seconds)
    reply = wait_for_reply(client, Trigger.Request())
    if not reply.success:
        raise Refused("motion", reply.message)
    return str(reply.message)


class Caller:
    """Any thread may use it. Every method raises `Refused`, and none waits for ever.

    Args:
        discovery_seconds: how long to look for the rig.
    """

    def __init__(self, node: Node, discovery_seconds: float) -> None:
        self._discovery_seconds, self._stops = discovery_seconds, 0
        self._service = node.create_client(Call, SERVICE)
        self._triggers = {n: node.create_client(Trigger, n) for n in ("stop", "home", "done")}

    def call(self, name: str, **arguments: Any) -> Any:
        wait_for_service(self._service, self._discovery_seconds)
        return self._ask(_REPLY_SECONDS, name, **arguments)

    def identify(
        self, request: Request, feedback: Callable[[Progress], None] = lambda progress: None
    ) -> Result:
        episode, views = uuid.uuid4().hex[:12], -1
        try:
            self._begin(request, episode)
            while True:
                news = self._ask(_VIEW_SECONDS, "progress", episode=episode, views=views)
                progress = Progress(**news)
                if progress.record:
                    return result_of(progress.record)
                if progress.views != views:
                    feedback(progress)
                views = progress.views
        except BaseException as error:  # Ctrl-C too: a rig must not move for a caller that has left
            if not isinstance(error, Refused) or error.reason == "no_rig":
                with suppress(Refused):
                    self._ask(0.5, "cancel", episode=episode)
            raise

    def answer(self, question: str, yes: bool) -> None:
        self.call("answer", question=question, yes=yes, ticket=self._ticket())

    def stop(self) -> str:
        """Also drops this caller's requests that the rig has not yet taken up."""
        self._stops += 1
        return trigger(self._triggers["stop"], self._discovery_seconds)

    def press(self, service: str) -> str:
        """`home` or `done`."""
        self._ticket()  # a rig that hangs would move when it wakes
        return trigger(self._triggers[service], self._discovery_seconds)

    def _ask(self, seconds: float, name: str, /, **arguments: Any) -> Any:
        return read_response(wait_for_reply(self._service, request_for(name, **arguments), seconds))

    def _begin(self, request: Request, episode: str) -> None:
        deadline = time.monotonic() + _SIMULATOR_SECONDS
        while True:
            try:
                self.call("identify", request=request, episode=episode, ticket=self._ticket())
                return
            except Refused as refusal:
                if refusal.reason != "starting" or time.monotonic() > deadline:
                    raise
            time.sleep(0.05)

    def _ticket(self) -> int:
        """DDS may lose the first reply to a new client, so this harmless call is repeated."""
        stops = self._stops
        wait_for_service(self._service, self._discovery_seconds)
        try:
            ticket = self._ask(0.5, "ticket")
        except Refused:
            ticket = self._ask(_REPLY_SECONDS, "ticket")
        if stops != self._stops:
            raise Refused("stopped", "stopped before it began")
        return int(ticket)
