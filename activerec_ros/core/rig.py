"""The rig description: viewpoints, moves, joints and camera. Angles are in degrees.

Stores and bundles keep this. How a rig is wired up is in `wiring.py`, and stays in the rig file.
"""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from activerec_ros.core.documents import Document

MOST_AZIMUTHS, MOST_ELEVATIONS, MOST_VIEWPOINTS = 72, 24, 1000
Elevation = Annotated[float, Field(ge=-90, le=270)]
Share = Annotated[float, Field(ge=0, le=1)]
Control = Literal[
    "auto_exposure", "exposure", "autofocus", "focus", "auto_wb", "wb_temperature", "gain", "zoom"
]


class Viewpoint(Document):
    azimuth: float
    elevation: Elevation
    joints: tuple[float, ...] = ()
    """An arm's positions there."""
    safe_to: tuple[NonNegativeInt, ...] | None = None
    """The viewpoints that one move may lead to, counted from 0; None for all within 60 degrees."""


class Views(Document):
    """A regular grid, or a list of points."""

    azimuths: int | None = Field(None, ge=1, le=MOST_AZIMUTHS)
    """Evenly spaced stops of a full turn."""
    elevations: tuple[Elevation, ...] = Field((), max_length=MOST_ELEVATIONS)
    """Above the horizon. Past 90 the camera has gone over the top and is upside down."""
    points: tuple[Viewpoint, ...] = Field((), max_length=MOST_VIEWPOINTS)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Views":
        if not (bool(self.azimuths) == bool(self.elevations) != bool(self.points)):
            raise ValueError("give both azimuths and elevations, or else a table")
        if any(low >= high for low, high in pairwise(self.elevations)):
            raise ValueError("list the elevations from lowest to highest, each once")
        if any(view >= len(self.points) for p in self.points for view in p.safe_to or ()):
            raise ValueError("safe_to names a viewpoint that does not exist")
        return self

    @property
    def angles(self) -> list[tuple[float, float]]:
        """The azimuth and elevation of each view; a grid goes row by row from its lowest."""
        columns = self.azimuths or 0
        grid = [(360 * a / columns, e) for e in self.elevations for a in range(columns)]
        return grid or [(point.azimuth, point.elevation) for point in self.points]


class MoveWindow(Document):
    """The most stops of a regular grid that one move covers, either way."""

    azimuth: int = Field(2, ge=0, le=36)
    elevation: int = Field(2, ge=0, le=23)


class Joint(Document):
    name: str = Field(min_length=1)
    speed: float = Field(gt=0, le=720)
    """Degrees per second."""
    limits: tuple[float, float] | None = None
    """Without them a turntable turns endlessly, and a tilt stays among its views."""

    def position_for(self, angle: float, turns: bool) -> float | None:
        """None if the limits exclude it. With `turns`, whole turns may be added."""
        low, high = self.limits or (angle, angle)
        candidates = (angle, angle - 360, angle + 360) if turns else (angle,)
        return next((c for c in candidates if low - 1e-6 <= c <= high + 1e-6), None)


class Joints(Document):
    """A turntable or pan joint, perhaps with a tilt; or an arm."""

    azimuth: Joint | None = None
    elevation: Joint | None = None
    arm: tuple[Joint, ...] = Field((), max_length=12)

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Joints":
        if bool(self.arm) == bool(self.azimuth) or (self.arm and self.elevation):
            raise ValueError("give an azimuth joint and perhaps an elevation joint, or else an arm")
        if len({joint.name for joint in self.moving}) < len(self.moving):
            raise ValueError("the joints need different names")
        if any(joint.limits is None for joint in self.arm):
            raise ValueError("each joint of an arm needs limits")
        return self

    @property
    def moving(self) -> list[Joint]:
        return [joint for joint in (self.azimuth, self.elevation, *self.arm) if joint]


class Crop(Document):
    """A square, in shares of the frame, so that it holds at any resolution."""

    x: Share = 0.5
    y: Share = 0.5
    """Its centre, from the left and from the top."""
    side: float = Field(1.0, ge=0.02, le=1)
    """Of the frame's shorter side."""


class Camera(Document):
    field_of_view: float = Field(30, ge=5, le=120)
    """Across the crop."""
    crop: Crop = Crop()
    resolution: tuple[PositiveInt, PositiveInt] | None = None
    controls: dict[Control, float] = {}
    """These two are set on a camera device."""
    distance_mm: PositiveFloat | None = None
    """From the lens to the point that it looks at. With it, meshes are drawn at their true size."""
    aim_mm: float | None = None
    """The height of that point above the table. With it, meshes stand on the table."""

    @model_validator(mode="after")
    def _aim_has_a_scale(self) -> "Camera":
        if self.aim_mm is not None and self.distance_mm is None:
            raise ValueError("aim_mm needs distance_mm")
        return self


class Rig(Document):
    views: Views
    moves: MoveWindow = MoveWindow()
    joints: Joints
    settle_seconds: float = Field(0.3, ge=0, le=10)
    camera: Camera = Camera()

    @model_validator(mode="after")
    def _joints_reach_views(self) -> "Rig":
        joints, points = self.joints, self.views.points
        if joints.arm and not (points and all(p.safe_to is not None for p in points)):
            raise ValueError("an arm needs views.table, with a safe_to column")
        if any(len(point.joints) != len(joints.arm) for point in points):
            raise ValueError("each viewpoint needs one position for each joint of the arm")
        tilts = len({elevation for _, elevation in self.views.angles}) > 1
        if tilts and not (joints.arm or joints.elevation):
            raise ValueError("several elevations need a joint: add joints.elevation")
        self.joint_positions()
        return self

    def joint_positions(self) -> list[list[float]]:
        """(views, joints)"""
        wanted = [p.joints for p in self.views.points] if self.joints.arm else self.views.angles
        positions: list[list[float]] = [[] for _ in wanted]
        for row, angles in zip(positions, wanted, strict=True):
            for joint, angle in zip(self.joints.moving, angles, strict=False):
                position = joint.position_for(angle, turns=joint is self.joints.azimuth)
                if position is None:
                    raise ValueError(
                        f"a view needs {joint.name} at {angle:g} degrees, outside its limits: "
                        "remove the view, or widen them"
                    )
                row.append(position)
        return positions

    def difference(self, other: "Rig") -> tuple[str, object, object] | None:
        """The first setting that would make the two see differently, and each one's value."""
        ours, theirs = self._what_it_sees(), other._what_it_sees()
        key = next((key for key in ours if ours[key] != theirs.get(key)), None)
        return None if key is None else (key, ours[key], theirs.get(key))

    def _what_it_sees(self) -> dict[str, object]:
        views = self.views
        seen: dict[str, object] = {"the number of listed viewpoints": len(views.points)}
        for number, point in enumerate(views.points, 1):
            seen[f"viewpoint {number}"] = point.azimuth, point.elevation
            seen[f"safe_to of viewpoint {number}"] = point.safe_to and sorted(
                view + 1 for view in point.safe_to
            )
        sections = {"camera": self.camera.model_dump()}
        if not views.points:
            sections |= {"views": views.model_dump(), "moves": self.moves.model_dump()}
        return seen | {f"{s}.{key}": v for s, part in sections.items() for key, v in part.items()}
