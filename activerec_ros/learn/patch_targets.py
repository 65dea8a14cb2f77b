"""Decides what each training patch says of the class, from how well rival classes match it.

A patch of a body that look-alikes share says nothing, whatever its label. With few placements it
may still go unmatched, because no rival happened to stand at that yaw or under that light.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

_SOFTNESS, _SOFTNESS_LIMITS = 0.6, (0.02, 0.33)
"""A patch that is this share of the usual distance from a rival makes that rival e times rarer."""
_EXCUSED, _TIGHTENING = 0.65, 0.85
"""This share of the distance from the part's other placements is not held against a rival. Less
remains then, so the softness shrinks."""
_LUCK = 1.0, 1.5
_SIMILAR = 1.4
_KEENEST_PATCHES, _CONSULTATIONS = 8, 2
_PLAIN, _TELLING = 0.3, 0.65
"""On the way from a class's usual difference to its clearest, a view starts to tell it here."""
_HIGHEST_USUAL = 0.58
"""Of the clearest. Above it, most views tell the class."""
_CHANCE_SHARE = 0.5
"""Of the largest gaps in plain views: what any patch may differ by, and still mean nothing."""


@dataclass(frozen=True)
class Matches:
    """For N pictures, each against R classes, of which the first is its own."""

    distances: Tensor
    """(N, copies, patches, R) to the best match in any of that class's similar views."""
    elsewhere: Tensor
    """(N, copies, patches, 1) to the best in its class's other placements; infinite without any."""
    twins: Tensor
    """(N, R) each class's most similar picture."""
    labels: Tensor

    @property
    def similar(self) -> Tensor:
        """(N, R): the classes that match a picture about as well as its nearest rival does."""
        means = self.distances.mean(dim=(1, 2))
        return means < _SIMILAR * means[:, 1:].amin(dim=1, keepdim=True)


def patch_targets(matches: Matches) -> Tensor:
    """(N, copies, patches, R) beliefs."""
    means = matches.distances.mean(dim=2, keepdim=True)
    nearest = means[..., 1:].amin(dim=3, keepdim=True)
    usual = nearest.mean(dim=1, keepdim=True)
    similar = matches.similar
    gaps = matches.distances - _excuses(matches, nearest)

    clearest = gaps[..., 1:].amin(dim=3).topk(_KEENEST_PATCHES, dim=2).values.mean(dim=(1, 2))
    plain = _plainness(clearest, matches, similar)
    labels = matches.labels
    plain_gaps = labels.bincount(plain * clearest) / (labels.bincount(plain) + 1)
    chance = _CHANCE_SHARE * plain_gaps[labels]
    beyond_chance = (gaps - chance.view(-1, 1, 1, 1)).clamp(0, 1e4) * (1 - plain.view(-1, 1, 1, 1))

    softness = (_SOFTNESS * usual).clamp(*_SOFTNESS_LIMITS)
    softness = softness * (1 - _TIGHTENING * matches.elsewhere.isfinite())
    logits = -torch.where(similar[:, None, None], beyond_chance, gaps) / softness
    logits[..., 0] = 0
    return logits.softmax(dim=3)


def _excuses(matches: Matches, nearest: Tensor) -> Tensor:
    """What the part's own other placements lack as well is only this one's pose or light."""
    own = matches.elsewhere.nan_to_num(posinf=0)
    # Two placements may happen to share a yaw. Then all patches match better, detail or not.
    luck = (nearest / own.mean(dim=2, keepdim=True).clamp(min=1e-3)).clamp(*_LUCK)
    return _EXCUSED * (luck * own).minimum(matches.distances)


def _plainness(clearest: Tensor, matches: Matches, similar: Tensor) -> Tensor:
    """1 for a picture that differs from its look-alikes far less than its class's best ones do.

    A real difference shows from both sides, and a chance one does not. So each picture's is
    averaged with those of the look-alikes' pictures of the same side.
    """
    shares = _shares_of_best(clearest, matches.labels)
    for _ in range(_CONSULTATIONS):
        shared = (shares[matches.twins] * similar).sum(dim=1) / similar.sum(dim=1).clamp(min=1)
        shares = _shares_of_best(shared, matches.labels)
    for label in matches.labels.unique():
        own = shares[matches.labels == label]
        usual = own.median().clamp(max=_HIGHEST_USUAL)
        shares[matches.labels == label] = (own - usual) / (1 - usual)
    return ((_TELLING - shares) / (_TELLING - _PLAIN)).clamp(0, 1)


def _shares_of_best(values: Tensor, labels: Tensor) -> Tensor:
    shares = torch.empty_like(values)
    for label in labels.unique():
        own = values[labels == label]
        shares[labels == label] = own / (own.topk(max(1, len(own) // 12)).values.mean() + 1e-6)
    return shares
