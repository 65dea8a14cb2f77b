"""The default recipe's encoder: a view's evidence for each class, its novelty and its pose."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.learn.recipes.default.detail_check import CENTRE, DetailCheck
from activerec_ros.learn.recipes.default.principal_axes import fixed_layer, principal_axes, project
from activerec_ros.learn.tensors import to_channels, upload

CONTEXT = 96
_APPEARANCE = 192
_MOST_CENTRES, _CENTRES_PER_CLASS = 2048, 64
_SHRINKAGE = 0.02
_EMPTY_FROM, _EMPTY_POWER = -5.0, 0.25
"""Above these log-odds of an empty scene, distances stretch by this power of the odds."""
Batches = Iterable[tuple[Tensor, Tensor]]
"""Images from 0 to 1, and their labels."""


class Reading(NamedTuple):
    """The parts of the encoder's output."""

    evidence: Tensor
    """(..., classes) log-odds against the view's best guess."""
    distance: Tensor
    """(..., classes) from the nearest training views of each class; about 1 is typical."""
    mismatch: Tensor
    """(..., 1) between the distinguishing detail and the best guess's; zero if not checked."""
    context: Tensor
    """(..., CONTEXT) the main ways in which views differ, which is mostly pose."""
    embedding: Tensor
    """(..., EMBEDDING) for a joint head; empty without one."""

    @classmethod
    def of(cls, feature: Tensor, classes: int) -> "Reading":
        sizes = [classes, classes, 1, CONTEXT]
        return cls(*feature.split([*sizes, feature.shape[-1] - sum(sizes)], dim=-1))


class Description(NamedTuple):
    """The output of a `TrunkReader`."""

    logits: Tensor
    """(B, classes + 1); the last is for an empty scene."""
    embedding: Tensor
    appearance: Tensor
    layout: Tensor
    spot: Tensor | None
    """(B, 2) x and y of the distinguishing detail, from -1 to 1."""


class ViewEncoder(nn.Module):
    centres: Tensor

    def __init__(self, reader: nn.Module, size: int, classes: int, checks_detail: bool) -> None:
        super().__init__()
        self.reader, self.classes = reader, classes
        self.check = DetailCheck(classes) if checks_detail else None
        with torch.no_grad():
            example = reader.eval()(torch.zeros(1, 3, size, size))
        appearance = example.appearance.shape[1]
        self.whiten = fixed_layer(appearance, min(appearance, _APPEARANCE))
        self.context = fixed_layer(example.layout.shape[1], CONTEXT)
        per_class = max(4, min(_CENTRES_PER_CLASS, _MOST_CENTRES // classes))
        self.register_buffer("centres", torch.zeros(classes, per_class, self.whiten.out_features))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.read(to_channels(pictures))

    def read(self, images: Tensor) -> Tensor:
        logits, embedding, appearance, layout, spot = self.reader(images)
        with torch.autocast(images.device.type, enabled=False):
            logits, empty = logits[:, :-1], logits[:, -1:]
            squared = _squared_distances(self.whiten(appearance), self.centres.flatten(0, 1))
            nearest = squared.unflatten(1, self.centres.shape[:2]).amin(dim=2)
            empty_odds = empty - logits.logsumexp(dim=1, keepdim=True)
            stretch = (_EMPTY_POWER * (empty_odds - _EMPTY_FROM).clamp(0.0, 20.0)).exp()
            reading = Reading(
                logits - logits.amax(dim=1, keepdim=True),
                nearest.clamp(min=0).sqrt() * stretch,
                self.check(images, spot, logits.argmax(dim=1)) if self.check else 0 * empty,
                self.context(layout),
                embedding,
            )
            return torch.cat(reading, dim=1)

    @torch.no_grad()
    def remember_views(self, batches: Batches) -> None:
        """Fits the context's axes, and a Gaussian mixture per class with one shared covariance."""
        described = [(*self.reader(images)[2:4], labels) for images, labels in batches]
        with torch.autocast(self.centres.device.type, enabled=False):
            self._fit(*map(torch.cat, zip(*described, strict=True)))

    @torch.no_grad()
    def remember_details(self, batches: Batches) -> None:
        """Keeps examples of the distinguishing detail, from views that show it."""
        assert self.check
        details = [
            (self.check.describe(images, self.reader(images).spot)[:, CENTRE], labels)
            for images, labels in batches
        ]
        with torch.autocast(self.centres.device.type, enabled=False):
            self.check.remember(*map(torch.cat, zip(*details, strict=True)))

    def _fit(self, appearance: Tensor, layout: Tensor, labels: Tensor) -> None:
        axes, spread = principal_axes(layout, CONTEXT)
        project(
            self.context, axes / (spread * spread.mean()).sqrt().clamp(min=1e-4), layout.mean(0)
        )

        scale = appearance.std(dim=0) + 0.1 * appearance.std(dim=0).mean() + 1e-6
        mean = appearance.mean(dim=0)
        axes = principal_axes(appearance / scale, self.whiten.out_features)[0] / scale[:, None]
        points = (appearance - mean) @ axes
        residuals = torch.empty_like(points)
        for label in labels.unique():
            members = points[labels == label]
            self.centres[label], nearest = _k_means(members, self.centres.shape[1])
            residuals[labels == label] = members - self.centres[label, nearest]
        variances, rotation = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
        whitening = (
            rotation / ((variances + _SHRINKAGE * variances.mean() + 1e-6) * len(variances)).sqrt()
        )
        project(self.whiten, axes @ whitening, mean)
        self.centres.copy_(self.centres @ whitening)


def _squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    return (
        points.square().sum(dim=1, keepdim=True)
        - 2 * points @ centres.T
        + centres.square().sum(dim=1)
    )


def _k_means(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The centres, and each point's nearest. Few points get few distinct centres, so that the
    distances that remain still say how far an unseen view will be."""
    distinct = max(1, min(count, len(points) // 8))
    if distinct == 1:  # OpenCV would take a single point for a list of numbers
        return points.mean(dim=0).expand(count, -1), points.new_zeros(len(points)).long()
    cv2.setRNGSeed(0)
    iterations, rows = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0), points.cpu().numpy()
    _, nearest, centres = cv2.kmeans(rows, distinct, None, iterations, 1, cv2.KMEANS_PP_CENTERS)
    centres = centres[np.arange(count) % distinct]
    return upload(centres, points.device), upload(nearest[:, 0], points.device).long()
