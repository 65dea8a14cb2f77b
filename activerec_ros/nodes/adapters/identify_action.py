"""The action `identify`, where `activerec_interfaces` has been built."""

from importlib.util import find_spec
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from activerec_ros.nodes.adapters.call_service import CallService
from activerec_ros.nodes.logic.serving import Serving
from activerec_ros.station.messages import Refused, Result, no_result, request_of, result_of


def serve_action(node: Node, serving: Serving, calls: CallService) -> None:
    """Every goal is accepted, since a rejection could not say why."""
    if not find_spec("activerec_interfaces"):
        return
    from activerec_interfaces.action import Identify

    episodes: dict[bytes, str] = {}

    async def identify(goal: Any) -> Result:
        if goal.is_cancel_requested:
            raise Refused("stopped", "cancelled before it began")
        asked = goal.request
        request = request_of(asked.expect or None, asked.serial or None, asked.quick)
        episode = episodes[bytes(goal.goal_id.uuid)] = serving.identify(request)
        views = -1
        while not (progress := await calls.progress(episode, views)).record:
            if progress.views != views:
                goal.publish_feedback(Identify.Feedback(**_filled(dict(progress))))
            views = progress.views
        return result_of(progress.record)

    async def execute(goal: Any) -> Any:
        try:
            result = await identify(goal)
        except Refused as refusal:
            result = no_result(refusal, goal.request.serial)
        episodes.pop(bytes(goal.goal_id.uuid), None)
        if result["status"] != "fault":
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return Identify.Result(**_filled(dict(result)))

    def cancel(goal: Any) -> CancelResponse:
        serving.cancel(episodes.get(bytes(goal.goal_id.uuid), ""))
        return CancelResponse.ACCEPT

    group = ReentrantCallbackGroup()
    ActionServer(
        node,
        Identify,
        "identify",
        execute,
        callback_group=group,
        cancel_callback=cancel,
        result_timeout=10,
    )


def _filled(content: dict[str, Any]) -> dict[str, Any]:
    """A ROS message has no null, so those fields stay empty."""
    return {key: value for key, value in content.items() if value is not None}
