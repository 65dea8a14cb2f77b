"""The `hardware` section of a rig file: where the camera and the motors are plugged in."""

import re
from typing import Any, Literal, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from activerec_ros.core.documents import Document

SERIAL_DRIVERS = ("grbl", "marlin")
DRIVERS = (*SERIAL_DRIVERS, "ros2_control", "hand")
AxisLetter = Literal["X", "Y", "Z", "A", "B", "C"]
AXIS_LETTERS: tuple[AxisLetter, ...] = get_args(AxisLetter)


class CameraSource(Document):
    device: NonNegativeInt | str | None = Field(None, union_mode="left_to_right")
    """What OpenCV opens: a number, a path or a stream's address. Without it, the topic is used."""
    topic: str = Field("camera/image_raw", pattern=r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$")
    """Compressed if it ends in `/compressed`."""
    timeout: float = Field(1.5, ge=0.2, le=60)
    """Seconds without a new picture that count as a fault."""
    latency: float | None = Field(None, ge=0, le=10)
    """The most seconds by which frames may lag, where a move does not show the real lag."""
    bits: Literal[8, 10, 12, 14, 16] | None = None
    """How many bits of a topic's 16-bit words the camera fills, from the lowest."""
    simulated: bool = False
    """Its stamps are exact, and its frames have no noise and so may repeat."""

    @property
    def is_usb(self) -> bool:
        return isinstance(self.device, int) or str(self.device).startswith("/dev/")

    @property
    def is_video(self) -> bool:
        """Compressed across frames, so that a still scene repeats exactly until a key frame."""
        return re.match(r"(rtsps?|rtmps?|rtp|srt|udp)://", str(self.device)) is not None

    @property
    def name(self) -> str:
        """Without the password that a stream's address may hold."""
        if self.device is None:
            return self.topic
        return "device " + re.sub(r"//[^/]*@", "//", str(self.device))


class Axis(Document):
    letter: AxisLetter
    gear_ratio: float = Field(1.0, ge=0.001, le=10_000)
    """The controller's units for one degree of the joint."""
    reverse: bool = False
    switch_angle: float = 0.0
    """Where the joint is after homing on its switch."""


class Motion(Document):
    driver: str
    port: str | None = None
    baud: PositiveInt = 115_200
    homing: Literal["zero", "switches"] = "zero"
    axes: dict[str, Axis] = {}
    """By the joints' names. By default they are X, Y and so on."""
    trajectory_topic: str = "joint_trajectory"
    states_topic: str = "joint_states"
    options: dict[str, Any] = {}
    """For a user's own driver."""

    @model_validator(mode="after")
    def _driver_is_complete(self) -> "Motion":
        if self.driver not in DRIVERS and ":" not in self.driver:
            raise ValueError(f"driver must be {', '.join(DRIVERS)}, or your own module:Class")
        if self.driver in SERIAL_DRIVERS and not self.port:
            raise ValueError(f"{self.driver} needs a port: `activerec doctor` lists them")
        return self


class Hardware(Document):
    camera: CameraSource = CameraSource()
    motion: Motion


SIMULATED = Hardware(
    camera=CameraSource(simulated=True, timeout=60), motion=Motion(driver="ros2_control")
)
