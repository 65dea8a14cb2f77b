"""Scores a policy from the environment with the evaluator behind `activerec eval`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from activerec_ros.core.networks import Networks
from activerec_ros.core.stopping import StopRule
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import held_out_samples, summarize
from activerec_ros.gym.task import Observations, Task

Policy = Callable[[Observations], np.ndarray]
"""A batch of observations -> a batch of actions."""


def score(policy: Policy, seed: int = 0, **options: Any) -> dict[str, Any]:
    """On the test split, from every start view. `options` are those of the environment.

    Returns the `accuracy`, `episodes` and `stop` of `activerec eval --json`. The policy meets one
    batch of episodes at a time, view by view, so it may keep a memory.
    """
    task = Task(**options)
    networks: Networks = task.bundle or _GuessingPolicy(task, policy)
    mover: movers.Mover = movers.learned
    rule = StopRule(min_views=task.views, max_views=task.views)
    if task.bundle:
        mover, rule = partial(_moves_of, task, policy), task.bundle.manifest.stop
    samples = held_out_samples(task.store)
    (episodes,) = run_episodes(
        networks, task.store, samples, task.views, [mover], [task.faults], seed, task.labels
    )
    return summarize(episodes, task.labels[episodes.samples], rule)


def _moves_of(task: Task, policy: Policy, now: movers.Situation) -> np.ndarray:
    assert now.state is not None
    step = now.path.shape[1] - 1
    motion = now.grid.motion(now.path[:, -2] if step else None, now.views)
    moves, _ = task.split_actions(policy(task.observe(now.state, motion, step)))
    return task.legal_moves(now.views, moves)


class _GuessingPolicy:
    """Implements `Networks`. Features are pixels; the state is the views so far, and the move."""

    state_size, familiarity = 2, None

    def __init__(self, task: Task, policy: Policy) -> None:
        self._task, self._policy = task, policy

    def encode(self, pictures: np.ndarray) -> np.ndarray:
        return pictures.reshape(len(pictures), -1).astype(np.float16)

    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        task, step = self._task, int(state[0, 0])
        pictures = features.astype(np.uint8).reshape(-1, *task.store.blocks.shape[2:])
        moves, guesses = task.split_actions(self._policy(task.observe(pictures, motion, step)))
        belief = np.eye(len(task.store.classes))[guesses]
        return [belief, np.zeros(len(moves)), np.column_stack([state[:, 0] + 1, moves])]

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """The chosen move is best, and staying is next."""
        moves = np.arange(self._task.grid.moves)
        return 2.0 * (moves == state[:, 1:]) + (moves == self._task.grid.stay)
