"""The ROS graph, described once for the launch files and for `activerec sim` and `rig`.

Only the standard library is used here: `ros2 launch` runs this in the system's Python.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import demo_bundle, robot_model, share_folder

RIG_NODES = ("camera", "recognizer", "policy", "controller")
NODES = ("sim", *RIG_NODES)
ALL_NODES = (*NODES, "monitor")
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
    "loop/fault",
    "loop/heartbeat",
)
"""Moved under `sim/`, so that a simulation can neither move a real rig nor feed it frames."""


@dataclass(frozen=True)
class Setting:
    """A launch argument, a command-line option and a node parameter, all of one name."""

    name: str
    default: Any
    description: str
    nodes: tuple[str, ...] = ()
    """Those that have it as a parameter."""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    changeable: bool = False
    only: str = ""
    """`sim` or `rig`, if the other graph has no use for it."""

    def parse(self, text: str) -> Any:
        if isinstance(self.default, bool):
            return (
                Setting(self.name, "", "", choices=("true", "false")).parse(text.lower()) == "true"
            )
        if self.choices and text not in self.choices:
            raise InputError(f"{self.name} must be one of {', '.join(self.choices)}, not {text!r}")
        if self.limits is None:
            return text
        low, high = self.limits
        try:
            if low <= (value := type(self.default)(text)) <= high:
                return value
        except ValueError:
            pass
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        raise InputError(f"{self.name} must be {kind} from {low} to {high}, not {text!r}")


def _rate(name: str, default: float, description: str) -> Setting:
    return Setting(name, default, description, ("sim",), limits=(0, 1), changeable=True)


FAULT_SETTINGS = (
    _rate("motor_failure", 0.0, "share of moves that stall or slip"),
    _rate("unreported", 0.5, "share of failed moves that the encoders miss"),
    _rate("occlusion", 0.0, "share of views that are partly covered"),
)
_PAUSED = Setting(
    "paused", False, "keep the object on the table after its episode", ("sim",), changeable=True
)
LIVE_CONTROLS = (_PAUSED, FAULT_SETTINGS[0], FAULT_SETTINGS[2])
"""What the monitor's page can change."""
SEED = Setting("seed", 0, "seed of everything random", ("sim",), limits=(0, 2**31 - 1))
SETTINGS = (
    Setting("bundle", "", "folder of a trained bundle; the simulator has a demo one", ALL_NODES),
    Setting("rig", "", "the rig file", (*RIG_NODES, "monitor"), only="rig"),
    Setting(
        "objects",
        "",
        "a folder of meshes per class, or a view store; else the demo parts",
        ("sim", "monitor"),
        only="sim",
    ),
    Setting(
        "up",
        "auto",
        "the meshes' up axis",
        ("sim", "monitor"),
        choices=("auto", "y", "z"),
        only="sim",
    ),
    Setting("episodes", 0, "end after this many; 0 goes on for ever", ("sim",), limits=(0, 10**9)),
    *FAULT_SETTINGS,
    SEED,
    Setting(
        "speed",
        1.0,
        "how many times faster than a real rig",
        ("sim", "controller"),
        limits=(0.1, 1000),
        only="sim",
    ),
    Setting("gui", False, "open PyBullet's window", ("sim",)),
    _PAUSED,
    Setting("monitor", False, "start the live view, and print its address"),
    Setting("port", 0, "of the live view; 0 takes a free one", ("monitor",), limits=(0, 65535)),
    Setting("use_sim_time", False, "stamp messages by the clock topic"),
    Setting(
        "timeout",
        10.0,
        "seconds of silence that end an episode as a fault",
        ("recognizer",),
        limits=(0.5, 3600),
    ),
    Setting(
        "views",
        0,
        "the view limit; 0 keeps the bundle's",
        ("recognizer", "monitor"),
        limits=(0, 64),
    ),
    Setting(
        "episode_log",
        "",
        "folder for each episode's pictures; a real rig's default is under ~/.local/state",
        ("recognizer",),
    ),
    Setting(
        "log_megabytes", 200, "most that the episode log holds", ("recognizer",), limits=(0, 10**6)
    ),
    Setting("namespace", "", "ROS namespace of all nodes and topics"),
    Setting("params_file", "", "ROS parameter file; settings given here win over it"),
    Setting(
        "log_level", "info", "of the nodes", choices=("debug", "info", "warn", "error", "fatal")
    ),
    Setting(
        "network",
        "local",
        "lan lets other machines see and command the rig",
        choices=("local", "lan"),
    ),
)


def settings_of(kind: str) -> list[Setting]:
    return [s for s in SETTINGS if ("sim" if s.nodes == ("sim",) else s.only or kind) == kind]


class Graph:
    """The nodes' arguments and environment, for the settings that the user has `given`."""

    def __init__(self, given: Mapping[str, Any], kind: str = "sim") -> None:
        self._simulated = kind == "sim"
        self.nodes = NODES if self._simulated else RIG_NODES
        self._given = dict(given)
        self._values = {setting.name: setting.default for setting in SETTINGS} | self._given
        self.onlookers = ("monitor",) if self._values["monitor"] else ()
        """These always get a process of their own."""
        check_namespace(self._values["namespace"])
        if not self._simulated and self._values["namespace"].strip("/").split("/")[-1] == "sim":
            raise InputError("a real rig's namespace cannot be sim, where a simulator's topics are")
        if self._values["episode_log"]:
            self._given["episode_log"] = str(
                Path(self._values["episode_log"]).expanduser().absolute()
            )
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
        quoted = json.dumps(given).replace("'", "''")
        return [*arguments, "-p", f"given:='{quoted}'"]

    def robot_description(self) -> str:
        manifest = Path(self._values["bundle"] or demo_bundle()) / "manifest.json"
        arm = json.loads(manifest.read_bytes())["rig"]["joints"].get("arm", [])
        return robot_model([joint["name"] for joint in arm]).urdf.read_text()

    def environment(self) -> dict[str, str]:
        return network_environment(self._values["network"])


def check_namespace(namespace: str) -> None:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", namespace, re.ASCII):
        raise InputError(
            "a namespace may hold letters, digits and _, and cannot start with a digit"
        )


def network_environment(network: str) -> dict[str, str]:
    """What a node's process needs set before it starts ROS."""
    environment = {"ACTIVEREC_NETWORK": network, "ORT_DISABLE_TELEMETRY": "1"}
    if network == "lan":
        return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    profile = str(share_folder() / "config" / "fastdds.xml")
    if os.environ.get("ROS_DISTRO", "") < "kilted":  # later ones warn of this name
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile
    return environment | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def use_network_of_parent() -> None:
    """A node that nobody told otherwise, such as one from `ros2 run`, stays on this machine."""
    os.environ.update(network_environment(os.environ.get("ACTIVEREC_NETWORK", "local")))
