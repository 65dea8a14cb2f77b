"""Algorithm 1 of Fan and Wu, "Avoiding Lingering in Learning Active Recognition by Adversarial
Disturbance" (WACV 2023). Its baselines and ablations are other settings of this one method.
docs/paper.md lists our readings of what the paper leaves open."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator
from torch import Tensor
from torch.nn import functional

from activerec_ros.core.documents import Document
from activerec_ros.core.rollout import Rollout
from activerec_ros.evaluate import movers
from activerec_ros.learn.components.disturbances import Adversary, Disturber, Noise
from activerec_ros.learn.components.end_to_end import CommonSettings, EndToEnd
from activerec_ros.learn.components.visit_counts import CountingFusion
from activerec_ros.learn.fixed_policies import LargestStepPolicy, RandomPolicy
from activerec_ros.learn.model import Model
from activerec_ros.learn.recipes.paper.networks import (
    Baseline,
    Forecast,
    Fusion,
    Policy,
    Prototypes,
    Viewpoint,
    hidden_of,
)
from activerec_ros.learn.run import Run, Trained
from activerec_ros.learn.tensors import categorical, fast_math

_MIN_LOG_PROBABILITY = -5.0


class LossWeights(Document):
    """Equation 5, and the weight of the baseline's own loss."""

    category: NonNegativeFloat
    recognition: NonNegativeFloat
    adversary: NonNegativeFloat
    entropy: NonNegativeFloat
    forecast: NonNegativeFloat
    baseline: NonNegativeFloat


class Settings(CommonSettings):
    """config/recipes/paper.yaml explains each."""

    recognition_epochs: PositiveInt
    adversary_epochs: PositiveInt
    weights: LossWeights
    moves: Literal["learned", "random", "largest"]
    reward: Literal["correct", "progress"]
    disturbance: Literal["adversary", "uniform", "gaussian", "none"]
    disturbance_window: PositiveInt | None
    credit: Literal["disturbed", "drawn"]
    discount: float = Field(ge=0, le=1)
    viewpoint: Viewpoint
    stop_cost: PositiveFloat | None
    starts: PositiveInt

    @model_validator(mode="after")
    def _disturbs_a_policy(self) -> "Settings":
        if self.disturbance != "none" and (self.moves != "learned" or self.views == 1):
            raise ValueError("only learned moves can be disturbed: set disturbance to none")
        return self


@dataclass(frozen=True)
class Trajectory:
    """Each list has a tensor for every view, or for every move."""

    path: list[Tensor]
    hidden: list[Tensor] = field(default_factory=list)
    logits: list[Tensor] = field(default_factory=list)
    forecasts: list[Tensor] = field(default_factory=list)
    policy_log_p: list[Tensor] = field(default_factory=list)
    adversary_log_p: list[Tensor] = field(default_factory=list)
    entropies: list[Tensor] = field(default_factory=list)
    """Of both sides' choices."""


@dataclass(frozen=True)
class Experience:
    losses: dict[str, Tensor]
    """By the names of `LossWeights`."""
    path: list[Tensor]
    right: Tensor
    """(views, B)"""
    rewards: Tensor
    """(moves, B), the recognition policy's."""


class Learner(EndToEnd):
    alpha: Tensor
    """The chance of disturbing a move."""
    adversary_reward: Tensor
    """The sum of the adversary's mean rewards in its last phase, and their number."""

    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run, settings)
        self.settings, classes, grid = settings, len(run.store.classes), run.store.grid
        width, stops = settings.width, settings.stop_cost is not None
        self.fusion = Fusion(classes, width, settings.dropout, settings.viewpoint, stops)
        if settings.moves == "largest":
            counting = CountingFusion(self.fusion, 2 * width, grid)
            policy = LargestStepPolicy(2 * width, grid)
            self.model = Model(self.encoder, counting, policy, sum(counting.sizes))
        else:
            learned = settings.moves == "learned"
            mover = Policy(width, grid.moves) if learned else RandomPolicy(2 * width, grid)
            self.model = Model(self.encoder, self.fusion, mover, 2 * width)
        self.forecast = Forecast(width, settings.viewpoint)
        self.prototypes = Prototypes(classes, width)
        self.baseline = Baseline(width, settings.views - 1)
        self.disturber: Disturber | None = None
        if settings.disturbance == "adversary":
            self.disturber = Adversary(self.grid, width + classes, settings.disturbance_window)
        elif settings.disturbance != "none":
            self.disturber = Noise(self.grid, settings.disturbance, settings.disturbance_window)
        self.register_buffer("alpha", torch.ones(()))
        self.register_buffer("adversary_reward", torch.zeros(2))
        self._learning = [p for p in self.parameters() if p.requires_grad]
        self._adversarial: bool | None = None

    def lesson(self, step: int, progress: float) -> tuple[Tensor, int]:
        settings, metrics = self.settings, self.run.metrics
        epoch, samples = self.batch(step)
        rotation = settings.recognition_epochs + settings.adversary_epochs
        duel = settings.disturbance == "adversary"
        adversarial = duel and epoch % rotation >= settings.recognition_epochs
        self.enter_phase(adversarial)
        if duel and not adversarial:
            total, steps = self.adversary_reward
            self.alpha.copy_(torch.where(steps > 0, total / steps, self.alpha))
            self.adversary_reward.zero_()
        played = samples.repeat(settings.starts)
        experience = self.play(played, torch.ones_like(self.alpha) if adversarial else self.alpha)
        if adversarial:
            won = 1 - experience.right[1:].mean()
            self.adversary_reward += torch.stack([won, torch.ones_like(won)])
            metrics.tally("reward/adversary", won)
        else:
            self.record(played, experience.path, experience.right[-1])
            if settings.views > 1:
                metrics.tally("reward/recognition policy", experience.rewards)
        if duel:
            metrics.tally("alpha", self.alpha)
        losses = experience.losses.items()
        weighted = [getattr(settings.weights, name) * loss for name, loss in losses]
        # The adversary's episodes do not come out of the policy's budget.
        return torch.stack(weighted).sum(), 0 if adversarial else len(samples)

    def enter_phase(self, adversarial: bool) -> None:
        """One side learns while the other is held."""
        self.train(not adversarial)
        if adversarial != self._adversarial:
            self._adversarial = adversarial
            for parameter in self._learning:
                parameter.requires_grad_(not adversarial)
            if self.disturber:
                self.disturber.requires_grad_(adversarial)
            self.baseline.requires_grad_(True)  # both sides use it

    def play(self, samples: np.ndarray, alpha: Tensor) -> Experience:
        """One episode for each sample, with each move disturbed at the chance `alpha`."""
        labels = self.run.tensor(self.run.store.labels[samples])
        return self._score(self._roll_out(samples, alpha), labels)

    def _roll_out(self, samples: np.ndarray, alpha: Tensor) -> Trajectory:
        run, grid, settings, look = self.run, self.grid, self.settings, self.loader.on(samples)
        starts = run.rng.integers(grid.host.views, size=len(samples))
        planned = None
        if settings.moves != "learned":
            mover = getattr(movers, settings.moves)
            planned = run.tensor(movers.plan(mover, grid.host, starts, settings.views, run.rng))
        rollout = Rollout(grid, run.tensor(starts), settings.views, run.rng)
        kept, memory = Trajectory(rollout.path), None
        state = torch.zeros(len(samples), 2 * settings.width, device=run.device)
        for step in rollout:
            views, motion = rollout.views, rollout.motion
            if step:
                kept.forecasts.append(self.forecast(kept.hidden[-1], motion))
            feature = look(views)
            with fast_math(run.device):
                logits, state = (x.float() for x in self.fusion.step(feature, motion, state))
            hidden = hidden_of(state)
            kept.hidden.append(hidden)
            kept.logits.append(logits)
            if rollout.is_last:
                break

            if planned is not None:
                moves = planned[:, step]
            else:
                choice = categorical(self.model.policy(state, rollout.legal))
                moves = drawn = choice.sample()
                kept.entropies.append(choice.entropy())
                if self.disturber:
                    watched = torch.cat([hidden, logits.softmax(dim=1)], dim=1)
                    memory = self.disturber.watch(watched, motion, step / settings.views, memory)
                    disturbed, log_p, entropy = self.disturber.disturb(memory, views, moves)
                    applied = grid.uniform(run.rng, len(samples)) < alpha
                    moves = torch.where(applied, disturbed, moves)
                    kept.adversary_log_p.append(log_p * applied)
                    kept.entropies.append(entropy)
                # Equation 3 credits the disturbed move, although the policy did not draw it.
                credited = moves if settings.credit == "disturbed" else drawn
                kept.policy_log_p.append(choice.log_prob(credited))
            rollout.choose(moves)
        return kept

    def _score(self, kept: Trajectory, labels: Tensor) -> Experience:
        settings = self.settings
        hidden, logits = torch.stack(kept.hidden), torch.stack(kept.logits)
        right = (logits.argmax(dim=2) == labels).float()
        rewards = right[1:]
        if settings.reward == "progress":
            rewards = self.prototypes.got_nearer(hidden, labels).float()
        losses = {
            "category": torch.stack([functional.cross_entropy(x, labels) for x in logits]).sum()
        }
        if kept.forecasts:
            # Without centring, the hidden vector collapses to a constant that is easy to predict.
            actual = (hidden[1:] - hidden[1:].mean(dim=1, keepdim=True)).detach()
            likeness = functional.cosine_similarity(torch.stack(kept.forecasts), actual, dim=2)
            losses["forecast"] = _per_episode(1 - likeness)
        if kept.policy_log_p:
            advantage, log_p = (
                _centred_returns(rewards, settings.discount),
                torch.stack(kept.policy_log_p),
            )
            if settings.weights.baseline:
                true_belief = logits.softmax(dim=2).take_along_dim(labels[None, :, None], dim=2)
                errors = advantage - self.baseline(hidden[:-1], right[:-1], true_belief[:-1, :, 0])
                losses["baseline"], advantage = _per_episode(errors.square()), errors.detach()
            # Clamped, since lowering a forced move's log-probability has no bound otherwise.
            log_p = torch.where(advantage < 0, log_p.clamp(min=_MIN_LOG_PROBABILITY), log_p)
            losses["recognition"] = -_per_episode(log_p * advantage)
            losses["entropy"] = -_per_episode(torch.stack(kept.entropies))
            if kept.adversary_log_p:  # the game is zero-sum
                losses["adversary"] = _per_episode(torch.stack(kept.adversary_log_p) * advantage)
        if self.fusion.stop and settings.stop_cost and kept.policy_log_p:
            costs = settings.stop_cost * torch.arange(settings.views, device=labels.device)[:, None]
            losses["recognition"] -= self.fusion.stop.expected_reward(hidden, logits, right - costs)
        return Experience(losses, kept.path, right, rewards)


def _centred_returns(rewards: Tensor, discount: float) -> Tensor:
    """(moves, B): each reward plus the discounted later ones, less the batch's mean."""
    returns = rewards.clone()
    for move in reversed(range(len(returns) - 1)):
        returns[move] += discount * returns[move + 1]
    return returns - returns.mean(dim=1, keepdim=True)


def _per_episode(values: Tensor) -> Tensor:
    """(steps, B) -> summed over the steps, and averaged over the batch."""
    return values.mean(dim=1).sum()


def train(run: Run, settings: Settings) -> Trained:
    learner = Learner(run, settings)
    return learner.train_by(learner.lesson)
