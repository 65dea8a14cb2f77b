"""How one object was put down."""

import numpy as np

from activerec_ros.core.documents import Document
from activerec_ros.core.rig import Camera

MAX_OFFSET = 0.05
"""How far off centre an object may be, as a share of the radius of the largest one."""
FRAMED_RADIUS = 1 + MAX_OFFSET
"""What a rendered picture has room for, on the same scale."""
AMBIENT, DIFFUSE = 0.2, 0.68
"""The shares of a rendered colour that every face gets, and that one facing the light adds."""


def framed_radius_mm(camera: Camera) -> float | None:
    """The length that fills a picture, where the camera's distance is known."""
    half_angle = np.radians(camera.field_of_view) / 2
    return camera.distance_mm and float(camera.distance_mm * np.sin(half_angle) / FRAMED_RADIUS)


class Placement(Document):
    yaw: float = 0.0
    """Radians."""
    offset: tuple[float, float] = (0.0, 0.0)
    light: tuple[float, float, float] = (0.3, 0.2, 0.6)
    """Pulls the light away from the camera's axis. Fixed to the table, so camera roll keeps it."""
    brightness: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator, aligned: bool = False) -> "Placement":
        yaw, offset_heading, light_heading = rng.uniform(0, 2 * np.pi, 3)
        offset, side_light = MAX_OFFSET * np.sqrt(rng.random()), rng.uniform(0.2, 0.5)
        return cls(
            yaw=0.0 if aligned else yaw,
            offset=(offset * np.cos(offset_heading), offset * np.sin(offset_heading)),
            light=(
                side_light * np.cos(light_heading),
                side_light * np.sin(light_heading),
                rng.uniform(0.3, 0.6),
            ),
            brightness=rng.uniform(0.85, 1.1),
        )
