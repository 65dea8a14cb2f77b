"""Stage 3: fits the values of all moves at once.

The whole grid is known offline, so each state can be backed up through every move. REINFORCE would
learn from a single sampled reward.
"""

import math

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.faults import FaultRates, Positions
from activerec_ros.core.rollout import Rollout
from activerec_ros.evaluate.calibration import max_uncertainty
from activerec_ros.learn.components.disturbances import Adversary
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.fitting import Course
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.networks import MEMORY, Fusion, MoveValues
from activerec_ros.learn.recipes.default.pooling import FAMILIAR, Pool
from activerec_ros.learn.recipes.default.settings import Settings
from activerec_ros.learn.run import Run
from activerec_ros.learn.tensors import fast_math


class ValueTraining:
    def __init__(
        self,
        run: Run,
        fusion: Fusion,
        policy: MoveValues,
        table: FeatureTable,
        settings: Settings,
    ) -> None:
        self._run, self._fusion, self._policy, self._table = run, fusion, policy, table
        self._grid, self._settings = DeviceGrid(run.store.grid, run.device), settings
        self._adversary = Adversary(self._grid, MEMORY + len(run.store.classes)).to(run.device)
        learners = torch.nn.ModuleList([fusion.memory, policy, self._adversary])
        inner = [p for p in learners.parameters() if p.ndim == 2 and len(p) >= MEMORY]
        rate = settings.policy_learning_rate
        optimizer = MixedOptimizer(learners, rate / 5, inner, rate)
        self.course = Course("policy", learners, optimizer, self._lesson)

    def _lesson(self, step: int, progress: float) -> tuple[Tensor, int]:
        run, grid, table, rng = self._run, self._grid, self._table, self._run.rng
        settings, episodes = self._settings, self._settings.policy_batch_size
        share = 0 if settings.disturbance == "none" else settings.disturbed_episodes
        chosen = np.arange(episodes) < share * episodes
        rows = run.tensor(rng.integers(np.where(chosen, table.occluded or len(table), len(table))))
        disturbed, labels = run.tensor(chosen), table.labels[rows]
        starts = grid.random_views(episodes, rng)
        faults = FaultRates(
            motor_failure=settings.motor_failure * (settings.disturbance == "random")
        )
        rollout = Rollout(grid, starts, settings.policy_views, rng, faults, can_fail=disturbed)
        pool = self._fusion.pooling.empty(episodes)
        memory = table.features.new_zeros(episodes, MEMORY)
        loss, watched, log_p = memory.new_zeros(()), None, None
        for number in rollout:
            at = Positions(rollout.views, rollout.reported)
            motion, legal = rollout.motion, rollout.legal
            covers, explores, pushes = grid.uniform(rng, 3, episodes)
            view = table.read(rows, at.true, disturbed & (covers < settings.policy_occlusion))
            logits, novelty, pool, memory = self._fusion.step(view, motion, pool, memory)
            values = self._policy(memory, legal)
            errors = torch.where(legal, values - self._backup(rows, labels, at, pool, memory), 0)
            # Most of the error is common to all moves. Damp it: only their ranking matters.
            common = errors.sum(dim=1, keepdim=True) / legal.sum(dim=1, keepdim=True)
            squared = ((errors - 0.7 * common) * legal).square().mean(dim=1)
            loss = loss + (squared * (1.1 - self._stops(logits, novelty))).mean()
            wrong = (logits.argmax(dim=1) != labels).float()
            if number:
                run.metrics.tally("reward/recognition policy", 1 - wrong)
            if log_p is not None:
                run.metrics.tally("reward/adversary", wrong)
                loss = loss - (log_p * (wrong - wrong.mean())).mean()

            moves = torch.where(
                explores < settings.exploration,
                grid.random_moves(at.reported, rng),
                values.argmax(dim=1),
            )
            if settings.disturbance == "adversary":
                agent = torch.cat([memory, logits.softmax(dim=1)], dim=1)
                watched = self._adversary.watch(
                    agent, motion, number / settings.policy_views, watched
                )
                pushed, log_p, entropy = self._adversary.disturb(watched, at.reported, moves)
                applied = disturbed & (pushes < 2 * settings.motor_failure)
                moves, log_p = torch.where(applied, pushed, moves), log_p * applied
                loss = loss - 0.01 * entropy.mean()
            rollout.choose(moves)
        return loss, episodes

    @torch.no_grad()
    def _backup(
        self, rows: Tensor, labels: Tensor, at: Positions[Tensor], pool: Pool, memory: Tensor
    ) -> Tensor:
        """(episodes, moves): what each move leads to, plus the best value from there."""
        grid, settings = self._grid, self._settings
        targets = grid.next_view[at.reported]
        views = self._table.read(rows[:, None], grid.next_view[at.true])
        with fast_math(self._run.device):
            logits, novelty, _, memory = self._fusion.step(
                views,
                grid.motion(at.reported[:, None], targets),
                Pool(*(p[:, None] for p in pool)),
                memory[:, None],
            )
            ahead = self._policy(memory, grid.legal[targets]).amax(dim=-1)
        truth = logits.softmax(dim=-1).take_along_dim(labels[:, None, None], dim=-1)[..., 0]
        goes_on = 1 - self._stops(logits, novelty)
        return goes_on * (settings.discount * ahead - 1) - settings.error_cost * (1 - truth)

    def _stops(self, logits: Tensor, novelty: Tensor) -> Tensor:
        """The stop rule, softened, since its threshold is only calibrated afterwards."""
        uncertainty = max_uncertainty(self._run.error_rate)
        margin = logits.softmax(dim=-1).amax(dim=-1).logit(1e-6) - math.log(
            (1 - uncertainty) / uncertainty
        )
        return (2 * margin).sigmoid() * (novelty <= FAMILIAR)
