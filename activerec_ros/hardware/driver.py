"""The interface behind which all motors sit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion

FaultReason = Literal[
    "stopped",
    "motion",
    "camera_silent",
    "camera_frozen",
    "camera_late",
    "bad_image",
    "node_lost",
    "timeout",
]


class RigFault(InputError):
    """The hardware failed or refused. The message names the cause and the fix."""

    def __init__(self, message: str, reason: FaultReason = "motion") -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Reading:
    positions: np.ndarray | None
    """Radians, in the order of the rig's joints. None while unknown, as before homing."""
    moving: bool = False
    """True from the call of `move` or `home` until the joints have really stopped."""


class Driver(ABC):
    """`MotionController` handles limits, speeds and settling. Connecting must move nothing, and no
    method but the constructor may block. Any of them may raise `RigFault`.

    Attributes:
        instruction: what a person has to do before `confirm` is called; mostly empty.
        halt_seconds: a halt that takes longer has failed.
    """

    instruction = ""
    halt_seconds = 2.5

    def __init__(self, grid: ViewGrid, settings: Motion) -> None:
        self.grid, self.settings = grid, settings

    @abstractmethod
    def read(self) -> Reading:
        """Called many times a second."""

    @abstractmethod
    def move(self, positions: np.ndarray, seconds: float) -> float:
        """Starts one straight move that takes at least `seconds`; returns how long it should."""

    @abstractmethod
    def halt(self) -> None:
        """Stops soon, forgets the move, and keeps the motors holding. Raises if it cannot."""

    def home(self) -> None:  # noqa: B027
        """Makes an unknown position known, if need be through an `instruction`."""

    def confirm(self) -> None:  # noqa: B027
        """A person has followed the instruction."""

    def advice(self) -> list[str]:
        """What `activerec doctor` should warn of."""
        return []

    def close(self) -> None:  # noqa: B027
        """Called after `halt`."""
