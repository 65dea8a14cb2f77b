"""What G-code controllers share: the port, the axes, and whether the position is known."""

import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

import numpy as np
import serial

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import AXIS_LETTERS, Axis, Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault

SILENCE_SECONDS = 2.0
HOMING_SECONDS = 90.0
_BOOT_SECONDS = 8.0
_KNOCK_SECONDS = 0.5
_LONGEST_LINE = 1024


class SerialDriver(Driver):
    """Commands go out one at a time, each once the last was acknowledged. After any fault the
    port is closed and the position is unknown, until `home` connects again.

    Attributes:
        units: the position of each axis, as the controller last reported it.
    """

    def __init__(self, grid: ViewGrid, settings: Motion) -> None:
        super().__init__(grid, settings)
        joints = grid.rig.joints.moving
        self.axes = [
            settings.axes.get(joint.name) or Axis(letter=letter)
            for joint, letter in zip(joints, AXIS_LETTERS, strict=False)
        ]
        if len({axis.letter for axis in self.axes}) < len(joints):
            raise InputError("hardware.motion.axes: each joint needs a letter of its own")
        self._units_per_radian = np.degrees([a.gear_ratio * (1 - 2 * a.reverse) for a in self.axes])
        self._port: serial.Serial | None = None
        self._origin: np.ndarray | None = None
        self._homing = False
        self._connect()
        if grid.continuous.all() and settings.homing == "zero" and not self._locked():
            self._zero(grid.positions[grid.home])  # any angle of a plain turntable will do

    def read(self) -> Reading:
        if self._port is None:
            return Reading(None)
        self._exchange()
        moving = self._moving()
        if self._homing and not moving:
            self._homing = False
            switches = np.radians([axis.switch_angle for axis in self.axes])
            by_hand = self.settings.homing == "zero"
            self._zero(self.grid.positions[self.grid.home] if by_hand else switches)
        if self._origin is None:
            return Reading(None, moving)
        return Reading((self.units - self._origin) / self._units_per_radian, moving)

    def move(self, positions: np.ndarray, seconds: float) -> float:
        assert self._origin is not None
        change = self._origin + positions * self._units_per_radian - self.units
        if np.abs(change / self._units_per_radian).max() < np.radians(0.25):
            return 0.0
        words = " ".join(f"{a.letter}{c:.3f}" for a, c in zip(self.axes, change, strict=True))
        feed = 60 * np.linalg.norm(change) / seconds
        return self._start_move(f"{words} F{feed:.2f}", change, seconds)

    def home(self) -> None:
        if self._origin is None:
            self.close()
            self._connect()
            self._homing = True
            self._start_homing()

    def halt(self) -> None:
        if self._port is not None and self._moving():
            self._commands.clear()
            if not self._stop() or self._homing:
                self._origin, self._homing = None, False

    def close(self) -> None:
        if self._port is not None:
            self._port.close()
        self._port, self._origin, self._homing = None, None, False

    @abstractmethod
    def _knock(self) -> None:
        """Asks for the position, in a way that is harmless if it is repeated or half heard."""

    @abstractmethod
    def _handle(self, line: str) -> None: ...

    @abstractmethod
    def _introduce(self) -> None:
        """Queues the questions that follow the first answer."""

    @abstractmethod
    def _poll(self) -> None:
        """Keeps `units` fresh."""

    @abstractmethod
    def _moving(self) -> bool: ...

    @abstractmethod
    def _start_move(self, words: str, change: np.ndarray, seconds: float) -> float: ...

    @abstractmethod
    def _start_homing(self) -> None: ...

    @abstractmethod
    def _stop(self) -> bool:
        """Returns whether the position survives."""

    def _locked(self) -> bool:
        return False

    def _connect(self) -> None:
        settings = self.settings
        try:
            self._port = serial.Serial(
                settings.port, settings.baud, timeout=0, write_timeout=1, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise RigFault(
                f"{settings.port} cannot be opened ({error}): plug it in, close other programs "
                "that use it, and join the dialout group"
            ) from None
        self.units = np.full(len(self.axes), np.nan)
        self._unread = b""
        self._commands: deque[str] = deque()
        self._awaited: str | None = None
        self._connected, self._deadline = False, np.inf
        started = time.monotonic()
        while np.isnan(self.units).any():  # opening the port restarts most boards
            if time.monotonic() - started > _BOOT_SECONDS:
                raise self._fault(
                    f"no {settings.driver} controller with these axes answers at {settings.baud} "
                    "baud: check the port, driver, baud and axes in the rig file"
                )
            self._knock()
            self._wait(lambda: False, _KNOCK_SECONDS / 5)
            self._wait(lambda: not np.isnan(self.units).any(), _KNOCK_SECONDS)
        self._wait(lambda: False, _KNOCK_SECONDS / 5)  # answers to earlier knocks
        self._connected = True
        self._introduce()
        self._wait(lambda: not self._busy, _BOOT_SECONDS)

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        end = time.monotonic() + seconds
        while not done() and time.monotonic() < end:
            time.sleep(0.005)
            self._exchange()

    @property
    def _busy(self) -> bool:
        return bool(self._commands) or self._awaited is not None

    def _exchange(self) -> None:
        assert self._port is not None
        try:
            *lines, self._unread = (self._unread + self._port.read(4096)).split(b"\n")
        except OSError:
            raise self._fault("the cable was unplugged: plug it in, then home the rig") from None
        self._unread = self._unread[-_LONGEST_LINE:]
        for line in lines:
            self._handle(line.decode("ascii", "replace").strip())
        if not self._connected:
            return
        if self._awaited is not None and time.monotonic() > self._deadline:
            raise self._fault(f"no answer to {self._awaited}: check the power, then home the rig")
        self._poll()
        self._send()

    def _send(self, *commands: str) -> None:
        self._commands.extend(commands)
        if self._commands and self._awaited is None:
            self._awaited = self._commands.popleft()
            self._expect_within(HOMING_SECONDS if self._homing else 2 * SILENCE_SECONDS)
            self._write(f"{self._awaited}\n".encode())

    def _expect_within(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _write(self, data: bytes) -> None:
        assert self._port is not None
        try:
            self._port.write(data)
        except OSError:
            raise self._fault("the cable was unplugged: plug it in, then home the rig") from None

    def _zero(self, positions: np.ndarray) -> None:
        self._origin = self.units - positions * self._units_per_radian

    def _fault(self, cause: str) -> RigFault:
        if self._port is not None and self._connected:
            self._connected = False
            self._stop()
        self.close()
        return RigFault(f"{self.settings.port}: {cause}")
