"""What the views of an episode say about its best match, and which further views would help."""

from typing import Any

import cv2
import numpy as np

from activerec_ros.core.grid import wrap
from activerec_ros.parts.library import Library
from activerec_ros.parts.matching import Match, Matcher
from activerec_ros.parts.poses import STEP
from activerec_ros.parts.settings import SETTINGS
from activerec_ros.parts.sides import Sides

_CLEARING_LOOKS = 2
_PART_RADIUS = 9
"""In cells: about the farthest that a feature lies from the axis."""


class Evidence:
    """What an episode's looks say about its best match. Arrays of V are over the rig's views.

    Attributes:
        rivals: the other parts that have not been ruled out.
        differs: the part is not the best match, and so none of the taught ones.
        open_doubts: (looks,) a view differed, and its neighbours have not yet said otherwise.
        to_repeat: (looks,) a view differed so much that it may have been blocked.
        unseen: (V,) sides that no matching view has shown.
        fresh: (V,) views from which the part has not been seen.
    """

    def __init__(
        self, library: Library, sides: Sides, matcher: Matcher, matches: list[Match]
    ) -> None:
        self._library, self._sides, self._matcher, self._matches = library, sides, matcher, matches
        best = self._best = matches[0]
        twins = inseparable_from(library, best.ring)
        self.rivals = [
            match
            for match in matches[1:]
            if not match.ruled_out or library.labels[match.part] in twins
        ]
        found = matcher.comparisons(best)
        logits = np.array([comparison.logit if comparison else np.nan for comparison in found])
        compared, doubted = ~np.isnan(logits), logits > SETTINGS.doubt
        # Where each look really was, if the rig is now where it says.
        poses, self._here = library.poses, matcher.looks[-1].reported
        origin = self._here - best.path[-1]
        levels = (best.path[:, 0] + origin[0]).clip(0, poses.shape[0] - 1)
        angles = np.stack([STEP * (best.path[:, 1] + origin[1]), poses.elevations[levels]], axis=1)
        self._to_views, apart = sides.angles_to(angles), sides.angles_to(angles, angles)
        beside = (apart <= sides.second_look) & (apart > 1.5 * STEP) & compared
        confirmed = any(
            _at_one_place(found[one], found[other], angles[one], angles[other])
            for one, other in np.argwhere(beside & doubted[:, None])
        )
        self.to_repeat = logits > SETTINGS.certain
        repeated = ((apart < STEP) & doubted).sum(axis=1) > 1
        self.differs = confirmed or bool((self.to_repeat & repeated).any())
        self.open_doubts = self.to_repeat | (doubted & (beside.sum(axis=1) < _CLEARING_LOOKS))
        self._matched = compared & ~self.open_doubts
        self.unseen: Any = ~sides.shown_from(angles[self._matched]).any(axis=0)
        self.fresh: Any = ~(self._to_views[compared] < STEP).any(axis=0)

    def belief(self) -> np.ndarray:
        """Over the parts. What is missing from a sum of 1 goes to "none of them"."""
        costs = np.full(len(self._library.labels), np.inf)
        costs[[match.part for match in self._matches]] = [match.cost for match in self._matches]
        weights = np.exp(costs.min() - costs)
        doubt = self.differs or self.open_doubts.any() or not self._matched.any()
        return weights / weights.sum() * (0.5 if doubt else 1)

    def second_looks(self) -> np.ndarray:
        """(V,) the nearer to an open doubt, the better."""
        nearest = self._to_views[self.open_doubts].min(axis=0, initial=np.pi)
        if self.to_repeat.any():
            return 4.0 * (np.arange(len(nearest)) == self._to_views[self.to_repeat][0].argmin())
        return self.fresh * (nearest <= self._sides.second_look) * (2 - nearest / np.pi)

    def telling_gains(self, expect: int | None = None) -> np.ndarray:
        """(V,) the share of the open questions that each fresh view should settle. They are about
        the expected part while it may be the one, and otherwise about the best match."""
        candidates, gains = [self._best, *self.rivals], np.zeros(len(self.fresh))
        focus = next((match for match in candidates if match.part == expect), self._best)
        for rival in (match for match in candidates if match is not focus):
            for match, other in [(focus, rival), (rival, focus)]:
                logits = self._telling(match, self._library.labels[other.part])
                if logits is not None:
                    gains += (logits / SETTINGS.certain).clip(0, 1) / (2 * len(self.rivals))
        return gains * self.fresh

    def unchecked_features(self) -> np.ndarray:
        """(V,) untaught variants tend to differ where the taught ones do, so each such place
        needs a good look. This is the share of the unchecked places that each view shows well."""
        seen: Any = (self._to_views[self._matched] < STEP).any(axis=0)
        wanted = []
        for label in self._library.rings[self._best.ring].telling:
            logits = self._telling(self._best, label)
            assert logits is not None
            good = logits >= min(logits.max() - 1, 0.7 * logits.max())
            if (
                logits.max() > SETTINGS.doubt
                and not (good & seen).any()
                and (good & self.fresh).any()
            ):
                wanted.append(good & self.fresh)
        return np.mean(wanted, axis=0) if wanted else np.zeros(len(seen))

    def light_has_changed(self) -> bool:
        """Only a part that resembles a taught one says anything about the light, and only if its
        surroundings have changed with it. Otherwise it may be a darker or a paler part."""
        sights, views = [k.sight for k in self._matcher.looks], self._matcher.references(self._best)
        similar = np.mean([s.similarity[view] for s, view in zip(sights, views, strict=True)])
        both = [s.description for s in sights], map(self._library.description, views)
        seen, taught = (np.mean([(d.brightness, d.surroundings) for d in x], axis=0) for x in both)
        if not taught.any() or similar < 1 - SETTINGS.lookalike_gap:
            return False
        part, around = np.log((seen + 1) / (taught + 1))
        return bool(abs(part) > np.log(SETTINGS.brightness_ratio) and around / part > 1 / 3)

    def _telling(self, match: Match, label: str) -> np.ndarray | None:
        """(V,) if the match is right: the logit of a difference from that other part."""
        library = self._library
        telling = library.rings[match.ring].telling.get(label)
        if telling is None:
            return None
        level, azimuth = library.poses.moved(match.path[-1], library.poses.of_views - self._here).T
        return telling.logits[
            library.nearest[match.ring, level, azimuth, 0] - library.first[match.ring]
        ]


def _at_one_place(doubted: Any, other: Any, angles: np.ndarray, others: np.ndarray) -> bool:
    """Whether a second view differs where the doubted spot could have turned to. Shadows and
    reflections seldom do."""
    turn, tilt = np.abs(wrap(angles - others))
    reach = 1 + _PART_RADIUS * np.array([tilt + turn * abs(np.sin(angles[1])), turn])
    spots = (doubted.difference > SETTINGS.doubt).astype(np.uint8)
    near = cv2.dilate(spots, np.ones(2 * np.rint(reach).astype(int) + 1)) > 0
    return bool(other.difference[near].max() > SETTINGS.doubt)


def inseparable_from(library: Library, ring: int) -> list[str]:
    telling = library.rings[ring].telling
    return [label for label, known in telling.items() if known.logits.max() < 2 * SETTINGS.telling]
