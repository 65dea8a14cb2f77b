"""Serves the station's calls to other processes."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError, validate_call
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from activerec_ros.nodes.logic.serving import Serving
from activerec_ros.nodes.runtime.calls import SERVICE, Call, read_request, response_for
from activerec_ros.station.messages import Progress, Refused, State

_CALLS = "ticket identify cancel picture teach correct retire undo answer"


class CallService:
    """Args:
    changed: is called after a call that may have changed something.
    """

    def __init__(
        self, node: Node, serving: Serving, state: Callable[[], State], changed: Callable[[], None]
    ) -> None:
        self._node, self._serving, self._changed = node, serving, changed
        self._calls: dict[str, Callable[..., Any]] = {"state": state}
        self._calls |= {name: validate_call(getattr(serving, name)) for name in _CALLS.split()}
        self._waiting: list[Future] = []
        node.create_service(Call, SERVICE, self._on_call, callback_group=ReentrantCallbackGroup())

    async def progress(self, episode: str, views: int) -> Progress:
        """Unless there is news for a caller that knows of so many views, waits for `release`."""
        progress = self._serving.progress(episode)
        if progress.record or progress.views != views:
            return progress
        self._waiting.append(news := Future(executor=self._node.executor))
        await news
        return self._serving.progress(episode)

    def release(self) -> None:
        """Call it on news, and often enough to show that the rig is alive."""
        while self._waiting:
            self._waiting.pop().set_result(None)

    async def _on_call(self, request: Call.Request, _: Call.Response) -> Call.Response:
        try:
            name, arguments = read_request(request)
            if name == "progress":
                return response_for(await self.progress(**arguments))
            value = self._calls[name](**arguments)
        except Refused as refusal:
            return response_for(refusal)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            return response_for(Refused("invalid", problem))
        except (KeyError, TypeError, ValueError) as error:
            return response_for(Refused("invalid", f"no such call: {error}"))
        self._changed()
        return response_for(value)
