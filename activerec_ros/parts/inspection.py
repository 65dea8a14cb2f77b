"""One episode of the verifier: decides whether to answer, refuse or look again, and where."""

import cv2
import numpy as np

from activerec_ros.core.episode import Difference, Reason, Verdict
from activerec_ros.core.stopping import Status
from activerec_ros.parts.evidence import Evidence
from activerec_ros.parts.library import Leniency, Library
from activerec_ros.parts.matching import Look, Match, Matcher, Sight
from activerec_ros.parts.settings import SETTINGS
from activerec_ros.parts.sides import Sides

_CHANGED_LEVELS = 30
Ending = tuple[Status, Reason | None]


def sight_of(picture: np.ndarray, library: Library, quick: bool) -> Sight:
    leniency = Leniency(SETTINGS.leniency, SETTINGS.quick_leniency * quick)
    return Sight(library, library.networks.describe(picture), leniency)


class Inspection:
    """Implements `Episode`."""

    def __init__(
        self, library: Library, sides: Sides, max_views: int, quick: bool, expect: int | None
    ) -> None:
        self._library, self._sides, self._max_views, self._quick = library, sides, max_views, quick
        self._matcher, self._expect = Matcher(library), expect
        self._pictures: list[np.ndarray] = []
        self._matches: list[Match] = []
        self._unsettled = 0
        self._repeated: Look | None = None

    def look(self, picture: np.ndarray, view: int) -> Verdict:
        self._pictures.append(picture)
        return self.judge(sight_of(picture, self._library, self._quick), view)

    def judge(self, sight: Sight, view: int) -> Verdict:
        library, looks, seen = self._library, self._matcher.looks, sight.description
        covered = seen.blocked > SETTINGS.blocked_area + np.median(library.blocked)
        bare = seen.area < min(SETTINGS.smallest_area, library.area.min() / 2)
        self._matcher.add(sight, library.poses.of_views[view])
        if bare:
            looks[-1].block()
        if self._repeated and _has_changed(self._repeated, looks[-1]):
            self._repeated.block()
        matches, settled = self._matcher.search(SETTINGS.comparisons)
        found = self._matcher.comparisons(matches[0])[-1]
        # Clutter and flat faces can look like something in front, so it must spoil the match too.
        if covered and not (found and found.logit <= SETTINGS.harmless):
            looks[-1].block()
            matches, settled = self._matcher.search(0)
        self._matches, self._unsettled = matches, 0 if settled else self._unsettled + 1
        evidence = Evidence(library, self._sides, self._matcher, matches)
        status, reason = ("unknown", "no_part") if bare and not covered else self._decide(evidence)
        if status == "looking" and len(looks) >= self._max_views:
            status = "unknown" if reason == "differs" else "unsure"
        if reason == "differs" and evidence.light_has_changed():
            reason = "lighting"
        scores = self._sides.move_scores(self._gains(evidence, view), view)
        self._repeated = next((looks[n] for n in np.flatnonzero(evidence.to_repeat)), None)
        return Verdict(status, None if status == "looking" else reason, evidence.belief(), scores)

    def difference(self) -> Difference | None:
        compared = (self._matcher.comparisons(match) for match in self._matches)
        if not (found := next((found for found in compared if any(found)), None)):
            return None
        worst = np.argmax([comparison.logit if comparison else -np.inf for comparison in found])
        picture, comparison = self._pictures[worst], found[worst]
        assert comparison
        heat = 0.5 + 0.5 * np.tanh((comparison.difference - SETTINGS.doubt) / 2)
        seen = self._matcher.looks[worst].sight.description
        return Difference(picture, seen.in_picture(heat, len(picture)))

    def _decide(self, evidence: Evidence) -> Ending:
        """While looking, the reason is what still stands in the way of a label."""
        recent = [look.blocked for look in self._matcher.looks[-SETTINGS.blocked_views - 1 :]]
        if sum(recent) >= SETTINGS.blocked_views:
            return "unsure", "blocked"
        if recent[-1]:
            return "looking", "blocked"
        if self._unsettled >= SETTINGS.searching_views or (
            evidence.differs and not self._unsettled
        ):
            mostly_blocked = 2 * sum(recent) > len(recent)
            return ("unsure", "blocked") if mostly_blocked else ("unknown", "differs")
        if self._unsettled or evidence.open_doubts.any():
            return "looking", "differs"
        if evidence.rivals:
            hopeless = not evidence.unseen.any() and evidence.telling_gains().max() < 0.1
            return "unsure" if hopeless else "looking", "ambiguous"
        if not self._quick and (evidence.unseen.any() or evidence.unchecked_features().any()):
            return "looking", "unseen_side"
        return "confident", None

    def _gains(self, evidence: Evidence, here: int) -> np.ndarray:
        """(V,) what a look from each view is worth."""
        telling = evidence.telling_gains(self._expect)
        gains = self._sides.gains(evidence.unseen, here) * (0.15 if self._quick else 0.5)
        if not self._quick:
            telling = np.maximum(telling, evidence.unchecked_features())
        gains += telling + 0.01 * evidence.fresh
        if not self._unsettled:  # until then, a doubt may only mean that another part fits better
            gains += evidence.second_looks()
        for look in self._matcher.looks:
            if look.blocked or self._unsettled:  # another view may be clear, or narrow the search
                gains[(self._library.poses.of_views == look.reported).all(axis=1)] *= 0.3
        return gains


def _has_changed(before: Look, after: Look) -> bool:
    """Two pictures from one view differ if something was in front of the part, and has moved."""
    change = cv2.absdiff(*(look.sight.description.colours for look in (before, after))).max(axis=2)
    moved = (change > _CHANGED_LEVELS).mean() > SETTINGS.blocked_area
    return bool(moved and (before.reported == after.reported).all())
