"""The default recipe's belief: a pool of what single views said, with a handful of fitted numbers.

Unlike a recurrent classifier it cannot learn that a fruitless search implies a class, and seeing
the same picture again does not make it surer. For categories, a joint head adds what the views say
together.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.recipes.default.encoder import CONTEXT, Reading
from activerec_ros.learn.recipes.default.joint_head import EMBEDDING, JointHead

FAMILIAR = 1.0
"""Novelty is scaled so that an answer may have at most this much."""
_UNWITNESSED = 1.001
_STRONGEST_EVIDENCE = 12.0
_SUSPICION, _CLEAR_MISMATCH = 1.5, 1.3
"""After a detail that clearly failed its check, a witness must be far more familiar, or the search
would go on until a poor view happened to pass."""


class Pool(NamedTuple):
    """All zeros before the first view. Leading dimensions broadcast."""

    weight: Tensor
    evidence: Tensor
    """Per class, summed by weight."""
    objection: Tensor
    """Per class, the strongest evidence against it in any view."""
    direction: Tensor
    """Unit contexts summed by weight, which is shorter the more the views differ."""
    witness: Tensor
    """Per class, 1 / novelty of a view that showed its telling feature. For a category that is the
    most familiar one. For a part it is the latest, so that a swapped part gets no stale label."""
    likeness: Tensor
    """1 / novelty of the most familiar view of all, details aside."""
    alarm: Tensor
    """From 0 to 1: the worst mismatch of a telling detail."""
    strongest: Tensor
    """The maximum of the embeddings."""
    embedding: Tensor
    """Summed by weight."""


class Pooling(nn.Module):
    telling: Tensor
    """Per class, the belief that one view alone must give it to count as a witness."""
    familiar: Tensor
    """The distance that has a novelty of `FAMILIAR`."""
    matching: Tensor
    """The mismatch that has it."""

    def __init__(self, classes: int, joint: JointHead | None) -> None:
        super().__init__()
        self.joint = joint
        embedding = EMBEDDING if joint else 0
        self.sizes = [1, classes, classes, CONTEXT, classes, 1, 1, embedding, embedding]
        self.trust = nn.Parameter(torch.tensor([0.0, 0.0] if joint else [1.0, -1.0]))
        self.mix = nn.Parameter(torch.tensor([0.1, 0.1, 0.3, 0.7] if joint else [0.5, 0.5, 0.3, 0]))
        self.register_buffer("telling", torch.zeros(classes))
        self.register_buffer("familiar", torch.tensor(1.0))
        self.register_buffer("matching", torch.tensor(1.0))

    def empty(self, count: int) -> Pool:
        return Pool(*(self.telling.new_zeros(count, size) for size in self.sizes))

    def add(self, pool: Pool, view: Reading) -> Pool:
        evidence = view.evidence.clamp(min=-_STRONGEST_EVIDENCE)
        alone = evidence.softmax(dim=-1)
        closeness = self.familiar / (view.distance + 1e-3)
        tells, mismatch = alone >= self.telling, view.mismatch / self.matching
        alarm = (8 * (mismatch - _CLEAR_MISMATCH)).sigmoid() * tells.any(dim=-1, keepdim=True)
        likeness = closeness.amax(dim=-1, keepdim=True)
        weight = alone.amax(dim=-1, keepdim=True) ** self.trust[0] * likeness ** -self.trust[1]
        witness = closeness.minimum(1 / (mismatch + 1e-3)) * tells
        return Pool(
            pool.weight + weight,
            pool.evidence + weight * evidence,
            torch.maximum(pool.objection, -evidence),
            pool.direction + weight * functional.normalize(view.context, dim=-1),
            torch.maximum(pool.witness, witness) if self.joint else witness,
            torch.maximum(pool.likeness, likeness),
            torch.maximum(pool.alarm, alarm),
            torch.maximum(pool.strongest, view.embedding),
            pool.embedding + weight * view.embedding,
        )

    def logits(self, pool: Pool) -> Tensor:
        agreement = pool.direction.square().sum(dim=-1, keepdim=True) / pool.weight.square()
        distinct_views = 1 / agreement.clamp(0.1, 1.0)
        mean_share, objection_share, growth, joint_share = self.mix.abs().unbind()
        mean = pool.evidence / pool.weight
        logits = mean_share * distinct_views**growth * mean - objection_share * pool.objection
        if self.joint:
            logits = logits + joint_share * self.joint(pool.strongest, pool.embedding / pool.weight)
        return logits

    def novelty(self, pool: Pool, logits: Tensor) -> Tensor:
        """Of the best guess. Without a witness it is too high for an answer, however well the
        other classes have been ruled out. But if any view looked familiar it is only just too
        high: a detail may fail its check because something covers it."""
        witness = pool.witness.gather(-1, logits.argmax(dim=-1, keepdim=True))
        witnessed = (_SUSPICION * pool.alarm.square()).exp() / witness.clamp(min=1e-6)
        unwitnessed = (1 / pool.likeness).clamp(min=_UNWITNESSED)
        return torch.where(witnessed <= FAMILIAR, witnessed, unwitnessed)[..., 0]
