"""Asks a running rig from any Python program."""

import atexit
import os
import threading
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING

from activerec_ros.nodes.bringup.distribution import require_distribution
from activerec_ros.nodes.bringup.graph import check_namespace
from activerec_ros.nodes.bringup.network import network_environment

if TYPE_CHECKING:
    from activerec_ros.station.messages import Progress, Result


class Client:
    """It has a ROS context and a thread of its own, so the program needs no ROS code. Any thread
    may call it.

    Args:
        namespace, network: as the rig's settings. `network` sets this process's ROS variables.
        timeout: seconds for which each call looks for the rig.
    """

    def __init__(self, namespace: str = "", network: str = "local", timeout: float = 10) -> None:
        require_distribution()
        check_namespace(namespace)
        os.environ.update(network_environment(network))
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        from activerec_ros.nodes.runtime.startup import start_ros

        self._context, self._closing = rclpy.Context(), False
        start_ros([], self._context)
        self._node = rclpy.create_node(
            f"activerec_client_{uuid.uuid4().hex[:8]}",
            namespace=f"/{namespace.strip('/')}",
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        # Imported only now, since DDS looks for the rig meanwhile.
        from activerec_ros.nodes.clients.caller import Caller

        self._caller = Caller(self._node, timeout)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def identify(
        self,
        expect: str | None = None,
        serial: str | None = None,
        quick: bool = False,
        feedback: Callable[["Progress"], None] = lambda progress: None,
    ) -> "Result":
        """Runs one episode. Ctrl-C, or an exception from `feedback`, cancels it.

        Raises:
            Refused: no episode was run, or the rig was lost; its `reason` says which.
        """
        from activerec_ros.station.messages import request_of

        return self._caller.identify(request_of(expect, serial, quick), feedback)

    def stop(self) -> None:
        """Halts the rig, whoever set it moving."""
        self._caller.stop()

    def home(self) -> str:
        """Returns what the rig is doing, or what a person has to do first."""
        return self._caller.press("home")

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            atexit.unregister(self.close)
            self._executor.create_task(lambda: None)  # `wake` alone does not end a `spin_once`
            self._thread.join()
            self._node.destroy_node()
            self._context.shutdown()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once()
