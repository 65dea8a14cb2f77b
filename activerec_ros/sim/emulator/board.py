"""Runs a firmware behind a pseudo-terminal."""

import os
import pty
import select
import threading
import tty
from contextlib import suppress
from pathlib import Path

from activerec_ros.sim.emulator.firmware import Firmware

_TICK_SECONDS = 0.004


class Board:
    """Attributes:
    port: a link to the terminal, which keeps its name when the cable is plugged in again.
    lock: hold it while touching the firmware from another thread.
    powered: clear it, and the board hears and says nothing.
    """

    def __init__(self, firmware: Firmware, port: Path) -> None:
        self.firmware, self.port, self.lock = firmware, port, threading.Lock()
        self.powered = True
        self._ends: tuple[int, int] | None = None
        self._closing = threading.Event()
        self.plug_in()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def plug_in(self) -> None:
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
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
        self._thread.join()
        self.unplug()

    def _run(self) -> None:
        while not self._closing.is_set():
            with suppress(OSError):  # unplugged meanwhile
                select.select(self._ends[:1] if self._ends else [], [], [], _TICK_SECONDS)
            with self.lock:
                self.firmware.tick()
                if self._ends:
                    self._exchange(self._ends[0])
                self.firmware.said.clear()

    def _exchange(self, end: int) -> None:
        with suppress(BlockingIOError):
            heard = os.read(end, 4096)
            if self.powered:
                self.firmware.receive(heard)
        with suppress(BlockingIOError):
            if self.powered:
                os.write(end, self.firmware.said)
