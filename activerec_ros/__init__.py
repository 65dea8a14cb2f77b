"""Active recognition for ROS 2: look, choose the next view, and stop when sure."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from activerec_ros.core.agent import Agent

__all__ = ["Agent"]


def __getattr__(name: str) -> Any:
    # Launch files import this package from a Python that may have none of its dependencies.
    if name == "Agent":
        from activerec_ros.core.agent import Agent

        return Agent
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
