"""Runs each node in a process of its own, as the launch file does."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.bringup.graph import REFUSED, Graph

_SET_PARENT_DEATH_SIGNAL = 1
_GRACE_SECONDS = 5


@contextmanager
def node_processes(graph: Graph, names: Sequence[str]) -> Iterator[Callable[[], None]]:
    """Yields a check that starts a killed node again, and raises once one has failed."""

    def start(name: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "activerec_ros", "node", name]
        return subprocess.Popen(
            [*command, "--ros-args", *graph.ros_arguments(name)],
            stdin=subprocess.DEVNULL,
            preexec_fn=_end_with_parent,
        )

    processes = {name: start(name) for name in names}

    def check() -> None:
        for name, process in processes.items():
            if process.poll() == -signal.SIGKILL:
                processes[name] = start(name)
            elif process.returncode and name != "monitor":
                if process.returncode == REFUSED:  # it has said why
                    raise SystemExit(REFUSED)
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
    os.setpgid(0, 0)  # Ctrl-C reaches only the parent, which then ends them
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
