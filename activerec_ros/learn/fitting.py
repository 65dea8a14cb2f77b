"""The training loop that recipes share: gradient steps, metrics, validation, checkpoints."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.learn.budget import Stage
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.run import Run

_POINTS = 20
"""How often a stage validates and logs."""
_CHECKPOINT_SECONDS = 30
_VALIDATION_SHARE, _VALIDATION_EPISODES = 0.2, (32, 4096)


@dataclass(frozen=True)
class Course:
    """One stage of training: a module, its optimiser and its loss."""

    name: str
    learner: nn.Module
    """Holds all that changes, buffers included, so that it can be saved."""
    optimizer: MixedOptimizer
    lesson: Callable[[int, float], tuple[Tensor, int]]
    """The step's number and the stage's progress -> a loss, and the episodes that it took."""
    validate: Callable[[int], float] | None = None
    """A number of episodes -> their accuracy."""
    keeps_best: bool = False
    """Ends with the weights that validated best."""


class _TrainingStep(nn.Module):
    """DistributedDataParallel averages gradients only for a loss that `forward` returned."""

    def __init__(self, course: Course) -> None:
        super().__init__()
        self.learner, self._lesson = course.learner, course.lesson

    def forward(self, step: int, progress: float) -> tuple[Tensor, int]:
        return self._lesson(step, progress)


def fit(run: Run, course: Course, stage: Stage, resumable: bool = True) -> None:
    """Only a run's first stage may be `resumable`."""
    parts: dict[str, Any] = {
        "learner": course.learner,
        "optimizer": course.optimizer,
        "metrics": run.metrics,
    }
    state: dict[str, Any] = {"steps": 0, "progress": 0.0, "score": -1.0, "best": None}
    state["logged"] = run.metrics.episodes
    if resumable and run.checkpoint.state:
        for name, part in parts.items():
            part.load_state_dict(run.checkpoint.state[name])
        state |= run.checkpoint.state["state"]
        stage.resume(state["progress"])
        run.checkpoint.restore_randomness()
    if not run.group.is_main:
        run.rng = np.random.default_rng([int(run.rng.integers(1 << 62)), run.group.rank])
        torch.manual_seed(run.rng.integers(1 << 62))
    saved, progress = time.monotonic(), run.group.broadcast(stage.progress)
    training_step = run.group.data_parallel(_TrainingStep(course))
    while progress < 1:
        loss, episodes = training_step(state["steps"], progress)
        loss.backward()
        course.optimizer.step(progress)
        run.metrics.tally(f"loss/{course.name}", loss)
        run.metrics.episodes += episodes * run.group.size
        stage.count(episodes * run.group.size)
        before, progress = progress, run.group.broadcast(stage.progress)
        state |= {"steps": state["steps"] + 1, "progress": progress}
        if run.group.is_main and int(_POINTS * progress) > int(_POINTS * before):
            _validate_and_log(run, course, state)
        if resumable and (progress == 1 or time.monotonic() - saved > _CHECKPOINT_SECONDS):
            saving = {name: part.state_dict() for name, part in parts.items()}
            run.checkpoint.save(state=state, **saving)
            saved = time.monotonic()
        run.report(course.name, progress)
    if state["best"]:
        course.learner.load_state_dict(state["best"])
    course.learner.eval()


def _validate_and_log(run: Run, course: Course, state: dict[str, Any]) -> None:
    measures, trained = {"seconds": run.budget.elapsed}, run.metrics.episodes - state["logged"]
    state["logged"] = run.metrics.episodes
    if course.validate and len(run.store.split("val")):
        course.learner.eval()
        with torch.no_grad():
            score = course.validate(
                int(np.clip(_VALIDATION_SHARE * trained, *_VALIDATION_EPISODES))
            )
        measures["accuracy/validation"] = score
        # Early scores are noisy, so only the second half of a stage can be the best.
        if course.keeps_best and score >= state["score"] and state["progress"] > 0.5:
            state |= {"score": score, "best": copy.deepcopy(course.learner.state_dict())}
    run.metrics.write(measures)
