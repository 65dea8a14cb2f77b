"""The ROS graph, described once for the launch files and for `activerec sim` and `rig`.

Only the standard library is used here: `ros2 launch` runs this in the system's Python.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import (
    demo_bundle,
    find_bundle,
    paper_bundle,
    paper_objects,
    robot_model,
)
from activerec_ros.nodes.bringup.distribution import require_distribution
from activerec_ros.nodes.bringup.network import network_environment
from activerec_ros.nodes.bringup.settings import NODES, ONLOOKERS, RIG_NODES, SETTINGS, SIMULATION

REFUSED = 1
"""The exit status of a node that was given bad input."""
SIMULATED_TOPICS = (
    "joint_trajectory",
    "joint_states",
    "camera/image_raw",
    "camera/camera_info",
    "loop/start",
    "loop/belief",
    "loop/move",
    "loop/arrival",
    "loop/view",
    "loop/image",
    "loop/preview",
    "loop/glance",
    "loop/fault",
    "loop/heartbeat",
)
"""Moved under `sim/`, so that a simulation can neither move a real rig nor feed it frames."""


class Graph:
    """The nodes' arguments and environment, for the settings that the user has `given`."""

    def __init__(self, given: Mapping[str, Any], kind: str = "sim") -> None:
        require_distribution()
        self._simulated = kind == "sim"
        self.nodes = NODES if self._simulated else RIG_NODES
        self._given = dict(given)
        self._values = {setting.name: setting.default for setting in SETTINGS} | self._given
        self.onlookers = tuple(name for name in ONLOOKERS if self._values[name])
        """These always get a process of their own."""
        if self._values["listen"] and not self._values["operator"]:
            raise InputError("listen is the address of the operator's page: turn operator on")
        self._environment = network_environment(self._values["network"])
        check_namespace(self._values["namespace"])
        if not self._simulated and self._values["namespace"].strip("/").split("/")[-1] == "sim":
            raise InputError("a real rig's namespace cannot be sim, where a simulator's topics are")
        for name in ("episode_log", "store"):  # these are made if need be
            if self._values[name]:
                self._given[name] = str(Path(self._values[name]).expanduser().absolute())
        if self._simulated and find_bundle(self._values["bundle"]) == paper_bundle():
            self._values["bundle"] = paper_bundle()
            self._values["objects"] = self._values["objects"] or paper_objects()
        for name in ("bundle", "rig", "objects", "params_file"):
            if self._values[name]:
                path = Path(self._values[name]).expanduser().absolute()
                if not path.exists():
                    raise InputError(f"{name}: {path} does not exist")
                self._values[name] = self._given[name] = str(path)

    def ros_arguments(self, node: str) -> list[str]:
        """What follows `--ros-args`."""
        arguments = ["-r", f"__ns:=/{self._values['namespace'].strip('/')}"]
        arguments += ["--log-level", self._values["log_level"]]
        for topic in SIMULATED_TOPICS if self._simulated and node != "rviz" else ():
            arguments += ["-r", f"{topic}:=sim/{topic}"]
        if self._values["use_sim_time"]:
            arguments += ["-p", "use_sim_time:=true"]
        if self._simulated:  # each namespace has a simulator, and so a clock, of its own
            arguments += ["-r", "/clock:=clock"]
        if self._values["params_file"]:
            arguments += ["--params-file", self._values["params_file"]]
        # In one piece: rclpy drops `-p node:name` in a namespace, and lets files beat `-p name`.
        given = {
            s.name: self._given[s.name]
            for s in SETTINGS
            if node in s.nodes and s.name in self._given
        }
        quoted = json.dumps(given | {SIMULATION.name: self._simulated}).replace("'", "''")
        return [*arguments, "-p", f"given:='{quoted}'"]

    def robot_description(self) -> str:
        manifest = Path(self._values["bundle"] or demo_bundle()) / "manifest.json"
        arm = json.loads(manifest.read_bytes())["rig"]["joints"].get("arm", [])
        return robot_model([joint["name"] for joint in arm]).urdf.read_text()

    def environment(self) -> dict[str, str]:
        return self._environment


def check_namespace(namespace: str) -> None:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", namespace, re.ASCII):
        raise InputError(
            "a namespace may hold letters, digits and _, and cannot start with a digit"
        )
