"""As much of grblHAL and of Marlin as the drivers meet. The former copies grblHAL's own simulator,
quirks included; the latter follows Marlin's documentation."""

import re
import time
from abc import ABC, abstractmethod
from collections import deque

import numpy as np

from activerec_ros.sim.emulator.steppers import Steppers

_LETTERS = "XYZ"
_HOMING_SPEED, _ACCELERATION = 120.0, 2000.0


class Firmware(ABC):
    """Attributes:
    heard: every command line so far.
    said: bytes that are still to be sent.
    """

    def __init__(self) -> None:
        self.steppers = Steppers(len(_LETTERS))
        self.heard: list[str] = []
        self.said = bytearray()
        self._line = bytearray()
        self._queue: deque[str] = deque()
        self._waiting = self._homing = False
        """For the steppers to stop, before the next `ok`."""

    def receive(self, data: bytes) -> None:
        for byte in data:
            if byte == ord("\n"):
                self._queue.append(self._line.decode("latin-1").strip().upper())
                self._line.clear()
                self.tick()
            elif not self._real_time(byte):
                self._line.append(byte)

    def tick(self) -> None:
        self.steppers.advance()
        if self._waiting and not self.steppers.moving:
            if self._homing:
                self.steppers.counted = np.zeros(len(_LETTERS))
            self._waiting = self._homing = False
            self._say("ok")
        while self._queue and not self._waiting:
            line = self._queue.popleft()
            self.heard += [line] * bool(line)
            self._execute(line)

    @property
    @abstractmethod
    def holding(self) -> bool:
        """Whether the motors keep their torque at rest."""

    @abstractmethod
    def alarm(self) -> None:
        """As when a limit switch is hit."""

    def restart(self) -> None:
        """As after a dip in the power."""
        self._abandon()
        self.steppers.counted = np.zeros(len(_LETTERS))

    @abstractmethod
    def _execute(self, line: str) -> None: ...

    def _real_time(self, byte: int) -> bool:
        return False

    def _abandon(self) -> None:
        self.steppers.stop_dead()
        self._queue.clear()
        self._waiting = self._homing = False

    def _start_homing(self) -> None:
        self._waiting = self._homing = True
        self.steppers.start(-self.steppers.actual, _HOMING_SPEED, _ACCELERATION)

    def _say(self, *lines: str) -> None:
        self.said += "".join(f"{line}\r\n" for line in lines).encode()


def _words(line: str) -> dict[str, float]:
    return {letter: float(number) for letter, number in re.findall(r"([A-Z])(-?[\d.]+)", line)}


def _change(line: str) -> np.ndarray:
    return np.array([_words(line).get(letter, 0) for letter in _LETTERS])


class GrblHal(Firmware):
    """Attributes:
    settings: by number. Rates and accelerations are those of a tuned machine.
    """

    def __init__(self) -> None:
        super().__init__()
        self.settings = {1: 25.0, 10: 511.0, 13: 0.0, 22: 0.0}
        self.settings |= {110 + axis: 60_000.0 for axis in range(len(_LETTERS))}
        self.settings |= {120 + axis: _ACCELERATION for axis in range(len(_LETTERS))}
        self._locked, self._error = False, 0

    @property
    def holding(self) -> bool:
        return self.settings[1] == 255

    def alarm(self, code: int = 1) -> None:
        self._abandon()
        self._locked = True
        self._say(f"ALARM:{code}")

    def restart(self) -> None:
        super().restart()
        self._greet()

    def _greet(self) -> None:
        self._error = 0
        self._say("", "GrblHAL 1.1f ['$' or '$HELP' for help]")
        self._say(*["[MSG:'$H'|'$X' to unlock]"] * self._locked)

    def _real_time(self, byte: int) -> bool:
        if byte == ord("?"):
            moving = "Home" if self._homing else "Jog"
            state = moving if self.steppers.moving else "Alarm" if self._locked else "Idle"
            kind = "MPos" if int(self.settings[10]) & 1 else "WPos"
            position = ",".join(f"{unit:.3f}" for unit in self.steppers.counted)
            self._say(f"<{state}|{kind}:{position}|Bf:100,1023|FS:0,0>")
        elif byte == 0x85 and not self._homing:
            self.steppers.brake()
        elif byte == 0x18:
            if self.steppers.moving:
                self.alarm(3)
            self._greet()
        return byte in b"?\x85\x18"

    def _execute(self, line: str) -> None:
        if not line or line.startswith("$"):
            self._error = self._system_command(line) if line else 0
        elif self._locked or self.steppers.moving:
            self._error = 9
        elif line.startswith("G1") and "F" not in line:
            self._error = self._error or 22
        if not self._waiting:  # an error repeats on G-code, until a blank line or a $ command
            self._say(f"error:{self._error}" if self._error else "ok")

    def _system_command(self, line: str) -> int:
        if line.startswith("$J="):
            if self._locked or "F" not in line:
                return 8 if self._locked else 22
            speed = min(_words(line)["F"], self.settings[110]) / 60
            self.steppers.start(_change(line), speed, self.settings[120])
        elif self.steppers.moving:
            return 8
        elif line == "$$":
            self._say(*(f"${number}={value:g}" for number, value in self.settings.items()))
        elif line == "$X":
            self._say(*["[MSG:Caution: Unlocked]"] * self._locked)
            self._locked = False
        elif line == "$H":
            if not self.settings[22]:
                return 5
            self._locked = False
            self._start_homing()
        elif match := re.fullmatch(r"\$(\d+)=([\d.]+)", line):
            self.settings[int(match[1])] = float(match[2])
        else:
            return 3
        return 0


class Marlin(Firmware):
    """Built without the emergency parser, as most are: nothing gets past a waiting `M400`."""

    def __init__(self) -> None:
        super().__init__()
        self._target = np.zeros(len(_LETTERS))
        self._killed = self._holding = False
        self._end_stops, self._reminded = True, 0.0

    @property
    def holding(self) -> bool:
        return self._holding

    def alarm(self) -> None:
        self._abandon()
        self._killed = True
        self._say("Error:Printer halted. kill() called!")

    def restart(self) -> None:
        super().restart()
        self._target = np.zeros(len(_LETTERS))
        self._killed, self._holding, self._end_stops = False, False, True
        self._say("start", "echo:Marlin 2.1.2")

    def tick(self) -> None:
        super().tick()
        if not self._waiting:
            self._reminded = time.monotonic()
        elif time.monotonic() - self._reminded > 2:
            self._reminded = time.monotonic()
            self._say("echo:busy: processing")

    def _execute(self, line: str) -> None:
        if self._killed or not line:
            return
        code, steppers = line.split()[0], self.steppers
        if code == "G1":
            target = self._target + _change(line)
            self._target = target.clip(0, 200) if self._end_stops else target
            steppers.start(self._target - steppers.counted, _words(line)["F"] / 60, _ACCELERATION)
        elif code == "G28":
            self._target = np.zeros(len(_LETTERS))
            self._start_homing()
        elif code == "M114":  # the commanded position, not the reached one
            words = (f"{a}:{unit:.2f}" for a, unit in zip(_LETTERS, self._target, strict=True))
            self._say(f"{' '.join(words)} E:0.00 Count X:0 Y:0 Z:0")
        elif code == "M115":
            self._say("FIRMWARE_NAME:Marlin 2.1.2 PROTOCOL_VERSION:1.0", "Cap:EMERGENCY_PARSER:0")
        elif code == "M410":
            steppers.stop_dead()
            self._target = steppers.counted
        elif code not in ("G91", "M17", "M84", "M211", "M400"):
            self._say(f'echo:Unknown command: "{line}"')
        self._waiting |= code == "M400"
        self._holding |= line == "M84 S0"
        self._end_stops &= line != "M211 S0"
        if not self._waiting:
            self._say("ok")


FIRMWARES: dict[str, type[GrblHal] | type[Marlin]] = {"grbl": GrblHal, "marlin": Marlin}
