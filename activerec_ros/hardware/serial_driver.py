"""What G-code controllers share: the port, the axes, and whether the position is known."""

import errno
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
import serial

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import AXIS_LETTERS, Axis, Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault
from activerec_ros.hardware.replies import Reply

SILENCE_SECONDS = 2.0
MOST_TURNS = 100
"""Boards keep positions as float32, and cannot be made to forget whole turns."""
_MOST_UNITS = 1e6
"""GRBL prints a position through an int32 of thousandths."""
_HOMING_SECONDS = 90.0
_BOOTLOADER_SECONDS = 2.5
_BOOT_SECONDS = 8.0
_KNOCK_SECONDS = 0.5
_LONGEST_LINE = 1024
_UNPLUGGED = "the cable was unplugged: plug it in, then home the rig"
Steps = Iterator[None]
"""A conversation with the board, which yields wherever it would wait."""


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
        self._handshake: Steps | None = None
        self._homing = False
        self._open()
        self._finish(self._connect())
        if grid.continuous.all() and settings.homing == "zero" and not self._locked():
            self._zero(grid.positions[grid.home])  # any angle of a plain turntable will do

    def read(self) -> Reading:
        if self._port is None:
            return Reading(None, moving=bool(self.instruction))
        self._exchange()
        for _ in self._handshake or ():
            return Reading(None, moving=True)
        self._handshake, moving = None, self._moving()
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
        change = self._unwound(change)
        seconds = max(seconds, float(self.grid.travel_seconds(change / self._units_per_radian)))
        words = " ".join(f"{a.letter}{c:.3f}" for a, c in zip(self.axes, change, strict=True))
        feed = 60 * np.linalg.norm(change) / seconds
        return self._start_move(f"{words} F{feed:.2f}", change, seconds)

    def home(self) -> None:
        if self._origin is not None:
            return
        self.close()
        grid = self.grid
        if self.settings.homing == "zero" and not grid.continuous.all():
            home = zip(grid.rig.joints.moving, grid.positions[grid.home], strict=True)
            angles = [f"{joint.name} to {np.degrees(angle):.0f} degrees" for joint, angle in home]
            self.instruction = f"Set {' and '.join(np.array(angles)[~grid.continuous])} by hand"
        else:
            self._reconnect()

    def confirm(self) -> None:
        if self.instruction:
            self.instruction = ""
            self._reconnect()

    def halt(self) -> None:
        self.instruction = ""
        if self._handshake:
            self.close()
        elif self._port is None and self._cut_off:
            raise RigFault(f"{self.settings.port} cannot be reached, so its move runs to the end")
        elif self._port is not None and self._moving():
            self._commands.clear()
            if not self._stop() or self._homing:
                self._origin, self._homing = None, False

    def close(self) -> None:
        if self._port is not None:
            self._port.close()
        self._port, self._origin, self._handshake, self._homing = None, None, None, False

    @abstractmethod
    def _parse(self, line: str) -> Reply: ...

    @abstractmethod
    def _knock(self, attempt: int) -> None:
        """Asks for the position, in a way that is harmless if it is repeated or half heard."""

    @abstractmethod
    def _handle(self, reply: Reply) -> None: ...

    @abstractmethod
    def _introduce(self) -> Steps:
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

    def _search_seconds(self) -> float:
        """The longest that the board may look for its switches in silence."""
        return 0.0

    def _recover(self) -> Steps:
        """Before homing, ends any state in which the board would refuse that."""
        return iter(())

    def _unwound(self, change: np.ndarray) -> np.ndarray:
        """An endless joint that is far from the board's zero takes the way round towards it."""
        turn = 2 * np.pi * np.abs(self._units_per_radian)
        far = np.abs(self.units + change) > np.minimum(MOST_TURNS * turn, _MOST_UNITS).clip(turn)
        outwards = (change * self.units > 0) & (np.abs(change) > turn / 1440)
        return change - (self.grid.continuous & far & outwards) * np.sign(change) * turn

    def _open(self) -> None:
        settings = self.settings
        try:
            self._port = serial.Serial(
                settings.port, settings.baud, timeout=0, write_timeout=1, exclusive=True
            )
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in (errno.EAGAIN, errno.EBUSY):
                raise RigFault(
                    f"{settings.port} is in use: end `activerec rig`, `capture` or other programs "
                    "that have it open"
                ) from None
            raise RigFault(
                f"{settings.port} cannot be opened ({error}): plug it in, and join the dialout "
                "group"
            ) from None
        self.units = np.full(len(self.axes), np.nan)
        self._unread = b""
        self._commands: deque[str] = deque()
        self._awaited: str | None = None
        self._connected = self._greeted = self._cut_off = self._halted_by_reset = False
        self._deadline = np.inf

    def _reconnect(self) -> None:
        self._open()
        self._handshake = self._connect(homing=True)

    def _connect(self, homing: bool = False) -> Steps:
        # Opening the port restarts most boards. A Mega's bootloader stays if it hears anything.
        yield from self._until(lambda: self._greeted, _BOOTLOADER_SECONDS)
        yield from self._ask_position()
        if homing:
            yield from self._recover()
        self._connected = True
        yield from self._introduce()
        yield from self._until(lambda: not self._busy, _BOOT_SECONDS)
        steps = np.spacing(np.abs(self.units).astype(np.float32)) / np.abs(self._units_per_radian)
        if steps.max() > np.radians(0.1):
            raise self._fault("it has counted too far to be exact: switch it off and on")
        if homing:
            self._homing = True
            self._start_homing()

    def _ask_position(self) -> Steps:
        self.units = np.full(len(self.axes), np.nan)
        for attempt in range(round(_BOOT_SECONDS / _KNOCK_SECONDS)):
            self._knock(attempt)
            yield from self._until(lambda: not np.isnan(self.units).any(), _KNOCK_SECONDS)
            if not np.isnan(self.units).any():
                yield from self._until(lambda: False, _KNOCK_SECONDS / 3)  # answers to other knocks
                return
        raise self._fault(
            f"no {self.settings.driver} controller with these axes answers at {self.settings.baud} "
            "baud: restart it, and check the port, driver, baud and axes in the rig file"
        )

    def _until(self, done: Callable[[], bool], seconds: float) -> Steps:
        end = time.monotonic() + seconds
        while not done() and time.monotonic() < end:
            yield

    def _finish(self, steps: Steps) -> None:
        for _ in steps:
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
            raise self._fault(_UNPLUGGED, cut_off=True) from None
        self._unread = self._unread[-_LONGEST_LINE:]
        for line in lines:
            reply = self._parse(line.decode("ascii", "replace").strip())
            if reply.kind == "position":
                self.units = np.array([reply.values.get(axis.letter, np.nan) for axis in self.axes])
            elif reply.kind == "reset":
                self._greeted = True
                if self._halted_by_reset:  # the board has dropped the line that it was working on
                    self._halted_by_reset, self._awaited = False, None
                elif self._connected:
                    raise self._fault(
                        "the controller restarted and lost its position: home the rig"
                    )
            self._handle(reply)
        if not self._connected:
            return
        if self._awaited is not None and time.monotonic() > self._deadline:
            cause = f"no answer to {self._awaited}: check the power, then home the rig"
            raise self._fault(cause, cut_off=True)
        self._poll()
        self._send()

    def _send(self, *commands: str) -> None:
        self._commands.extend(commands)
        if self._commands and self._awaited is None:
            self._awaited = self._commands.popleft()
            homing = self._homing and _HOMING_SECONDS + self._search_seconds()
            self._expect_within(homing or 2 * SILENCE_SECONDS)
            self._write(f"{self._awaited}\n".encode())

    def _expect_within(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _write(self, data: bytes) -> None:
        assert self._port is not None
        try:
            self._port.write(data)
        except OSError:
            raise self._fault(_UNPLUGGED, cut_off=True) from None

    def _zero(self, positions: np.ndarray) -> None:
        self._origin = self.units - positions * self._units_per_radian

    def _fault(self, cause: str, cut_off: bool = False) -> RigFault:
        """With `cut_off`, the board may not hear the halt."""
        self._cut_off = cut_off
        if self._port is not None and self._connected:
            self._connected = False
            self._stop()
        self.close()
        return RigFault(f"{self.settings.port}: {cause}")
