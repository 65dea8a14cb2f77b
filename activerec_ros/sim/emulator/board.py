"""Runs a firmware behind a pseudo-terminal."""

import fcntl
import math
import os
import pty
import select
import struct
import termios
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

from activerec_ros.sim.emulator.firmware import Firmware

_TICK_SECONDS = 0.004


class Board:
    """Args:
        boot_seconds: with it, opening the port restarts the board, as it does an Arduino Mega. The
            bootloader takes this long, and stays if it hears anything.
        threaded: if false, the caller has to call `step`.

    Attributes:
        port: a link to the terminal, which keeps its name when the cable is plugged in again.
        lock: hold it while touching the firmware from another thread.
        powered: clear it, and the board hears and says nothing.
    """

    def __init__(
        self,
        firmware: Firmware,
        port: Path,
        boot_seconds: float | None = None,
        threaded: bool = True,
    ) -> None:
        self.firmware, self.port, self.lock = firmware, port, threading.Lock()
        self.powered, self._boot_seconds = True, boot_seconds
        self._booted_at: float | None = None
        self._ends: tuple[int, int] | None = None
        self._closing = threading.Event()
        self.plug_in()
        self._thread = threading.Thread(target=self._run, daemon=True)
        if threaded:
            self._thread.start()

    def plug_in(self) -> None:
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        # A terminal has no DTR line, but in packet mode it reports the flush that follows opening.
        fcntl.ioctl(ours, termios.TIOCPKT, struct.pack("i", 1))
        if self.port.is_symlink():  # left by a board that was killed
            self.port.unlink()
        self.port.symlink_to(os.ttyname(theirs))
        self._ends = ours, theirs

    def unplug(self) -> None:
        with self.lock:
            for end in self._ends or ():
                os.close(end)
            self._ends = None
            self.port.unlink(missing_ok=True)

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self.unplug()

    def step(self) -> None:
        with self.lock:
            if self._booted_at is not None and time.monotonic() > self._booted_at:
                self._booted_at = None
                self.firmware.restart()
            self.firmware.tick()
            if self._ends:
                self._exchange(self._ends[0])
            self.firmware.said.clear()

    def _run(self) -> None:
        while not self._closing.is_set():
            with suppress(OSError):  # unplugged meanwhile
                select.select(self._ends[:1] if self._ends else [], [], [], _TICK_SECONDS)
            self.step()

    def _exchange(self, end: int) -> None:
        with suppress(BlockingIOError):
            packet = os.read(end, 4096)
            if packet[0] & termios.TIOCPKT_FLUSHREAD and self._boot_seconds is not None:
                self.firmware.steppers.stop_dead()
                self._booted_at = time.monotonic() + self._boot_seconds
                os.read(end, 4096)  # sent before the port was closed
            elif packet[1:] and self._booted_at is not None:
                self._booted_at = math.inf
            elif self.powered:
                self.firmware.receive(packet[1:])
        with suppress(BlockingIOError):
            if self.powered and self.firmware.said and self._booted_at is None:
                os.write(end, self.firmware.said)
