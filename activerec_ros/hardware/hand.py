"""Has a person turn the object, so that a webcam alone is enough."""

import math

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver, Reading


class Hand(Driver):
    def __init__(self, grid: ViewGrid, settings: Motion) -> None:
        super().__init__(grid, settings)
        if grid.rig.joints.arm:
            raise InputError("the hand driver turns an object, and cannot stand in for an arm")
        self._positions = self._target = grid.positions[grid.home]

    def read(self) -> Reading:
        return Reading(self._positions, moving=bool(self.instruction))

    def move(self, positions: np.ndarray, seconds: float) -> float:
        turn, *tilt = np.degrees(positions - self._positions).round()
        steps = []
        if turn:
            way = "clockwise" if turn > 0 else "anticlockwise"
            steps.append(f"turn the object {abs(turn):g} degrees {way}, seen from above")
        if any(tilt):
            steps.append(f"hold the camera {math.degrees(positions[1]):.0f} degrees above level")
        self._target, self.instruction = positions, " and ".join(steps).capitalize()
        return math.inf

    def halt(self) -> None:
        self._target, self.instruction = self._positions, ""

    def confirm(self) -> None:
        self._positions, self.instruction = self._target, ""
