"""The rig description: viewpoints, moves, joints and camera. Angles are in degrees."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from activerec_ros.core.documents import Document, read_yaml, validate
from activerec_ros.core.resources import find_config

Elevation = Annotated[float, Field(ge=-90, le=270)]


class Views(Document):
    azimuths: int = Field(ge=1, le=72)
    """Evenly spaced stops of a full turn."""
    elevations: tuple[Elevation, ...] = Field(min_length=1, max_length=24)
    """Above the horizon. Past 90 the camera has gone over the top and is upside down."""

    @model_validator(mode="after")
    def _elevations_rise(self) -> "Views":
        if any(low >= high for low, high in pairwise(self.elevations)):
            raise ValueError("list the elevations from lowest to highest, each once")
        return self


class MoveWindow(Document):
    """The most stops that one move covers, either way."""

    azimuth: int = Field(2, ge=0, le=36)
    elevation: int = Field(2, ge=0, le=23)


class Joint(Document):
    name: str = Field(min_length=1)
    speed: float = Field(gt=0, le=720)
    """Degrees per second."""


class Joints(Document):
    azimuth: Joint
    elevation: Joint | None = None


class Camera(Document):
    field_of_view: float = Field(30, ge=5, le=120)


class Rig(Document):
    views: Views
    moves: MoveWindow = MoveWindow()
    joints: Joints
    settle_seconds: float = Field(0.3, ge=0, le=10)
    camera: Camera = Camera()

    @model_validator(mode="after")
    def _joints_reach_views(self) -> "Rig":
        tilt = self.joints.elevation
        if tilt is None and len(self.views.elevations) > 1:
            raise ValueError("several elevations need a joint: add joints.elevation")
        if tilt is not None and tilt.name == self.joints.azimuth.name:
            raise ValueError("the two joints need different names")
        return self

    @property
    def moving_joints(self) -> list[Joint]:
        """Azimuth first, then elevation if the camera tilts."""
        return [joint for joint in (self.joints.azimuth, self.joints.elevation) if joint]

    @classmethod
    def load(cls, name_or_file: str | Path) -> "Rig":
        path = find_config("rig", name_or_file)
        return validate(cls, read_yaml(path), path)
