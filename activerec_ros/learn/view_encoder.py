"""The default recipe's encoder: what a view says, how novel it is, and what pose it shows."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.joint_head import EMBEDDING
from activerec_ros.learn.model import to_channels
from activerec_ros.learn.trunks import Trunk

CONTEXT = 96
_APPEARANCE = 192
_LAYOUT_SIDE = 4
_MOST_CENTRES, _CENTRES_PER_CLASS = 2048, 64
_SHRINKAGE = 0.02
_HARMLESS_ALARM, _ALARM_WEIGHT = -5.0, 0.25
"""Above these log-odds, an alarm stretches the distances by this power of the odds."""


class Reading(NamedTuple):
    """A feature vector, taken apart."""

    evidence: Tensor
    """(..., classes) log-odds against the view's best guess."""
    distance: Tensor
    """(..., classes) from the nearest training views of each class; about 1 is typical."""
    alarm: Tensor
    """(..., 1) the chance that it shows nothing, or a counterfeit."""
    context: Tensor
    """(..., CONTEXT) the main ways in which views differ, which is mostly pose."""
    embedding: Tensor
    """(..., EMBEDDING) for a joint head; empty without one."""

    @classmethod
    def of(cls, feature: Tensor, classes: int) -> "Reading":
        sizes = [classes, classes, 1, CONTEXT]
        return cls(*feature.split([*sizes, feature.shape[-1] - sum(sizes)], dim=-1))


class Description(NamedTuple):
    logits: Tensor
    """(B, classes + 1); the last is for the alarm."""
    embedding: Tensor
    appearance: Tensor
    layout: Tensor


class ViewEncoder(nn.Module):
    centres: Tensor

    def __init__(self, trunk: Trunk, size: int, classes: int, embeds: bool) -> None:
        super().__init__()
        self.trunk, self.classes = trunk, classes
        with torch.no_grad():
            maps = trunk.eval()(torch.zeros(1, 3, size, size))
        pooled = 2 * maps[-1].shape[1]
        self.norm = nn.BatchNorm1d(pooled)
        self.head = nn.Linear(pooled, classes + 1 + EMBEDDING * embeds)
        appearance, layout = _appearance(maps).shape[1], _layout(maps).shape[1]
        self.whiten = nn.Linear(appearance, min(appearance, _APPEARANCE)).requires_grad_(False)
        self.context = nn.Linear(layout, CONTEXT).requires_grad_(False)
        per_class = max(4, min(_CENTRES_PER_CLASS, _MOST_CENTRES // classes))
        self.register_buffer("centres", torch.zeros(classes, per_class, self.whiten.out_features))

    def classify(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the embedding."""
        return self._heads(self.trunk(images))

    def describe(self, images: Tensor) -> Description:
        maps = self.trunk(images)
        return Description(*self._heads(maps), _appearance(maps), _layout(maps))

    def forward(self, pictures: Tensor) -> Tensor:
        logits, embedding, appearance, layout = self.describe(to_channels(pictures))
        with torch.autocast(pictures.device.type, enabled=False):
            squared = _squared_distances(self.whiten(appearance), self.centres.flatten(0, 1))
            nearest = squared.unflatten(1, self.centres.shape[:2]).amin(dim=2)
            alarm = logits[:, -1:] - logits[:, :-1].logsumexp(dim=1, keepdim=True)
            stretch = (_ALARM_WEIGHT * (alarm - _HARMLESS_ALARM).clamp(0.0, 20.0)).exp()
            distance = nearest.clamp(min=0).sqrt() * stretch
            evidence = logits[:, :-1] - logits[:, :-1].amax(dim=1, keepdim=True)
            return torch.cat(
                [evidence, distance, alarm.sigmoid(), self.context(layout), embedding], dim=1
            )

    @torch.no_grad()
    def remember(self, views: Description, labels: Tensor) -> None:
        """Fits the context's axes, and a Gaussian mixture per class with one shared covariance."""
        axes, spread = _principal_axes(views.layout, CONTEXT)
        _set(
            self.context,
            axes / (spread * spread.mean()).sqrt().clamp(min=1e-4),
            views.layout.mean(dim=0),
        )

        scale = views.appearance.std(dim=0) + 0.1 * views.appearance.std(dim=0).mean() + 1e-6
        mean = views.appearance.mean(dim=0)
        axes = (
            _principal_axes(views.appearance / scale, self.whiten.out_features)[0] / scale[:, None]
        )
        points = (views.appearance - mean) @ axes
        residuals = torch.empty_like(points)
        for label in range(self.classes):
            members = points[labels == label]
            self.centres[label], nearest = _k_means(members, self.centres.shape[1])
            residuals[labels == label] = members - self.centres[label, nearest]
        variances, rotation = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
        whitening = (
            rotation / ((variances + _SHRINKAGE * variances.mean() + 1e-6) * len(variances)).sqrt()
        )
        _set(self.whiten, axes @ whitening, mean)
        self.centres.copy_(self.centres @ whitening)

    def _heads(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        pooled = _appearance(maps[-1:])
        with torch.autocast(pooled.device.type, enabled=False):
            outputs = self.head(self.norm(pooled))
        return outputs[:, : self.classes + 1], outputs[:, self.classes + 1 :].relu()


def _appearance(maps: list[Tensor]) -> Tensor:
    """The maximum keeps a small detail that the mean would drown."""
    pools = [(m.mean(dim=(2, 3)), functional.max_pool2d(m, m.shape[2:]).flatten(1)) for m in maps]
    return torch.cat([pool for pair in pools for pool in pair], dim=1).float()


def _layout(maps: list[Tensor]) -> Tensor:
    """Keeps where things are in the picture, which tells the policy which way to turn."""
    return (
        functional.avg_pool2d(maps[-1], max(1, maps[-1].shape[2] // _LAYOUT_SIDE))
        .flatten(1)
        .float()
    )


def _squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    return (
        points.square().sum(dim=1, keepdim=True)
        - 2 * points @ centres.T
        + centres.square().sum(dim=1)
    )


def _principal_axes(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """(dimensions, count) and the deviation along each; zeros where the points span fewer."""
    _, singular, axes = torch.pca_lowrank(points, min(count, *points.shape))
    missing = (0, count - len(singular))
    return functional.pad(axes, missing), functional.pad(singular, missing) / len(points) ** 0.5


def _k_means(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The centres, and each point's nearest. Few points get few distinct centres, so that the
    distances that remain still say how far an unseen view will be."""
    distinct = max(1, min(count, len(points) // 8))
    centres = points[torch.randperm(len(points))[:distinct]]
    for _ in range(10):
        nearest = _squared_distances(points, centres).argmin(dim=1)
        members = functional.one_hot(nearest, distinct).float()
        centres = (members.T @ points + 1e-3 * centres) / (members.sum(dim=0)[:, None] + 1e-3)
    return centres[torch.arange(count) % distinct], nearest


def _set(layer: nn.Linear, axes: Tensor, origin: Tensor) -> None:
    layer.weight.copy_(axes.T)
    layer.bias.copy_(-origin @ axes)
