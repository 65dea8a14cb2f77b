"""Runs each node in a process of its own, as the launch file does."""

import ctypes
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.graph import Graph

_SET_PARENT_DEATH_SIGNAL = 1
_GRACE_SECONDS = 5


@contextmanager
def node_processes(graph: Graph) -> Iterator[Callable[[], None]]:
    """Yields a check that raises once a node has failed."""
    processes = {
        name: subprocess.Popen(
            [
                sys.executable,
                "-m",
                "activerec_ros",
                "node",
                name,
                "--ros-args",
                *graph.ros_arguments(name),
            ],
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C reaches only the parent, which then ends them
            preexec_fn=_end_with_parent,
        )
        for name in graph.nodes
    }

    def check() -> None:
        for name, process in processes.items():
            if process.poll():
                raise InputError(f"the {name} node ended with status {process.returncode}")

    try:
        yield check
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            try:
                process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
