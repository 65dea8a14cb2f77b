"""The simulated rig as a bystander sees it. It has a world of its own, to keep off the loop."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from activerec_ros.core.bundle import BundleManifest
from activerec_ros.core.placement import Placement
from activerec_ros.sim.meshes import Mesh
from activerec_ros.sim.world import World

_SIDE = 320


class OutsideView:
    def __init__(self, bundle: BundleManifest, mesh_named: Callable[[str], Mesh | None]) -> None:
        self._radius, self._mesh_named = bundle.radius, mesh_named
        self._world, self._lock = World(bundle.rig), threading.Lock()
        self._last: tuple[tuple[object, ...], np.ndarray] | None = None

    def picture(self, name: str, placement: Placement, pose: Sequence[float]) -> np.ndarray:
        """An empty `pose` leaves the rig where it was."""
        with self._lock:
            shown, scene = self._last[0] if self._last else (), (name, placement, tuple(pose))
            if shown[:2] != scene[:2] and (mesh := self._mesh_named(name)):
                self._world.show(mesh, self._radius, placement)
            if not self._last or shown != scene:
                if len(pose) == len(self._world.positions):
                    self._world.reset(np.array(pose))
                self._last = scene, self._world.photograph(_SIDE)
            return self._last[1]
