"""The fault model that training, evaluation and the simulator share."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from pydantic import Field

from activerec_ros.core.documents import Document

_BACKGROUND_TOLERANCE = 12


class FaultRates(Document):
    motor_failure: float = Field(0.0, ge=0, le=1)
    """Share of moves that stall or slip, half each."""
    unreported: float = Field(0.5, ge=0, le=1)
    """Share of failed moves that the encoders miss."""
    occlusion: float = Field(0.0, ge=0, le=1)
    """Share of views that are partly covered."""


NO_FAULTS = FaultRates()
Indices = TypeVar("Indices", bound=Any)
"""Of NumPy, or of torch."""


class MoveTables(Protocol[Indices]):
    """A `ViewGrid`, or its tables on a training device."""

    next_view: Indices
    legal: Indices
    stay: int

    def motion(self, previous: Indices | None, view: Indices, /) -> Indices: ...

    def uniform(self, rng: np.random.Generator, *shape: int) -> Indices: ...

    def random_moves(self, views: Indices, rng: np.random.Generator) -> Indices: ...


@dataclass(frozen=True)
class Positions(Generic[Indices]):
    """Where the rig is in a batch of episodes. The two differ after an unreported failure."""

    true: Indices
    reported: Indices


def make_moves(
    grid: MoveTables[Indices],
    at: Positions[Indices],
    moves: Indices,
    rates: FaultRates,
    rng: np.random.Generator,
    where: Indices | bool = True,
) -> tuple[Positions[Indices], Indices]:
    """The new positions, and which moves failed. Only those marked by `where` can fail."""
    made = heard = moves
    failed = moves < 0
    if rates.motor_failure:
        failure, stall, silence = grid.uniform(rng, 3, len(moves))
        failed = (failure < rates.motor_failure) & where
        slips = grid.random_moves(at.reported, rng)
        made = _either(failed, _either(stall < 0.5, grid.stay, slips), moves)
        heard = _either(silence < rates.unreported, moves, made)
    return Positions(grid.next_view[at.true, made], grid.next_view[at.reported, heard]), failed


def _either(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return condition * chosen + ~condition * otherwise


def occlude(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of (N, H, W, 3) in which a plain rectangle covers 25 to 50% of each object's box."""
    covered = pictures.copy()
    area = rng.uniform(0.25, 0.5, len(pictures))
    height = area ** rng.random(len(pictures))
    extents = np.stack([height, area / height], axis=1)
    corners = rng.random(extents.shape) * (1 - extents)
    colours = rng.integers(0, 256, (len(pictures), 3))
    for picture, corner, extent, colour in zip(covered, corners, extents, colours, strict=True):
        low, high = _object_box(picture)
        (top, left), (bottom, right) = np.rint(
            low + (high - low) * [corner, corner + extent]
        ).astype(int)
        picture[top:bottom, left:right] = colour
    return covered


def _object_box(picture: np.ndarray) -> np.ndarray:
    """[[top, left], [bottom, right]] of what differs from the corner pixel, or of everything."""
    differs = np.abs(picture.astype(np.int16) - picture[0, 0]) > _BACKGROUND_TOLERANCE
    rows = np.flatnonzero(differs.any(axis=(1, 2)))
    columns = np.flatnonzero(differs.any(axis=0).any(axis=1))
    if not len(rows):
        return np.array([(0, 0), picture.shape[:2]])
    return np.array([(rows[0], columns[0]), (rows[-1] + 1, columns[-1] + 1)])
