"""Trains on random scenes, each of which is rendered once and seen once."""

import logging
import os
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader

from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.verifier.losses import LOSSES, MEASURES, Objective
from activerec_ros.learn.verifier.rendering import Renderer
from activerec_ros.learn.verifier.scenes import random_groups

log = logging.getLogger(__name__)
_SCENES_PER_SEED, _LOG_STEPS = 10**8, 250
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.01, 0.003, 0.03


def pretrain(
    objective: Objective, weights: Path, seconds: float, groups: int, rate: float, seed: int
) -> None:
    """Args:
    weights: gets them now and then, and at the end.
    groups: in a batch.
    rate: a factor for the learning rates.
    """
    seeds: Any = range(seed * _SCENES_PER_SEED, (seed + 1) * _SCENES_PER_SEED)
    workers = max(len(os.sched_getaffinity(0)) - 1, 1)
    batches = iter(DataLoader(seeds, groups, collate_fn=random_groups, num_workers=workers))
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    convolutions = [layer for layer in objective.modules() if isinstance(layer, nn.Conv2d)]
    matrices: list[Any] = [c.weight for c in convolutions if c.bias is None and c.in_channels > 8]
    optimizer = MixedOptimizer(
        objective, rate * _ADAM_RATE, matrices, rate * _MUON_RATE, _WEIGHT_DECAY, max_grad_norm=5
    )
    render = Renderer(device)
    shots = render(next(batches))
    if device.type == "cuda":  # launching the small kernels one by one would take longer than they
        torch.cuda.make_graphed_callables(objective, tuple(shots))
    started, history = time.monotonic(), []
    while (elapsed := time.monotonic() - started) < seconds:
        values = objective(*shots)
        values[: len(LOSSES)].sum().backward()
        optimizer.step(elapsed / seconds)
        history.append(values.detach().clone())
        shots = render(next(batches))
        if len(history) % _LOG_STEPS == 0:
            means = torch.stack(history[-_LOG_STEPS:]).mean(0).tolist()
            text = ", ".join(f"{k} {v:.3f}" for k, v in zip(LOSSES + MEASURES, means, strict=True))
            log.info("%.0f s, step %d: %s", elapsed, len(history), text)
            torch.save(objective.state_dict(), weights)
    torch.save(objective.state_dict(), weights)
