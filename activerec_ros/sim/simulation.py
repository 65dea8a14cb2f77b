"""A rig as its drivers would present it: commands in, encoder readings and frames out."""

from collections.abc import Sequence

import numpy as np

from activerec_ros.core.bundle import BundleManifest
from activerec_ros.core.faults import FaultRates, Positions, make_moves, occlude
from activerec_ros.core.grid import ViewGrid, wrap
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import uncrop
from activerec_ros.sim.meshes import Mesh
from activerec_ros.sim.renderer import Renderer
from activerec_ros.sim.world import World


class Simulation:
    """One rig, and the object on it.

    Attributes:
        rates: may be replaced at any time.
        faults: failed moves and occlusions since the object was placed.
        failed_moves: their numbers, counted from 1.
    """

    def __init__(self, bundle: BundleManifest, window: bool = False) -> None:
        self.rates = FaultRates()
        self.faults = 0
        self.failed_moves: list[int] = []
        self._bundle, self._grid = bundle, ViewGrid(bundle.rig)
        self._world, self._window = World(bundle.rig, window), window
        self._poses = self._grid.positions if self._world.model.arm else self._grid.angles
        self._renderer: Renderer | None = None

    def place(self, subject: Mesh | np.ndarray, rng: np.random.Generator) -> None:
        """A new object at a random yaw, or its stored pictures, and the rig at a random view. `rng`
        also draws faults."""
        if self._renderer:
            self._renderer.close()
        self._subject, self._renderer, bundle = subject, None, self._bundle
        self._rng, self.placement = rng, Placement.random(rng)
        start = rng.integers(self._grid.views, size=1)
        self._at = Positions(start, start)
        self._world.reset(self._poses[start[0]])
        if isinstance(subject, Mesh):
            self._renderer = Renderer(subject, bundle.rig.camera, bundle.size, bundle.radius)
            if self._window:
                self._world.show(subject, bundle.radius, self.placement)
        self._readings = self._goal_readings = self._grid.positions[start[0]]
        self._seconds_left = 0.0
        self.faults, self._moves, self.failed_moves = 0, 0, []
        self._draw_occlusion()

    @property
    def moving(self) -> bool:
        return self._seconds_left > 0 or self._world.moving

    @property
    def pose(self) -> np.ndarray:
        """Where the robot model's joints really are."""
        return self._world.positions

    def encoders(self) -> np.ndarray:
        """One reading for each of the rig's joints. They miss what went wrong unreported."""
        return self._readings

    def command(self, positions: Sequence[float], seconds: float) -> None:
        """Drives to the view nearest to these joint positions, unless the motors fail."""
        grid, reported = self._grid, int(self._at.reported[0])
        target = grid.nearest_view(np.array(positions))
        move = grid.move_between(reported, target)
        if move is None:  # homing may be longer than any move of an episode
            self._at = Positions(np.array([target]), np.array([target]))
        else:
            self._at, failed = make_moves(grid, self._at, np.array([move]), self.rates, self._rng)
            self._moves += 1
            if failed[0]:
                self.faults += 1
                self.failed_moves.append(self._moves)
        actual = self._world.positions
        self._world.drive_to(actual + self._pose_changes()[self._at.true[0]], seconds)
        self._goal_readings = self._readings + grid.joint_change(
            self._readings, self._at.reported[0]
        )
        self._seconds_left = max(seconds, 1e-6)
        self._draw_occlusion()

    def halt(self) -> None:
        self._world.reset(self._world.positions)
        self._goal_readings, self._seconds_left = self._readings, 0.0
        true = np.abs(self._pose_changes()).sum(axis=1).argmin()
        reported = self._grid.nearest_view(self._readings)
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
        if self._frame is None:
            if isinstance(self._subject, np.ndarray):
                square = self._subject[self._at.true[0]]
            else:
                assert self._renderer
                square = self._renderer.frame(self.placement, self._world.camera_axes())
            if self._occluder is not None:
                square = occlude(square[None], np.random.default_rng(self._occluder))[0]
            self._frame = uncrop(square, self._bundle.rig.camera.crop)
        return self._frame

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._world.close()

    def _pose_changes(self) -> np.ndarray:
        """(views, joints) from where the world's joints are."""
        changes = self._poses - self._world.positions
        if self._poses is self._grid.angles:
            changes[:, 0] = wrap(changes[:, 0])
        return np.asarray(changes)

    def _draw_occlusion(self) -> None:
        covered = self._rng.random() < self.rates.occlusion
        self._occluder = int(self._rng.integers(1 << 32)) if covered else None
        self.faults += covered
        self._frame = None
