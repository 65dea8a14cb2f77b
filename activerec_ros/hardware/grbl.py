"""GRBL 1.1, grblHAL and FluidNC.

Moves are jogs: only those can be cancelled without a reset, which would lose the position. No
G-code is accepted during a jog, so arrival is read from status reports, not from a dwell.
"""

import logging
import time

import numpy as np

from activerec_ros.core.wiring import AXIS_LETTERS
from activerec_ros.hardware.replies import Reply, parse_grbl
from activerec_ros.hardware.serial_driver import SILENCE_SECONDS, SerialDriver, Steps

log = logging.getLogger(__name__)
_STATUS, _CANCEL_JOG, _RESET = b"?", b"\x85", b"\x18"
_ALWAYS_HOLD = 255
_OPTIONAL = ("$$", f"$1={_ALWAYS_HOLD}")
_RUNNING = ("Jog", "Run", "Home")
_POLL_SECONDS = {True: 0.03, False: 0.2}
"""By whether it moves."""
_START_SECONDS, _ASK_AGAIN_SECONDS = 0.5, 0.25
_ERRORS = {
    "5": "homing is switched off: set $22=1, or use homing: zero",
    "8": "it is not idle",
    "9": "it is locked",
    "13": "the safety door is open",
    "15": "the move is past its soft limits: check $20 and $130",
    "22": "a move had no feed rate",
    "45": "a limit switch is pressed",
    "46": "it insists on its own homing: use homing: switches, or set $22=0",
    "50": "the emergency stop is pressed",
    "79": "a critical alarm is on: clear its cause",
}
_ALARMS = {
    "1": "a limit switch was hit",
    "2": "a move was past its soft limits",
    "3": "it was reset while moving",
    "8": "homing could not leave the switch",
    "9": "homing found no switch within 1.5 times $130; stock GRBL also needs one on Z",
    "10": "the emergency stop is pressed",
    "11": "it has to be homed",
}


class Grbl(SerialDriver):
    _state = "Idle"
    _asked = _heard = 0.0
    _ignored = 0
    _arrival: tuple[np.ndarray, float] | None = None
    """The target of the jog, and until when `Idle` elsewhere may mean that it has yet to start."""

    def advice(self) -> list[str]:
        advice, firmware = [], self._firmware
        if firmware.get("$1", _ALWAYS_HOLD) != _ALWAYS_HOLD:
            advice.append("The motors do not hold at rest; the first move will set $1=255.")
        wanted = 60 * np.degrees(self.grid.speeds) * [axis.gear_ratio for axis in self.axes]
        for axis, rate, most in zip(self.axes, wanted, self._per_axis(110), strict=True):
            if most < rate - 1:
                number = 110 + AXIS_LETTERS.index(axis.letter)
                advice.append(
                    f"{axis.letter} is slower than the rig file: set ${number}={rate:.0f}."
                )
        endless = self.grid.continuous.any()
        if endless and (firmware.get("$20") or firmware.get("$21")):
            advice.append("Soft and hard limits stop an endless table: set $20=0 and $21=0.")
        if self.settings.homing == "switches":
            advice.append("Stock GRBL homes Z first, and fails without a switch on Z.")
            turn, number = 360 * self.axes[0].gear_ratio, AXIS_LETTERS.index(self.axes[0].letter)
            if endless and self._per_axis(130)[0] < turn:
                advice.append(f"Homing may give up within a turn: set ${130 + number}={turn:g}.")
        return advice

    def _parse(self, line: str) -> Reply:
        return parse_grbl(line)

    def _knock(self, attempt: int) -> None:
        if attempt % 4 == 2:  # after a limit alarm, GRBL 1.1 hears nothing else
            self._write(_RESET)
        else:
            self._write(b"\n" + _STATUS)  # the blank line clears an error that grblHAL would repeat

    def _recover(self) -> Steps:
        """Only a reset ends a hold, a sleep or a critical alarm, and drops the lines that wait."""
        if self._state != "Idle":
            self._greeted = False
            self._write(_RESET)
            yield from self._until(lambda: self._greeted, SILENCE_SECONDS)
            yield from self._ask_position()
        if self._state not in ("Idle", "Alarm"):
            raise self._fault(f"it stays in the state {self._state}: clear that, then home the rig")

    def _introduce(self) -> Steps:
        self._firmware: dict[str, float] = {}
        self._arrival, self._asked, self._heard, self._ignored = None, 0.0, time.monotonic(), 0
        yield from self._until(lambda: self._state not in _RUNNING, SILENCE_SECONDS * 3)
        if self._state in ("Idle", "Alarm"):  # in a hold it reads no lines
            self._send("$$")

    def _handle(self, reply: Reply) -> None:
        if reply.kind == "position":
            self._state, self._heard, self._ignored = reply.text, time.monotonic(), 0
        if not self._connected:
            return
        if reply.kind == "ok" or (reply.kind == "error" and self._awaited in _OPTIONAL):
            self._awaited, self._heard, self._ignored = None, time.monotonic(), 0
            if self._homing:
                self._state = "Home"  # until a report has given the new position
        elif reply.kind == "setting":
            self._firmware |= reply.values
            if reply.values.get("$13"):
                raise self._fault("it reports inches: set $13=0")
        elif reply.kind == "error":
            cause = _ERRORS.get(reply.text, "see GRBL's list of errors")
            command, self._awaited = self._awaited, None
            raise self._fault(f"{command} gave error:{reply.text} ({cause}); home the rig")
        elif reply.kind == "alarm" and (self._origin is not None or self._homing):
            cause = _ALARMS.get(reply.text, "see GRBL's list of alarms")
            raise self._fault(f"ALARM:{reply.text} ({cause}); clear the cause, then home the rig")
        elif self._origin is not None and self._state not in ("Idle", *_RUNNING):
            raise self._fault(f"the controller is in the state {self._state}: home the rig")

    def _poll(self) -> None:
        now = time.monotonic()
        unanswered = self._asked > self._heard
        if now - self._asked > (
            _ASK_AGAIN_SECONDS if unanswered else _POLL_SECONDS[self._moving()]
        ):
            self._asked, self._ignored = now, (self._ignored + 1) * unanswered
            self._write(_STATUS)
        if self._ignored * _ASK_AGAIN_SECONDS >= SILENCE_SECONDS and not self._busy:
            cause = "the controller has gone silent: check the power, then home the rig"
            raise self._fault(cause, cut_off=True)

    def _moving(self) -> bool:
        if self._arrival:
            target, patience = self._arrival
            if self._busy:
                self._arrival = target, time.monotonic() + _START_SECONDS
            elif np.abs(self.units - target).max() < 0.15 or self._heard > patience:
                self._arrival = None
        return self._busy or self._arrival is not None or self._state in _RUNNING

    def _locked(self) -> bool:
        return self._state != "Idle"

    def _search_seconds(self) -> float:
        travel = 1.5 * np.nan_to_num(self._per_axis(130), posinf=0).sum()
        return float(60 * travel / (self._firmware.get("$25") or np.inf))

    def _start_move(self, words: str, change: np.ndarray, seconds: float) -> float:
        self._arrival = self.units + change, time.monotonic() + _START_SECONDS
        self._send(*self._hold(), f"$J=G21 G91 {words}")
        seconds = max(seconds, (60 * np.abs(change) / self._per_axis(110)).max())
        return float(seconds + (np.abs(change) / seconds / self._per_axis(120)).max())

    def _start_homing(self) -> None:
        self._send("$H" if self.settings.homing == "switches" else "$X", *self._hold())

    def _stop(self) -> bool:
        self._interrupt(by_reset=self._homing)
        if self._awaited and not self._homing:  # a jog still on the wire would escape the cancel
            self._finish(
                self._until(lambda: not (self._awaited and self._connected), SILENCE_SECONDS / 2)
            )
            # One that waits behind a hold would run when somebody resumes.
            self._interrupt(by_reset=self._awaited is not None)
        self._arrival, self._state = None, "Jog"
        return self._awaited is None

    def _interrupt(self, by_reset: bool) -> None:
        self._halted_by_reset |= by_reset
        self._write(_RESET if by_reset else _CANCEL_JOG)

    def _hold(self) -> list[str]:
        if self._firmware.get("$1", _ALWAYS_HOLD) == _ALWAYS_HOLD:  # FluidNC has no $1
            return []
        log.info("Setting $1=255 in the controller, so that the motors hold at rest.")
        self._firmware["$1"] = _ALWAYS_HOLD
        return [f"$1={_ALWAYS_HOLD}"]

    def _per_axis(self, first: int) -> np.ndarray:
        names = (f"${first + AXIS_LETTERS.index(axis.letter)}" for axis in self.axes)
        return np.array([self._firmware.get(name) or np.inf for name in names])
