"""Trains on a growing stock of random scenes, which other processes render meanwhile."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.verifier.rendering import Rendered

log = logging.getLogger(__name__)
_GROUPS_PER_FILE, _LOG_STEPS = 50, 200
_MUON_RATE, _ADAM_RATE = 0.012, 0.003


def render_stock(render: Callable[[int], Rendered], folder: Path, groups: int) -> None:
    """Goes on from the files that are there."""
    folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, groups, _GROUPS_PER_FILE):
        if not (path := folder / f"{first:07}.npz").exists():
            rendered = [render(seed) for seed in range(first, first + _GROUPS_PER_FILE)]
            arrays: Any = {key: np.stack([group[key] for group in rendered]) for key in rendered[0]}
            with (draft := path.with_suffix(".draft")).open("wb") as file:
                np.savez(file, **arrays)
            draft.replace(path)


def pretrain(lesson: nn.Module, stock: Path, weights: Path, batch: int, seconds: float) -> None:
    """`lesson` turns a batch into losses. An interrupted run goes on from its `weights`."""
    lesson.to(memory_format=torch.channels_last)
    convolutions = [layer for layer in lesson.modules() if isinstance(layer, nn.Conv2d)]
    matrices: list[Any] = [c.weight for c in convolutions if c.bias is None and c.in_channels > 8]
    optimizer = MixedOptimizer(lesson, _ADAM_RATE, matrices, _MUON_RATE, 0.04, max_grad_norm=5)
    started, rng = time.monotonic(), np.random.default_rng()
    if weights.exists():
        saved = torch.load(weights)
        lesson.load_state_dict(saved["networks"])
        started -= saved["seconds"]
    groups: list[Rendered] = []
    history: list[list[float]] = []
    while (elapsed := time.monotonic() - started) < seconds:
        if len(history) % _LOG_STEPS == 0:
            for path in sorted(stock.glob("*.npz"))[len(groups) // _GROUPS_PER_FILE :]:
                arrays = dict(np.load(path))
                groups += [{k: v[n] for k, v in arrays.items()} for n in range(_GROUPS_PER_FILE)]
        chosen = [groups[number] for number in rng.choice(len(groups), batch, replace=False)]
        losses = lesson(
            {k: torch.from_numpy(np.concatenate([g[k] for g in chosen])) for k in chosen[0]}
        )
        torch.stack([loss for name, loss in losses.items() if name[0] != "%"]).sum().backward()
        optimizer.step(elapsed / seconds)
        history.append([loss.item() for loss in losses.values()])
        if len(history) % _LOG_STEPS == 0:
            means = zip(losses, np.mean(history[-_LOG_STEPS:], axis=0), strict=True)
            text = ", ".join(f"{name} {value:.3f}" for name, value in means)
            log.info("%.0f s, step %d, %d parts: %s", elapsed, len(history), len(groups), text)
            torch.save({"networks": lesson.state_dict(), "seconds": elapsed}, weights)
    torch.save({"networks": lesson.state_dict(), "seconds": seconds}, weights)
