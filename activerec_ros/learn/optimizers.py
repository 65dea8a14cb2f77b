"""Optimisers, and the schedule of their learning rates."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn


def schedule(progress: float) -> float:
    """The share of the peak learning rate: a short warm-up, then a cosine down to zero."""
    return min(1, 0.05 + progress / 0.03) * (1 + math.cos(math.pi * progress)) / 2


def set_learning_rate(optimizer: torch.optim.Optimizer, peak: float, progress: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = peak * schedule(progress)


class MixedOptimizer:
    """Muon for the inner weight matrices, and AdamW for the rest.

    Muon gives weak directions of the gradient the same step as strong ones. A small detail that
    shows from few sides is such a direction, and under AdamW alone it can stay unlearned.
    """

    def __init__(
        self,
        module: nn.Module,
        adam_rate: float,
        matrices: Sequence[nn.Parameter] = (),
        muon_rate: float = 0.0,
        weight_decay: float = 0.05,
        beta2: float = 0.99,
        max_grad_norm: float | None = None,
    ) -> None:
        self._module, self._matrices, self._rates = module, matrices, (muon_rate, adam_rate)
        self._max_grad_norm = max_grad_norm
        others = [
            p for p in module.parameters() if p.requires_grad and all(p is not m for m in matrices)
        ]
        # Muon takes only two dimensions, so it is given flat views of the same memory.
        self._flat = [_flatten(matrix.data) for matrix in matrices]
        self._muon = torch.optim.Muon(
            [{"params": self._flat}], weight_decay=weight_decay, ns_steps=4
        )
        self._adam = torch.optim.AdamW(
            others, betas=(0.9, beta2), weight_decay=weight_decay, fused=True
        )

    def step(self, progress: float) -> None:
        if self._max_grad_norm:
            nn.utils.clip_grad_norm_(self._module.parameters(), self._max_grad_norm)
        for flat, matrix in zip(self._flat, self._matrices, strict=True):
            flat.grad = None if matrix.grad is None else _flatten(matrix.grad)
        for optimizer, rate in zip((self._muon, self._adam), self._rates, strict=True):
            set_learning_rate(optimizer, rate, progress)
            optimizer.step()
        self._module.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [self._muon.state_dict(), self._adam.state_dict()]

    def load_state_dict(self, state: list[dict[str, Any]]) -> None:
        self._muon.load_state_dict(state[0])
        self._adam.load_state_dict(state[1])


def _flatten(weights: torch.Tensor) -> torch.Tensor:
    """A view, which needs convolutions to be channels-last."""
    return weights.movedim(1, -1).view(len(weights), -1)
