"""A rig as its drivers would present it: commands in, encoder readings and frames out."""

from collections.abc import Sequence

import numpy as np

from activerec_ros.core.bundle import BundleManifest
from activerec_ros.core.faults import FaultRates, Positions, make_moves, occlude
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.sim.meshes import Mesh
from activerec_ros.sim.renderer import Renderer
from activerec_ros.sim.world import World


class Simulation:
    """One rig, and the object on it.

    Attributes:
        rates: may be replaced at any time.
        faults: failed moves and occlusions since the object was placed.
    """

    def __init__(self, bundle: BundleManifest, window: bool = False) -> None:
        self.rates = FaultRates()
        self.faults = 0
        self._bundle, self._grid = bundle, ViewGrid(bundle.rig)
        self._world = World(window)
        self._renderer: Renderer | None = None

    def place(self, mesh: Mesh, rng: np.random.Generator) -> None:
        """A new object at a random yaw, and the rig at a random view. `rng` also draws faults."""
        if self._renderer:
            self._renderer.close()
        self._renderer = Renderer(
            mesh, self._bundle.rig.camera, self._bundle.size, self._bundle.radius
        )
        self._rng, self._placement = rng, Placement.random(rng)
        start = rng.integers(self._grid.views, size=1)
        self._at = Positions(start, start)
        self._world.reset(self._grid.angles[start[0]])
        self._world.show(mesh, self._bundle.radius, self._placement)
        self._readings = self._goal_readings = self._world.positions
        self._seconds_left = 0.0
        self.faults = 0
        self._draw_occlusion()

    @property
    def moving(self) -> bool:
        return self._seconds_left > 0 or self._world.moving

    def encoders(self) -> np.ndarray:
        """One reading for each of the rig's joints. They miss what went wrong unreported."""
        return self._readings[: len(self._bundle.rig.moving_joints)]

    def command(self, positions: Sequence[float], seconds: float) -> None:
        """Drives to the view nearest to these joint positions, unless the motors fail."""
        grid, reported = self._grid, int(self._at.reported[0])
        target = grid.nearest_view(np.array(positions))
        move = grid.move_between(reported, target)
        if move is None:  # homing may be longer than any move of an episode
            self._at = Positions(np.array([target]), np.array([target]))
        else:
            self._at, failed = make_moves(grid, self._at, np.array([move]), self.rates, self._rng)
            self.faults += int(failed[0])
        actual = self._world.positions
        self._world.drive_to(actual + grid.joint_change(actual, self._at.true[0]), seconds)
        self._goal_readings = self._readings + grid.joint_change(
            self._readings, self._at.reported[0]
        )
        self._seconds_left = max(seconds, 1e-6)
        self._draw_occlusion()

    def halt(self) -> None:
        self._world.reset(self._world.positions)
        self._goal_readings, self._seconds_left = self._readings, 0.0
        true, reported = (
            self._grid.nearest_view(p) for p in (self._world.positions, self._readings)
        )
        self._at = Positions(np.array([true]), np.array([reported]))

    def advance(self, seconds: float) -> None:
        if not self.moving:
            return
        self._world.advance(seconds)
        share = min(seconds / self._seconds_left, 1) if self._seconds_left > 0 else 1
        self._readings = self._readings + share * (self._goal_readings - self._readings)
        self._seconds_left -= seconds
        self._frame: np.ndarray | None = None

    def frame(self) -> np.ndarray:
        assert self._renderer, "place an object first"
        if self._frame is None:
            self._frame = self._renderer.frame(self._placement, self._world.camera_axes())
            if self._occluder is not None:
                self._frame = occlude(self._frame[None], np.random.default_rng(self._occluder))[0]
        return self._frame

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._world.close()

    def _draw_occlusion(self) -> None:
        covered = self._rng.random() < self.rates.occlusion
        self._occluder = int(self._rng.integers(1 << 32)) if covered else None
        self.faults += covered
        self._frame = None
