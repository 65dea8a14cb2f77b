"""The default recipe's fusion and policy. A GRU beside the pool keeps what the policy needs."""

import torch
from torch import Tensor, nn

from activerec_ros.learn.model import ILLEGAL, MOTION_FEATURES, motion_features
from activerec_ros.learn.recipes.default.encoder import CONTEXT, Reading
from activerec_ros.learn.recipes.default.joint_head import JointHead
from activerec_ros.learn.recipes.default.pooling import FAMILIAR, Pool, Pooling

MEMORY = 128
_SUMMARY = 6


class Memory(nn.Module):
    """A GRU cell whose state broadcasts, so that all moves from one state are tried at once."""

    def __init__(self) -> None:
        super().__init__()
        self.sense = nn.Sequential(
            nn.Linear(CONTEXT + MOTION_FEATURES + _SUMMARY, MEMORY), nn.ReLU()
        )
        self.from_input = nn.Linear(MEMORY, 2 * MEMORY)
        self.from_memory = nn.Linear(MEMORY, 2 * MEMORY, bias=False)

    def forward(
        self, memory: Tensor, view: Reading, motion: Tensor, logits: Tensor, novelty: Tensor
    ) -> Tensor:
        best, second = logits.softmax(dim=-1).topk(2).values.unbind(-1)
        summary = [
            best,
            second,
            -(1.001 - best).log() / 4,
            view.evidence.softmax(dim=-1).amax(dim=-1),
            view.distance.amin(dim=-1).clamp(max=3) - 1,
            (novelty <= FAMILIAR).float(),
        ]
        inputs = torch.cat(
            [view.context, 2 * motion_features(motion), torch.stack(summary, dim=-1)], dim=-1
        )
        gate, candidate = (self.from_input(self.sense(inputs)) + self.from_memory(memory)).chunk(
            2, dim=-1
        )
        return memory + gate.sigmoid() * (candidate.tanh() - memory)


class Fusion(nn.Module):
    """The state is the memory, then the pool."""

    def __init__(self, classes: int, joint: JointHead | None) -> None:
        super().__init__()
        self.classes, self.pooling, self.memory = classes, Pooling(classes, joint), Memory()
        self.state_size = MEMORY + sum(self.pooling.sizes)

    def step(
        self, view: Reading, motion: Tensor, pool: Pool, memory: Tensor
    ) -> tuple[Tensor, Tensor, Pool, Tensor]:
        """Logits, novelty, and the next pool and memory."""
        pool = self.pooling.add(pool, view)
        logits = self.pooling.logits(pool)
        novelty = self.pooling.novelty(pool, logits)
        return logits, novelty, pool, self.memory(memory, view, motion, logits, novelty)

    def forward(
        self, feature: Tensor, motion: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        memory, *parts = state.split([MEMORY, *self.pooling.sizes], dim=1)
        logits, novelty, pool, memory = self.step(
            Reading.of(feature, self.classes), motion, Pool(*parts), memory
        )
        return logits.softmax(dim=1), novelty, torch.cat([memory, *pool], dim=1)


class MoveValues(nn.Module):
    """For each move, minus the views and the errors that are still to come."""

    def __init__(self, moves: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(MEMORY, MEMORY), nn.ReLU(), nn.Linear(MEMORY, moves + 1)
        )

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        outputs = self.layers(state[..., :MEMORY]).float()
        return torch.where(legal, outputs[..., :1] + outputs[..., 1:], ILLEGAL)
