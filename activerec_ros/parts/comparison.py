"""Where one view differs from another: in shape and print, in colour, or in size."""

from dataclasses import dataclass

import cv2
import numpy as np

from activerec_ros.parts.networks import CELLS, Description, Networks
from activerec_ros.parts.settings import SETTINGS

_SLOPE = 8
"""The logit of a colour or a size that is off by twice its tolerance."""
EXCUSED = 100
"""The leniency where no difference counts at all."""
_BLACK_LEVEL = 12
"""Added to colours, so that noise gives a black part no hue."""
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Comparison:
    difference: np.ndarray
    """CELLS logits, over the seen picture."""
    forgiven: np.ndarray
    """CELLS that add up to the part's mean of what leniency took off the logits that mattered."""

    @property
    def logit(self) -> float:
        return float(self.difference.max())

    @property
    def cost(self) -> float:
        """A sum over the places that differ, so that a false alarm costs every look-alike the
        same, and hides no real difference. What was forgiven refuses no part, but it counts
        here, so that the closer of two passable parts wins."""
        peaks = self.difference[self.difference >= cv2.dilate(self.difference, _AROUND)]
        total = (peaks - SETTINGS.harmless).clip(0).sum()
        total += SETTINGS.forgiven_cost * self.forgiven.sum()
        return min(float(total), SETTINGS.most_cost)


def merged(found: list[Comparison]) -> Comparison:
    """The best of a view's comparisons, less the differences that another one clears. That must
    match all round the place, since a badly aligned view can match a single cell by chance."""
    best, *others = sorted(found, key=lambda comparison: comparison.logit)
    slope = 1e-3 * best.difference  # each cell of a flat top would cost as a peak of its own
    around = [cv2.dilate(other.difference, _AROUND, iterations=2) + slope for other in others]
    forgiven = np.min([comparison.forgiven for comparison in found], axis=0)
    return Comparison(np.min([best.difference, *around], axis=0), forgiven)


def compare(
    networks: Networks,
    seen: Description,
    taught: Description,
    leniency: np.ndarray,
    slack: np.ndarray,
) -> Comparison:
    """Args:
    leniency: CELLS over the taught picture, taken off the logits.
    slack: added to the tolerances of the part's size and of its proportions.
    """
    logits, x, y = networks.differences(seen, taught)

    def aligned(cells: np.ndarray) -> np.ndarray:
        return cv2.remap(cells, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    inside = np.minimum(seen.mask, aligned(taught.mask))
    # The comparator sees aligned details, and so neither a plain colour nor the size.
    if taught.colours.any():
        recoloured = _recoloured(seen.colours, aligned(taught.colours), inside)
        logits = np.maximum(logits, _SLOPE * (recoloured * (inside > 0.5) - 1))
    leniency, zoom = aligned(leniency), taught.window[2] / seen.window[2]
    # Clutter or a shadow can widen one view's mask, so one view is never enough.
    resized = _SLOPE * (_resized(zoom * y, zoom * x, inside, slack) - 1)
    resized = (resized - leniency).clip(max=SETTINGS.certain - 1)
    logits = logits - SETTINGS.outline_leniency * (1 - inside)
    forgiven = (logits - SETTINGS.harmless).clip(0, leniency) * inside * (leniency < EXCUSED / 4)
    logits = np.where(inside > 0.5, np.maximum(logits - leniency, resized), logits - leniency)
    return Comparison(logits, forgiven / (inside.sum() + 1e-6))


def _resized(y: np.ndarray, x: np.ndarray, inside: np.ndarray, slack: np.ndarray) -> float:
    """How far the flow stretches the part, both ways or one, as a multiple of its tolerance."""
    slopes, weights = [], inside.ravel() + 1e-6
    for there, here in zip((y, x), np.indices(CELLS), strict=True):
        (spread, shared), _ = np.cov(here.ravel(), there.ravel(), bias=True, aweights=weights)
        slopes.append(np.log(max(shared / spread, 1e-3)))
    changes = np.array([max(min(slopes), -max(slopes)), np.ptp(slopes)])
    return float((changes / (SETTINGS.size_tolerance + slack)).max())


def _recoloured(seen: np.ndarray, taught: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """CELLS changes of hue, or of the whole part's tone, as multiples of their tolerance."""
    logs = np.log(np.stack([seen, taught], dtype=np.float32) + _BLACK_LEVEL)
    tones = logs.mean(axis=3, keepdims=True)
    (ours, theirs), brighter = logs - tones, (tones[0] - tones[1])[..., 0]
    # Gloss and shade make a colour paler or deeper, and leave its hue.
    depth = ((ours * theirs).sum(axis=2) / ((theirs**2).sum(axis=2) + 1e-6)).clip(0.5, 2)
    hue = np.linalg.norm(ours - depth[..., None] * theirs, axis=2) / np.sqrt(depth)
    tone = abs(np.average(brighter, weights=inside + 1e-6)) / np.log(SETTINGS.tone_ratio)
    return np.maximum(cv2.erode(hue * inside, _AROUND) / SETTINGS.hue_tolerance, tone)
