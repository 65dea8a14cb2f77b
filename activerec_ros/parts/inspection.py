"""One episode of the verifier: decides whether to answer, refuse or look again, and where."""

from typing import Any

import cv2
import numpy as np

from activerec_ros.core.episode import Difference, Reason, Verdict
from activerec_ros.core.stopping import Status
from activerec_ros.parts.library import Library
from activerec_ros.parts.matching import Match, Matcher, Sight
from activerec_ros.parts.poses import STEP
from activerec_ros.parts.settings import SETTINGS
from activerec_ros.parts.sides import Sides

Ending = tuple[Status, Reason | None]
_CONFIRMING_LOOKS = 2


class Inspection:
    """Implements `Episode`."""

    def __init__(
        self, library: Library, sides: Sides, max_views: int, quick: bool, expect: int | None
    ) -> None:
        self._library, self._sides, self._max_views, self._quick = library, sides, max_views, quick
        self._matcher, self._expect = Matcher(library), expect
        self._pictures: list[np.ndarray] = []
        self._best: Match | None = None

    def look(self, picture: np.ndarray, view: int) -> Verdict:
        self._pictures.append(picture)
        return self.judge(Sight(self._library, self._library.networks.describe(picture)), view)

    def judge(self, sight: Sight, view: int) -> Verdict:
        library, looks, seen = self._library, self._matcher.looks, sight.description
        blocked = seen.blocked > SETTINGS.blocked_area + library.blocked.max()
        empty = seen.area < min(SETTINGS.smallest_area, library.area.min() / 2) and not blocked
        self._matcher.add(sight, library.poses.of_views[view])
        if blocked or empty:
            self._matcher.block_last()
        matches, settled = self._matcher.search(SETTINGS.margin, SETTINGS.comparisons)
        self._best = matches[0]
        evidence = Evidence(library, self._sides, self._matcher, matches)
        status, reason = ("unknown", "no_part") if empty else self._decide(evidence, settled)
        if status == "looking" and len(looks) >= self._max_views:
            status = "unknown" if reason == "differs" else "unsure"
        if reason == "differs" and evidence.light_has_changed():
            reason = "lighting"
        scores = self._sides.move_scores(self._gains(evidence, view), view)
        return Verdict(status, None if status == "looking" else reason, evidence.belief(), scores)

    def difference(self) -> Difference | None:
        found = self._matcher.comparisons(self._best) if self._best else []
        pairs = [(picture, c) for picture, c in zip(self._pictures, found, strict=True) if c]
        if not pairs:
            return None
        picture, comparison = max(pairs, key=lambda pair: pair[1].logit)
        logits = cv2.resize(comparison.difference, picture.shape[:2])
        return Difference(picture, 0.5 + 0.5 * np.tanh((logits - SETTINGS.doubt) / 2))

    def _decide(self, evidence: "Evidence", settled: bool) -> Ending:
        """While looking, the reason is what still stands in the way of a label."""
        recent = [look.blocked for look in self._matcher.looks[-SETTINGS.blocked_views :]]
        if recent[-1]:
            return "unsure" if sum(recent) == SETTINGS.blocked_views else "looking", "blocked"
        if evidence.differs:
            return "unknown" if settled else "looking", "differs"
        if evidence.open_doubts.any() or not settled:
            return "looking", "differs"
        if evidence.rivals:
            hopeless = not evidence.unseen.any() and evidence.telling_gains().max() < 0.1
            return "unsure" if hopeless else "looking", "ambiguous"
        if not self._quick and (evidence.unseen.any() or evidence.unchecked_features().any()):
            return "looking", "unseen_side"
        return "confident", None

    def _gains(self, evidence: "Evidence", here: int) -> np.ndarray:
        """(V,) what a look from each view is worth."""
        telling = evidence.telling_gains(self._expect)
        gains = self._sides.gains(evidence.unseen, here) * (0.15 if self._quick else 0.5)
        if not self._quick:
            telling = np.maximum(telling, evidence.unchecked_features())
        return gains + telling + evidence.second_looks() + 0.01 * evidence.fresh


class Evidence:
    """What an episode's looks say about its best match. Arrays of V are over the rig's views.

    Attributes:
        rivals: the other parts that have not been ruled out.
        differs: the part is not the best match, and so none of the taught ones.
        open_doubts: (looks,) a view differed, and its neighbours have not yet said otherwise.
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
            if match.cost < best.cost + SETTINGS.margin or library.labels[match.part] in twins
        ]
        logits = np.array([c.logit if c else np.nan for c in matcher.comparisons(best)])
        self._matched, doubted = logits <= SETTINGS.doubt, logits > SETTINGS.doubt
        # Where each look really was, if the rig is now where it says.
        poses, self._here = library.poses, matcher.looks[-1].reported
        origin = self._here - best.path[-1]
        levels = (best.path[:, 0] + origin[0]).clip(0, poses.shape[0] - 1)
        angles = np.stack([STEP * (best.path[:, 1] + origin[1]), poses.elevations[levels]], axis=1)
        self._to_views, apart = sides.angles_to(angles), sides.angles_to(angles, angles)
        beside = (apart <= sides.second_look) & ~np.eye(len(apart), dtype=bool)
        self.differs = bool((logits > SETTINGS.certain).any() or beside[doubted][:, doubted].any())
        self.open_doubts = doubted & (beside[:, self._matched].sum(axis=1) < _CONFIRMING_LOOKS)
        self.unseen: Any = ~sides.shown_from(angles[self._matched]).any(axis=0)
        self.fresh: Any = ~(self._to_views[~np.isnan(logits)] < STEP).any(axis=0)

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
        seen = np.mean([look.sight.description.brightness for look in self._matcher.looks])
        taught = self._library.brightness[self._matcher.references(self._best)].mean()
        return bool(abs(np.log((seen + 1) / (taught + 1))) > np.log(SETTINGS.brightness_ratio))

    def _telling(self, match: Match, label: str) -> np.ndarray | None:
        """(V,) if the match is right: the logit of a difference from that other part."""
        library = self._library
        logits = library.rings[match.ring].telling.get(label)
        if logits is None:
            return None
        level, azimuth = library.poses.moved(match.path[-1], library.poses.of_views - self._here).T
        return logits[library.nearest[match.ring, level, azimuth, 0] - library.first[match.ring]]


def inseparable_from(library: Library, ring: int) -> list[str]:
    telling = library.rings[ring].telling
    enough = SETTINGS.margin + SETTINGS.harmless
    return [label for label, logits in telling.items() if logits.max() < enough]
