"""Stage 2: fits the pooling's thresholds and weights on held-out samples."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.core.rollout import Rollout
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.pooling import Pooling
from activerec_ros.learn.run import Run

_SEPARATING_ODDS, _SEPARATING_DISTANCE = 9.0, 1.5
_WALKS, _WALK_LENGTH = 2048, 5
_PRIOR = 0.01


def fit_thresholds(
    pooling: Pooling, table: FeatureTable, support: float, familiar_share: float
) -> float:
    """Returns the novelty above which an object is `unknown`.

    Args:
        support, familiar_share: see `Settings`.
    """
    alone = _own_class(table, table.clear.evidence.softmax(dim=-1))
    distance = _own_class(table, table.clear.distance)
    for label in table.labels.unique():
        pooling.min_support[label] = support * alone[table.labels == label].amax(dim=1).median()
    supports = alone >= pooling.min_support[table.labels, None]
    supporting = distance[supports]
    pooling.matching.copy_(table.clear.mismatch[supports].quantile(familiar_share).clamp(min=1e-3))
    pooling.familiar.copy_(supporting.quantile(familiar_share).clamp(min=1e-3))
    return max(1.25, 1.1 * float(supporting.quantile(0.999) / pooling.familiar))


def inseparable_pairs(table: FeatureTable, classes: list[str]) -> list[list[str]]:
    """Pairs of classes for most of whose samples no view favours the right one."""
    evidence = table.clear.evidence
    margins = (_own_class(table, evidence)[..., None] - evidence).amax(dim=1)
    distance = table.clear.distance
    relative_distance = (distance / _own_class(table, distance)[..., None]).median(dim=1).values
    separates = (margins > np.log(_SEPARATING_ODDS)) | (relative_distance > _SEPARATING_DISTANCE)
    members = functional.one_hot(table.labels, len(classes)).float()
    separated = members.T @ separates.float() / members.sum(dim=0)[:, None]
    pairs = ((separated + separated.T) / 2 < 0.5).triu(1).nonzero().tolist()
    return [[classes[a], classes[b]] for a, b in pairs]


def _own_class(table: FeatureTable, values: Tensor) -> Tensor:
    """(samples, views, classes) -> (samples, views)"""
    return values.take_along_dim(table.labels[:, None, None], dim=2)[..., 0]


def fit_mix(run: Run, pooling: Pooling, table: FeatureTable) -> None:
    """Minimises the log loss along random walks. A prior keeps the weights near their start."""
    grid, rng = run.store.grid, run.rng
    rows, views = rng.integers(len(table), size=_WALKS), rng.integers(grid.views, size=_WALKS)
    labels = table.labels[run.tensor(rows)]
    rollout, walk = Rollout(grid, views, _WALK_LENGTH, rng), []
    for _ in rollout:
        walk.append(table.read(*map(run.tensor, (rows, rollout.views, rng.random(_WALKS) < 0.3))))
        rollout.choose(grid.random_moves(rollout.views, rng))
    parameters: list[Tensor] = [pooling.powers, pooling.mix]
    pooling.requires_grad_(False)
    for parameter in parameters:
        parameter.requires_grad_(True)
    start = torch.cat(parameters).detach()
    optimizer = torch.optim.LBFGS(parameters, max_iter=20, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total, pool = _PRIOR * (torch.cat(parameters) - start).square().sum(), pooling.empty(_WALKS)
        for view in walk:
            pool = pooling.add(pool, view)
            total = total + functional.cross_entropy(pooling.logits(pool), labels) / _WALK_LENGTH
        total.backward()
        return total

    optimizer.step(loss)
    pooling.requires_grad_(False)
