"""Active recognition for ROS 2: look, choose the next view, and stop when sure."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from activerec_ros.core.agent import Agent
    from activerec_ros.nodes.clients.client import Client
    from activerec_ros.station.messages import Refused

__all__ = ["Agent", "Client", "Refused"]
_MODULES = {"Agent": "core.agent", "Client": "nodes.clients.client", "Refused": "station.messages"}


def __getattr__(name: str) -> Any:
    # Launch files import this package from a Python that may have none of its dependencies.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
