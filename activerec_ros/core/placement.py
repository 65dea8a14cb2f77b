"""How one object was put down."""

import numpy as np

from activerec_ros.core.documents import Document

MAX_OFFSET = 0.05
"""How far off centre an object may be, as a share of the radius of the largest one."""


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
