"""Trains the view encoder on single pictures from every viewpoint, so that it cannot linger."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.core.faults import occlude
from activerec_ros.learn.augment import augment, empty_scenes
from activerec_ros.learn.budget import Stage
from activerec_ros.learn.counterfeits import counterfeit
from activerec_ros.learn.model import fast_math, to_channels
from activerec_ros.learn.run import Run
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.view_encoder import Description, ViewEncoder

PICTURES_PER_EPISODE = 5
_EMPTY_SCENES = 2
_CHUNK = 128
_ADAM_RATE = 2e-3
_FORGING_STARTS = 0.3
_TOLD_LOSS = 0.3


class ViewTraining:
    """Args:
    occlusion: the share of pictures that are partly covered.
    zoom: see `augment`.
    """

    def __init__(
        self,
        run: Run,
        encoder: ViewEncoder,
        samples: np.ndarray,
        occlusion: float,
        zoom: float,
        counterfeits: bool,
        learning_rate: float,
    ) -> None:
        self._run, self._encoder, self._samples = run, encoder, samples
        self._occlusion, self._zoom = occlusion, zoom
        self._counterfeits = counterfeits
        self._pending: Tensor | None = None
        labels = run.store.labels[samples]
        # Halfway to equal classes: a store's class sizes are only a weak hint of a rig's.
        chances = np.bincount(labels)[labels] ** -0.5
        self._cumulative = np.cumsum(chances / chances.sum())[:-1]
        inner = [
            p for p in encoder.parameters() if p.requires_grad and p.ndim == 4 and p.shape[1] > 6
        ]
        self.optimizer = MixedOptimizer(encoder, inner, learning_rate, _ADAM_RATE)

    def step(self, stage: Stage, batch_size: int) -> None:
        encoder = self._encoder.train()
        if encoder.trunk.frozen:
            encoder.trunk.eval()
        images, labels = self._draw(batch_size, self._occlusion)
        images = augment(images, self._zoom)
        others = empty_scenes(images[:_EMPTY_SCENES])
        if self._pending is not None:
            others = torch.cat([others, self._pending])
        images[: len(others)], labels[: len(others)] = others, encoder.classes
        with fast_math(self._run.device):
            losses = functional.cross_entropy(encoder.classify(images), labels, reduction="none")
        losses.mean().backward()
        if self._counterfeits and stage.progress > _FORGING_STARTS:
            told = ((losses < _TOLD_LOSS) & (labels < encoder.classes)).nonzero()[
                -batch_size // 8 :, 0
            ]
            self._pending = counterfeit(encoder, images[told], labels[told]) if len(told) else None
        self.optimizer.step(stage.progress)
        stage.count(batch_size // PICTURES_PER_EPISODE)

    @torch.no_grad()
    def remember(self, pictures: int) -> None:
        """Shows the trained encoder what familiar views are."""
        encoder, store = self._encoder.eval(), self._run.store
        per_class = max(1, pictures // encoder.classes)
        members = [
            self._samples[store.labels[self._samples] == label] for label in range(encoder.classes)
        ]
        samples = np.concatenate([self._run.rng.choice(group, per_class) for group in members])
        described, labels = [], []
        for chunk in np.array_split(samples, -(-len(samples) // _CHUNK)):
            images, chunk_labels = self._load(chunk, occlusion=0)
            with fast_math(self._run.device):
                described.append(encoder.describe(images))
            labels.append(chunk_labels)
        encoder.remember(
            Description(*map(torch.cat, zip(*described, strict=True))), torch.cat(labels)
        )

    def _draw(self, count: int, occlusion: float) -> tuple[Tensor, Tensor]:
        return self._load(
            self._samples[np.searchsorted(self._cumulative, self._run.rng.random(count))], occlusion
        )

    def _load(self, samples: np.ndarray, occlusion: float) -> tuple[Tensor, Tensor]:
        store, rng, device = self._run.store, self._run.rng, self._run.device
        pictures = store.pictures(samples, rng.integers(store.grid.views, size=len(samples)))
        covered = rng.random(len(samples)) < occlusion
        pictures[covered] = occlude(pictures[covered], rng)
        labels = torch.as_tensor(store.labels[samples], device=device)
        return to_channels(torch.as_tensor(pictures, device=device)), labels
