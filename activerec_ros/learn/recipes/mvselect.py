"""A Q-learner in the style of MVSelect (Hou, Gould and Zheng, 2024), held to the rig's moves.

Views are fused by their features' maximum. The only reward is for being right after the last view.
The recognizer and the values train together, on random moves at first.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rollout import Rollout
from activerec_ros.core.stopping import MOST_VIEWS
from activerec_ros.learn.components.end_to_end import CommonSettings, EndToEnd
from activerec_ros.learn.components.visit_counts import CountingFusion
from activerec_ros.learn.model import ILLEGAL, Model
from activerec_ros.learn.run import Run, Trained


class Settings(CommonSettings):
    """config/recipes/mvselect.yaml explains each."""

    views: int = Field(ge=2, le=MOST_VIEWS)
    discount: float = Field(gt=0, le=1)
    value_weight: float = Field(gt=0)
    random_share: float = Field(ge=0, lt=1)
    least_exploration: float = Field(ge=0, le=1)


class MaxFusion(nn.Module):
    """The state is the maximum of the features, then the latest one, which shows the pose."""

    def __init__(self, classes: int, width: int, dropout: float) -> None:
        super().__init__()
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, classes))

    def forward(self, feature: Tensor, motion: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        pooled = torch.maximum(state[:, : feature.shape[1]], feature)
        belief = self.classifier(pooled).softmax(dim=1)
        return belief, 0 * motion[:, 0], torch.cat([pooled, feature], dim=1)


class Values(nn.Module):
    """One branch reads the features, and one the cameras: those used so far, and the latest."""

    def __init__(self, grid: ViewGrid, width: int) -> None:
        super().__init__()
        self._sizes = [2 * width, 2 * grid.views]
        self.features = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.cameras = nn.Sequential(nn.Linear(2 * grid.views, width), nn.ReLU())
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, grid.moves))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        features, cameras = state.split(self._sizes, dim=1)
        both = self.features(features) + self.cameras(cameras)
        return torch.where(legal, self.head(both), ILLEGAL)


class Learner(EndToEnd):
    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run, settings)
        self.settings, grid = settings, run.store.grid
        self.pooling = MaxFusion(len(run.store.classes), settings.width, settings.dropout)
        fusion = CountingFusion(self.pooling, 2 * settings.width, grid)
        self.model = Model(self.encoder, fusion, Values(grid, settings.width), sum(fusion.sizes))

    def lesson(self, step: int, progress: float) -> tuple[Tensor, int]:
        run, grid, settings, model = self.run, self.grid, self.settings, self.model
        self.train()
        samples = self.batch(step)[1]
        exploration = max((1 - progress) / (1 - settings.random_share), settings.least_exploration)
        labels, look = run.tensor(run.store.labels[samples]), self.loader.on(samples)
        rollout = Rollout(grid, grid.random_views(len(samples), run.rng), settings.views, run.rng)
        state = torch.zeros(len(samples), model.state_size, device=run.device)
        losses, taken, best = [], [], []
        for _ in rollout:
            views = rollout.views
            _, _, state = model.fusion(look(views), rollout.motion, state)
            logits = self.pooling.classifier(state[:, : settings.width])
            losses.append(functional.cross_entropy(logits, labels))
            values = model.policy(state, rollout.legal)
            explores = grid.uniform(run.rng, len(samples)) < exploration
            moves = torch.where(explores, grid.random_moves(views, run.rng), values.argmax(dim=1))
            taken.append(values.gather(1, moves[:, None])[:, 0])
            best.append(values.detach().amax(dim=1))
            rollout.choose(moves)
        right = (logits.argmax(dim=1) == labels).float()
        targets = torch.stack([*(settings.discount * value for value in best[1:-1]), right])
        errors = functional.smooth_l1_loss(torch.stack(taken[:-1]), targets)
        losses.append(settings.value_weight * settings.views * errors)
        self.record(samples, rollout.path, right)
        run.metrics.tally("reward/recognition policy", right)
        return torch.stack(losses).sum(), len(samples)


def train(run: Run, settings: Settings) -> Trained:
    learner = Learner(run, settings)
    return learner.train_by(learner.lesson)
