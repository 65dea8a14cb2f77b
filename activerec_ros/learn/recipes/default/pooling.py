"""The default recipe's belief: a weighted pooling of each view's evidence, with six fitted numbers.

A recurrent classifier can learn to name a class because it found no detail at all, and its
confidence rises when it sees one picture twice. Pooling has neither fault. For categories, a joint
head adds its own logits.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.recipes.default.encoder import CONTEXT, Reading
from activerec_ros.learn.recipes.default.joint_head import EMBEDDING, JointHead

FAMILIAR = 1.0
"""Novelty is scaled so that an answer may have at most this much."""
_UNSUPPORTED = 1.001
"""The least novelty without a supporting view: enough for `unsure`, too little for `unknown`."""
_STRONGEST_EVIDENCE = 12.0
"""Log-odds. It keeps one wrong view from outweighing all the others."""
_MISMATCH_PENALTY, _CLEAR_MISMATCH = 1.5, 1.3
"""After a mismatch above `_CLEAR_MISMATCH`, later views' novelty is multiplied by e to the penalty.
Otherwise the search would go on until a poor view happened to pass."""


class Pool(NamedTuple):
    """All zeros before the first view. Leading dimensions broadcast."""

    weight: Tensor
    evidence: Tensor
    """Per class, summed by weight."""
    against: Tensor
    """Per class, the strongest evidence against it in any view."""
    direction: Tensor
    """Unit contexts summed by weight, which is shorter the more the views differ."""
    support: Tensor
    """Per class, 1 / novelty of a view that favours it strongly by itself. For a category that is
    the most familiar one. For a part it is the latest, so a swapped part gets no stale label."""
    familiarity: Tensor
    """1 / novelty of the most familiar view of all, details aside."""
    mismatched: Tensor
    """From 0 to 1: the worst mismatch of a distinguishing detail."""
    strongest: Tensor
    """The maximum of the embeddings."""
    embedding: Tensor
    """Summed by weight."""


class Pooling(nn.Module):
    min_support: Tensor
    """Per class, the belief that one view alone must give it to count as support."""
    familiar: Tensor
    """The distance that has a novelty of `FAMILIAR`."""
    matching: Tensor
    """The mismatch that has it."""

    def __init__(self, classes: int, joint: JointHead | None) -> None:
        super().__init__()
        self.joint = joint
        embedding = EMBEDDING if joint else 0
        self.sizes = [1, classes, classes, CONTEXT, classes, 1, 1, embedding, embedding]
        # The powers of a view's confidence and of its novelty that give its weight.
        self.powers = nn.Parameter(torch.tensor([0.0, 0.0] if joint else [1.0, -1.0]))
        # The four factors of `logits`.
        self.mix = nn.Parameter(torch.tensor([0.1, 0.1, 0.3, 0.7] if joint else [0.5, 0.5, 0.3, 0]))
        self.register_buffer("min_support", torch.zeros(classes))
        self.register_buffer("familiar", torch.tensor(1.0))
        self.register_buffer("matching", torch.tensor(1.0))

    def empty(self, count: int) -> Pool:
        return Pool(*(self.min_support.new_zeros(count, size) for size in self.sizes))

    def add(self, pool: Pool, view: Reading) -> Pool:
        evidence = view.evidence.clamp(min=-_STRONGEST_EVIDENCE)
        alone = evidence.softmax(dim=-1)
        closeness = self.familiar / (view.distance + 1e-3)
        supports, mismatch = alone >= self.min_support, view.mismatch / self.matching
        mismatched = (8 * (mismatch - _CLEAR_MISMATCH)).sigmoid() * supports.any(
            dim=-1, keepdim=True
        )
        familiarity = closeness.amax(dim=-1, keepdim=True)
        weight = alone.amax(dim=-1, keepdim=True) ** self.powers[0] * familiarity ** -self.powers[1]
        support = closeness.minimum(1 / (mismatch + 1e-3)) * supports
        return Pool(
            pool.weight + weight,
            pool.evidence + weight * evidence,
            torch.maximum(pool.against, -evidence),
            pool.direction + weight * functional.normalize(view.context, dim=-1),
            torch.maximum(pool.support, support) if self.joint else support,
            torch.maximum(pool.familiarity, familiarity),
            torch.maximum(pool.mismatched, mismatched),
            torch.maximum(pool.strongest, view.embedding),
            pool.embedding + weight * view.embedding,
        )

    def logits(self, pool: Pool) -> Tensor:
        agreement = pool.direction.square().sum(dim=-1, keepdim=True) / pool.weight.square()
        distinct_views = 1 / agreement.clamp(0.1, 1.0)
        mean_share, against_share, growth, joint_share = self.mix.abs().unbind()
        mean = pool.evidence / pool.weight
        logits = mean_share * distinct_views**growth * mean - against_share * pool.against
        if self.joint:
            logits = logits + joint_share * self.joint(pool.strongest, pool.embedding / pool.weight)
        return logits

    def novelty(self, pool: Pool, logits: Tensor) -> Tensor:
        """Of the best guess. Without a supporting view it is too high for an answer, even if all
        other classes are ruled out. If any view looked familiar it is only just too high, because
        the detail may merely have been covered."""
        support = pool.support.gather(-1, logits.argmax(dim=-1, keepdim=True))
        supported = (_MISMATCH_PENALTY * pool.mismatched.square()).exp() / support.clamp(min=1e-6)
        unsupported = (1 / pool.familiarity).clamp(min=_UNSUPPORTED)
        return torch.where(supported <= FAMILIAR, supported, unsupported)[..., 0]
