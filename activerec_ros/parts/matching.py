"""Finds the taught part and pose that explain an episode's views best.

Descriptors give every pose of every ring a cheap, optimistic cost. The comparator is slow, so it
runs only along paths that could still be the best one or come close to it.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from activerec_ros.parts.comparison import Comparison, merged
from activerec_ros.parts.library import Leniency, Library
from activerec_ros.parts.networks import Description
from activerec_ros.parts.settings import SETTINGS

_STRICT = Leniency()


class Sight:
    """One picture, and all that has been worked out about it. Episodes may share it."""

    def __init__(
        self, library: Library, description: Description, leniency: Leniency = _STRICT
    ) -> None:
        self._library, self.description, self._leniency = library, description, leniency
        self._comparisons: dict[int, Comparison] = {}

    @cached_property
    def similarity(self) -> np.ndarray:
        """To each taught view."""
        return self._library.descriptors @ self.description.descriptor

    def against(self, references: list[int]) -> list[Comparison]:
        """With each reference in turn, until one matches."""
        found: list[Comparison] = []
        for view in references:
            if view not in self._comparisons:
                self._comparisons[view] = self._library.compare(
                    self.description, view, self._leniency
                )
            found.append(self._comparisons[view])
            if found[-1].logit < SETTINGS.harmless:
                break
        return found


@dataclass
class Look:
    """A sight within one episode. Its arrays are (rings, L, AZIMUTHS)."""

    sight: Sight
    reported: np.ndarray
    """The pose in the rig's own frame."""
    references: np.ndarray
    """The most similar taught view near each pose."""
    costs: np.ndarray
    blocked: bool = False
    checked: dict[int, Comparison] = field(default_factory=dict)
    """By reference."""

    def block(self) -> None:
        self.blocked, self.costs[:] = True, 0


@dataclass(frozen=True)
class Match:
    part: int
    ring: int
    cost: float
    path: np.ndarray
    """(looks, 2) poses."""
    ruled_out: bool


class Matcher:
    """Args:
    rings: the only ones to consider.
    slip: the cost of a move that went wrong unreported.
    """

    def __init__(
        self, library: Library, rings: np.ndarray | None = None, slip: float = SETTINGS.slip_cost
    ) -> None:
        self._library, self._slip = library, slip
        self._rings = np.arange(len(library.rings)) if rings is None else rings
        self._parts, self._nearest = library.parts[self._rings], library.nearest[self._rings]
        self.looks: list[Look] = []

    def add(self, sight: Sight, reported: np.ndarray) -> None:
        similar = sight.similarity[self._nearest]
        best = similar.argmax(axis=-1)[..., None]
        references = np.take_along_axis(self._nearest, best, -1)[..., 0]
        # The nearest view counts too, so that one pose is cheaper than its neighbours.
        fit = 0.75 * similar.max(axis=-1) + 0.25 * similar[..., 0]
        own_best = fit.max(axis=(1, 2), keepdims=True)
        costs = _ramp(own_best - fit, SETTINGS.slack)
        # The light changes descriptors by more than look-alikes differ.
        close = self._library.close_to(self._rings[own_best.argmax()])[self._parts, None, None]
        costs += _ramp(
            fit.max() - own_best, np.where(close, SETTINGS.lookalike_slack, SETTINGS.slack)
        )
        self.looks.append(Look(sight, reported, references, costs))

    def keep_likeliest(self, count: int) -> None:
        """For looks at exact angles: leaves only the most similar ring, at its best few yaws."""
        totals = sum(np.roll(k.costs[:, k.reported[0]], -k.reported[1], axis=1) for k in self.looks)
        row = int(np.min(totals, axis=1).argmin())
        total = np.asarray(totals)[row]
        peaks = np.flatnonzero((total <= np.roll(total, 1)) & (total <= np.roll(total, -1)))
        peaks = peaks[np.argsort(total[peaks], kind="stable")[:count]]
        first = self.looks[0]
        kept = row, first.reported[0], (peaks + first.reported[1]) % len(total)
        costs, first.costs = first.costs, np.full_like(first.costs, np.inf)
        first.costs[kept] = costs[kept]

    def search(self, most: float = np.inf) -> tuple[list[Match], bool]:
        """Each part's best match, cheapest first; and whether the first is known to be the best.
        Those that are not ruled out are checked too, with about `most` comparisons in all."""
        reported, costs = [look.reported for look in self.looks], self._costs(slice(None))
        totals, paths = self._library.poses.cheapest_paths(costs, reported, self._slip)
        order = np.lexsort((totals, self._parts))
        rank = np.arange(len(order)) - np.searchsorted(self._parts[order], self._parts[order])
        totals[order[rank >= SETTINGS.rings_searched]] = np.inf
        while True:
            order = np.argsort(totals, kind="stable")
            leaders = order[np.sort(np.unique(self._parts[order], return_index=True)[1])]
            out = self._ruled_out(leaders, totals[leaders], paths[leaders])
            row = next((row for row in leaders[~out] if self._unchecked(row, paths[row])), None)
            if row is None or most <= 0:
                break
            most -= self._check(row, *self._unchecked(row, paths[row])[-1])
            costs = self._costs(slice(row, row + 1))
            (totals[row],), (paths[row],) = self._library.poses.cheapest_paths(
                costs, reported, self._slip
            )
        columns = (column[leaders] for column in (self._parts, self._rings, totals, paths))
        return list(map(Match, *columns, out)), row != leaders[0]

    def references(self, match: Match) -> list[int]:
        """The taught view that each look is compared with."""
        row = int(np.flatnonzero(self._rings == match.ring)[0])
        return [
            int(look.references[(row, *pose)])
            for look, pose in zip(self.looks, match.path, strict=True)
        ]

    def comparisons(self, match: Match) -> list[Comparison | None]:
        """For each look; None where it was blocked, or has not been compared."""
        pairs = zip(self.looks, self.references(match), strict=True)
        return [None if look.blocked else look.checked.get(view) for look, view in pairs]

    def _ruled_out(self, rows: np.ndarray, totals: np.ndarray, paths: np.ndarray) -> np.ndarray:
        """Against the first row. Views that speak for a rival count twice: when the views
        contradict each other, some are noise, and their sum alone may favour the wrong part."""
        along = zip(self.looks, paths.transpose(1, 2, 0), strict=True)
        costs = np.array([look.costs[(rows, *poses)] for look, poses in along])
        in_favour = (costs[:, :1] - costs).clip(0).sum(axis=0)
        return totals - in_favour > totals[0] + SETTINGS.margin

    def _costs(self, rows: slice) -> np.ndarray:
        return np.stack([look.costs[rows] for look in self.looks], axis=1)

    def _unchecked(self, row: int, path: np.ndarray) -> list[tuple[Look, np.ndarray]]:
        return [
            (look, pose)
            for look, pose in zip(self.looks, path, strict=True)
            if not (look.blocked or look.references[(row, *pose)] in look.checked)
        ]

    def _check(self, row: int, look: Look, pose: np.ndarray) -> int:
        """Returns the number of comparisons. The result also stands for the pose's other
        neighbours, which are less similar."""
        neighbours = np.unique(self._nearest[(row, *pose)])
        neighbours = neighbours[
            np.argsort(-look.sight.similarity[neighbours], kind="stable")
        ].tolist()
        found = look.sight.against(neighbours[:2])
        comparison = merged(found)
        new = [view for view in neighbours if view not in look.checked]
        look.checked |= dict.fromkeys(new, comparison)
        look.costs[row] += comparison.cost * np.isin(look.references[row], new)
        return len(found)


def _ramp(gap: np.ndarray, slack: np.ndarray | float) -> np.ndarray:
    """Within the slack, a small cost only orders the search."""
    return SETTINGS.gap_cost * (0.05 * gap + (gap - slack).clip(0))
