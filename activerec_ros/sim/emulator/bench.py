"""The whole emulated rig: a board whose motors turn the table that a webcam watches."""

import tempfile
import threading
from pathlib import Path

import numpy as np
import yaml

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid, camera_axes
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import uncrop
from activerec_ros.core.rig import Rig
from activerec_ros.sim.emulator.board import Board
from activerec_ros.sim.emulator.firmware import FIRMWARES
from activerec_ros.sim.emulator.webcam import Webcam
from activerec_ros.sim.meshes import Mesh
from activerec_ros.sim.renderer import Renderer

FIRST_LINE = "# Written by `activerec emulate`, and valid while that runs.\n"
_BOOT_SECONDS = 0.05


class Bench:
    """X turns the table and Y tilts the camera, by a degree for each unit, from the home view.

    Args:
        radius: the length, in the meshes' unit, that fills the camera's crop.
        size: the frames have twice as many pixels a side.
        link, port: of the serial port and of the camera's stream; by default new ones.

    Attributes:
        bump: radians by which the camera has been knocked sideways and upwards.
    """

    def __init__(
        self,
        rig: Rig,
        driver: str,
        radius: float,
        size: int = 224,
        link: Path | None = None,
        port: int = 0,
    ) -> None:
        if rig.joints.arm:
            raise InputError("the emulator is a turntable: try an arm with `activerec sim`")
        self._rig, self._driver, self._radius, self._size = rig, driver, radius, size
        grid = ViewGrid(rig)
        self._home, self.bump = grid.angles[grid.home], (0.0, 0.0)
        self._renderer: Renderer | None = None
        self._lock = threading.Lock()
        self._shown: tuple[object, np.ndarray] | None = None
        self._firmware = FIRMWARES[driver]()
        self.webcam = Webcam(self.frame, port)
        self._folder = tempfile.TemporaryDirectory()
        link = link or Path(self._folder.name) / "ttyACM0"
        self.board = Board(self._firmware, link, _BOOT_SECONDS)

    def rig_file(self) -> str:
        hardware = {
            "camera": {"device": self.webcam.address, "latency": 0.5},
            "motion": {"driver": self._driver, "port": str(self.board.port)},
        }
        content = self._rig.model_dump(mode="json", exclude_defaults=True) | {"hardware": hardware}
        return FIRST_LINE + yaml.safe_dump(content, sort_keys=False, default_flow_style=None)

    def put_down(self, mesh: Mesh | None, placement: Placement) -> None:
        with self._lock:
            if self._renderer:
                self._renderer.close()
            self._renderer = (
                Renderer(mesh, self._rig.camera, self._size, self._radius) if mesh else None
            )
            self._placement, self._shown = placement, None

    def frame(self) -> np.ndarray:
        with self._lock:
            pose = *self._firmware.steppers.actual[:2], *self.bump
            if self._shown is None or self._shown[0] != pose:
                self._shown = pose, uncrop(self._draw(np.radians(pose[:2])), self._rig.camera.crop)
            return self._shown[1]

    def close(self) -> None:
        self.webcam.close()
        self.board.close()
        self.put_down(None, Placement())
        self._folder.cleanup()

    def _draw(self, turned: np.ndarray) -> np.ndarray:
        if self._renderer is None:
            return np.full((2 * self._size, 2 * self._size, 3), 255, np.uint8)
        square = self._renderer.frame(self._placement, camera_axes((self._home + turned)[None])[0])
        pixels = np.array(self.bump) / np.radians(self._rig.camera.field_of_view) * len(square)
        return np.roll(square, pixels.round().astype(int), axis=(1, 0))
