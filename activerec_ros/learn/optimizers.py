"""Optimisers, and the schedule of their learning rates."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from activerec_ros.learn.tensors import fast_math

_MOMENTUM = 0.95
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.7750, 2.0315), 4


def schedule(progress: float) -> float:
    """The share of the peak learning rate: a short warm-up, then a cosine down to zero."""
    return min(1, 0.05 + progress / 0.03) * (1 + math.cos(math.pi * progress)) / 2


def set_learning_rate(optimizer: torch.optim.Optimizer, peak: float, progress: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = peak * schedule(progress)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al., 2024). torch's own always computes in
    bfloat16, which takes nine times as long on a CPU that lacks it."""

    def __init__(self, matrices: Sequence[nn.Parameter], weight_decay: float) -> None:
        super().__init__([{"params": matrices}], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in (w for w in group["params"] if w.grad is not None):
            gradient, state = weights.grad.flatten(1), self.state[weights]
            momentum = state.setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
            rate = group["lr"] * max(1, update.shape[0] / update.shape[1]) ** 0.5
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(update.view(weights.shape), alpha=rate)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Brings all singular values near one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    with fast_math(matrix.device):
        for _ in range(_NEWTON_SCHULZ_STEPS):
            gram = matrix @ matrix.T
            matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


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
        self._module, self._rates = module, (muon_rate, adam_rate)
        self._max_grad_norm = max_grad_norm
        others = [
            p for p in module.parameters() if p.requires_grad and all(p is not m for m in matrices)
        ]
        self._muon = Muon(matrices, weight_decay)
        self._adam = torch.optim.AdamW(
            others, betas=(0.9, beta2), weight_decay=weight_decay, fused=True
        )

    def step(self, progress: float) -> None:
        if self._max_grad_norm:
            nn.utils.clip_grad_norm_(self._module.parameters(), self._max_grad_norm)
        for optimizer, rate in zip((self._muon, self._adam), self._rates, strict=True):
            set_learning_rate(optimizer, rate, progress)
            optimizer.step()
        self._module.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [self._muon.state_dict(), self._adam.state_dict()]

    def load_state_dict(self, state: list[dict[str, Any]]) -> None:
        self._muon.load_state_dict(state[0])
        self._adam.load_state_dict(state[1])
