"""The environment, for a batch of episodes and for one."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import occlude
from activerec_ros.core.listing import Split
from activerec_ros.core.rollout import Rollout
from activerec_ros.gym.task import Observations, Task

Info = dict[str, Any]


class ActiveRecognitionVectorEnv(VectorEnv[Observations, np.ndarray, np.ndarray]):
    """Each episode takes a random sample of the split, from a random view. Every right guess earns
    a reward of 1. Episodes are equally long, so all end together. `Task` has the other options."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int = 1, split: Split = "train", **options: Any) -> None:
        self.task, self.num_envs = Task(**options), num_envs
        self._pool = self.task.store.split(split)
        if not len(self._pool):
            raise InputError(f"{self.task.store.folder} has no samples in the split {split!r}")
        self.single_observation_space = self.task.observation_space
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.task.observation_space, num_envs)
        self.action_space = batch_space(self.task.action_space, num_envs)
        self._ended = True

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        if options and not np.all(options.get("reset_mask", True)):
            raise InputError("these episodes run in step, so they can only be reset together")
        task, rng, count = self.task, self.np_random, self.num_envs
        self._samples, starts = rng.choice(self._pool, count), rng.choice(task.grid.views, count)
        self._rollout = Rollout(task.grid, starts, task.views, rng, task.faults)
        self._steps, self._ended = iter(self._rollout), False
        self._state = np.zeros((count, task.bundle.state_size if task.bundle else 0), np.float32)
        self._next_view()
        return self._report()

    def step(
        self, actions: np.ndarray
    ) -> tuple[Observations, np.ndarray, np.ndarray, np.ndarray, Info]:
        rewards, rollout = np.zeros(self.num_envs), self._rollout
        if self._ended:
            self.reset()
        else:
            moves, guesses = self.task.split_actions(actions)
            # A policy that guesses has one more step, to answer the last view.
            self._ended = rollout.is_last
            if not self._ended:
                rollout.choose(self.task.legal_moves(rollout.reported, moves))
                self._next_view()
            if guesses is None:
                guesses, self._ended = self._belief.argmax(axis=1), rollout.is_last
            rewards += guesses == self.task.labels[self._samples]
        observations, info = self._report()
        ended = np.full(self.num_envs, self._ended)
        return observations, rewards, ended, np.zeros_like(ended), info

    def _next_view(self) -> None:
        task, rollout, rng = self.task, self._rollout, self.np_random
        self._step = next(self._steps)
        self._seen = task.store.pictures(self._samples, rollout.views)
        covered = rng.random(self.num_envs) < task.faults.occlusion
        self._seen[covered] = occlude(self._seen[covered], rng)
        if task.bundle:
            features = task.bundle.encode(self._seen)
            self._belief, _, self._state = task.bundle.fuse(features, rollout.motion, self._state)
            self._seen = self._state

    def _report(self) -> tuple[Observations, Info]:
        info = {"legal_moves": self._rollout.legal, "label": self.task.labels[self._samples]}
        info |= {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return self.task.observe(self._seen, self._rollout.motion, self._step), info


class ActiveRecognitionEnv(gymnasium.Env[Observations, Any]):
    """A batch of one."""

    def __init__(self, **options: Any) -> None:
        self._batch = ActiveRecognitionVectorEnv(1, **options)
        self.task = self._batch.task
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self._ended = True

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        self._batch.np_random, self._ended = self.np_random, False
        observations, info = self._batch.reset()
        return _first(observations), _first(info)

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        if self._ended:
            raise gymnasium.error.ResetNeeded("no episode is running: call reset()")
        observations, rewards, ended, _, info = self._batch.step(np.array([action]))
        self._ended = bool(ended[0])
        return _first(observations), float(rewards[0]), self._ended, False, _first(info)


def _first(batch: dict[str, np.ndarray]) -> dict[str, Any]:
    return {key: values[0] for key, values in batch.items() if not key.startswith("_")}
