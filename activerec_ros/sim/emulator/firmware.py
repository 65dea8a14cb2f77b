"""As much of grblHAL, GRBL 1.1 and Marlin as the drivers meet, quirks included."""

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
                self._queue_line(self._line.decode("latin-1").strip().upper())
                self._line.clear()
                self.tick()
            elif not self._real_time(byte):
                self._line.append(byte)

    def tick(self) -> None:
        self.steppers.advance()
        if self._waiting and self._at_rest():
            if self._homing:
                self.steppers.counted = np.zeros(len(_LETTERS))
            self._waiting = self._homing = False
            self._say("ok")
        while self._queue and self._reads_lines():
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

    def _queue_line(self, line: str) -> None:
        self._queue.append(line)

    def _reads_lines(self) -> bool:
        return not self._waiting

    def _at_rest(self) -> bool:
        return not self.steppers.moving

    def _abandon(self) -> None:
        self.steppers.stop_dead()
        self._queue.clear()
        self._waiting = self._homing = False

    def _start_homing(self, speed: float = _HOMING_SPEED) -> None:
        self._waiting = self._homing = True
        self.steppers.start(-self.steppers.actual, speed, _ACCELERATION)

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

    _BANNER = "GrblHAL 1.1f ['$' or '$HELP' for help]"

    def __init__(self) -> None:
        super().__init__()
        self.settings = {1: 25.0, 10: 511.0, 13: 0.0, 22: 0.0, 25: 60 * _HOMING_SPEED}
        self.settings |= {110 + axis: 60_000.0 for axis in range(len(_LETTERS))}
        self.settings |= {120 + axis: _ACCELERATION for axis in range(len(_LETTERS))}
        self.settings |= {130 + axis: 200.0 for axis in range(len(_LETTERS))}
        self._alarm = self._error = 0
        self._held = self._critical = False
        """Only a reset ends a critical alarm."""

    @property
    def holding(self) -> bool:
        return self.settings[1] == 255

    def alarm(self, code: int = 1) -> None:
        self._abandon()
        self._alarm, self._critical = code, code in (1, 2)
        self._say(f"ALARM:{code}", *["[MSG:Reset to continue]"] * self._critical)

    def hold(self) -> None:
        """As when the feed hold button is pressed. It only cancels a jog."""
        self._held = not (self.steppers.moving or self._alarm)
        self.steppers.brake()

    def resume(self) -> None:
        self._held = False

    def restart(self) -> None:
        super().restart()
        self._alarm = 11 if self.settings[22] else 0
        self._greet()

    def _greet(self) -> None:
        self._abandon()
        self._error, self._held, self._critical = 0, False, False
        self._say("", self._BANNER, *["[MSG:'$H'|'$X' to unlock]"] * bool(self._alarm))

    def _reads_lines(self) -> bool:
        return not (self._waiting or self._held)

    @property
    def state(self) -> str:
        if self.steppers.moving:
            return "Home" if self._homing else "Jog"
        if self._alarm:
            return f"Alarm:{self._alarm}" if int(self.settings[10]) & 1024 else "Alarm"
        return "Hold:0" if self._held else "Idle"

    def _real_time(self, byte: int) -> bool:
        if byte == ord("?"):
            kind = "MPos" if int(self.settings[10]) & 1 else "WPos"
            position = ",".join(f"{unit:.3f}" for unit in self.steppers.counted.astype(np.float32))
            self._say(f"<{self.state}|{kind}:{position}|Bf:100,1023|FS:0,0>")
        elif byte == 0x85 and not self._homing:
            self.steppers.brake()
        elif byte in b"!~":
            self.hold() if byte == ord("!") else self.resume()
        elif byte == 0x18:
            if self.steppers.moving:
                self.alarm(6 if self._homing else 3)
            self._greet()
        return byte in b"?!~\x85\x18"

    def _execute(self, line: str) -> None:
        if not line or line.startswith("$"):
            self._error = self._system_command(line) if line else 0
        elif self._alarm or self.steppers.moving:
            self._error = 9
        elif line.startswith("G1") and "F" not in line:
            self._error = self._error or 22
        if not self._waiting:  # an error repeats on G-code, until a blank line or a $ command
            self._say(f"error:{self._error}" if self._error else "ok")

    def _system_command(self, line: str) -> int:
        if self._critical and line != "$$":
            return 79
        if line.startswith("$J="):
            if self._alarm or "F" not in line:
                return 8 if self._alarm else 22
            speed = min(_words(line)["F"], self.settings[110]) / 60
            self.steppers.start(_change(line), speed, self.settings[120])
        elif self.steppers.moving:
            return 8
        elif line == "$$":
            self._say(*(f"${number}={value:g}" for number, value in self.settings.items()))
        elif line == "$X":
            self._say(*["[MSG:Caution: Unlocked]"] * bool(self._alarm))
            self._alarm = 0
        elif line == "$H":
            if not self.settings[22]:
                return 5
            self._alarm = 0
            self._start_homing(self.settings[25] / 60)
        elif (match := re.fullmatch(r"\$(\d+)=([\d.]+)", line)) and int(match[1]) in self.settings:
            self.settings[int(match[1])] = float(match[2])
        else:
            return 3
        return 0


class Grbl(GrblHal):
    """The original repeats no error, and says nothing while it homes or after a critical alarm."""

    _BANNER = "Grbl 1.1h ['$' for help]"

    def _real_time(self, byte: int) -> bool:
        return (byte == ord("?") and (self._critical or self._homing)) or super()._real_time(byte)

    def _reads_lines(self) -> bool:
        return super()._reads_lines() and not self._critical

    def _execute(self, line: str) -> None:
        self._error = 0
        super()._execute(line)


class Marlin(Firmware):
    """Built without the emergency parser, as most are: it obeys `M410` on receipt, and again in
    its turn. Each time takes a second. Homing goes on in spite of it.

    Attributes:
        commands: those that it was built with.
    """

    def __init__(self) -> None:
        super().__init__()
        self._target = np.zeros(len(_LETTERS))
        self.commands = {"G1", "G28", "G91", "M17", "M84", "M114", "M211", "M400", "M410"}
        self._killed = self._holding = False
        self._end_stops, self._reminded, self._stopping_until = True, 0.0, 0.0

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
        self._stopping_until = 0.0
        self._say("start", "Marlin 2.1.2.4")

    def tick(self) -> None:
        super().tick()
        if not self._waiting:
            self._reminded = time.monotonic()
        elif time.monotonic() - self._reminded > 2:
            self._reminded = time.monotonic()
            self._say("echo:busy: processing")

    def _queue_line(self, line: str) -> None:
        if line == "M112":
            self.alarm()
        elif line == "M410" and not self._homing:
            self._quick_stop()
        super()._queue_line(line)

    def _at_rest(self) -> bool:
        return super()._at_rest() and time.monotonic() > self._stopping_until

    def _quick_stop(self) -> None:
        self.steppers.stop_dead()
        self._target = self.steppers.counted
        self._stopping_until = max(self._stopping_until, time.monotonic()) + 1

    def _execute(self, line: str) -> None:
        if self._killed or not line:
            return
        code, steppers = line.split()[0], self.steppers
        if code not in self.commands:
            self._say(f'echo:Unknown command: "{line}"', "ok")
            return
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
        elif code == "M410":
            self._quick_stop()
        self._waiting |= code in ("M400", "M410")
        self._holding |= line == "M84 S0"
        self._end_stops &= line != "M211 S0"
        if not self._waiting:
            self._say("ok")


FIRMWARES: dict[str, type[GrblHal] | type[Marlin]] = {"grbl": GrblHal, "marlin": Marlin}
