"""The nodes, and their settings. Like `graph`, this uses only the standard library."""

from dataclasses import dataclass
from typing import Any

from activerec_ros.core.errors import InputError

RIG_NODES = ("camera", "recognizer", "policy", "controller")
NODES = ("sim", *RIG_NODES)
ONLOOKERS = ("monitor", "operator")
ALL_NODES = (*NODES, *ONLOOKERS)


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
UP = Setting(
    "up", "auto", "the meshes' up axis", ("sim", "monitor"), choices=("auto", "y", "z"), only="sim"
)
SIMULATION = Setting("simulated", False, "part of a simulation; set by whatever starts the graph")
SETTINGS = (
    Setting(
        "bundle",
        "",
        "folder of a trained bundle; the simulator has a demo one, and `paper`",
        (*NODES, "monitor"),
    ),
    Setting("rig", "", "the rig file", (*RIG_NODES, "monitor"), only="rig"),
    Setting(
        "store",
        "",
        "the view store that teaching adds to; by default `store`, beside the rig file",
        (*RIG_NODES, "monitor"),
        only="rig",
    ),
    Setting(
        "objects",
        "",
        "a folder of meshes per class, or a view store; else the demo parts",
        ("sim", "monitor"),
        only="sim",
    ),
    UP,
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
    Setting("monitor", False, "start the live view, and print its address", ("operator",)),
    Setting("operator", False, "serve the operator's page and HTTP, and print their address"),
    Setting(
        "listen",
        "",
        "HOST or HOST:PORT of the operator's page, in place of 127.0.0.1",
        ("operator",),
    ),
    Setting(
        "port",
        0,
        "of the live view, or else of the operator's page; 0 takes a free one",
        ONLOOKERS,
        limits=(0, 65535),
    ),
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
        "quick",
        False,
        "answer at the first proof, without seeing every side of a part",
        ("recognizer",),
    ),
    Setting(
        "teach_seconds",
        0,
        "for photographing a placement; 0 allows as many as `activerec capture` does",
        ("recognizer",),
        limits=(0, 3600),
        only="rig",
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
        "lan lets other machines see and command the rig; custom keeps your own ROS settings",
        choices=("local", "lan", "custom"),
    ),
)


def settings_of(kind: str) -> list[Setting]:
    return [s for s in SETTINGS if ("sim" if s.nodes == ("sim",) else s.only or kind) == kind]
