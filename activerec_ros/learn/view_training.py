"""Trains the view encoder on single pictures from every viewpoint, so that it cannot linger."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.faults import occlude
from activerec_ros.learn.augment import augment, empty_scenes
from activerec_ros.learn.budget import Stage
from activerec_ros.learn.counterfeits import counterfeit
from activerec_ros.learn.curriculum import Curriculum
from activerec_ros.learn.joint_head import JointHead
from activerec_ros.learn.model import fast_math, to_channels
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.run import Run
from activerec_ros.learn.view_encoder import Description, ViewEncoder

_PICTURES_PER_EPISODE = 5
_BAG = 4
"""Views of one sample that a joint head is shown together."""
_EMPTY_SCENES = 2
_CHUNK = 128
_ADAM_RATE = 2e-3
_FORGING_STARTS = 0.3
_TOLD = 0.7


@dataclass(frozen=True)
class Regimen:
    batch_size: int
    learning_rate: float
    occlusion: float
    """The share of pictures that are partly covered."""
    zoom: float
    counterfeits: bool


class ViewTraining:
    def __init__(
        self,
        run: Run,
        encoder: ViewEncoder,
        joint: JointHead | None,
        curriculum: Curriculum,
        regimen: Regimen,
    ) -> None:
        self._run, self._encoder, self._joint = run, encoder, joint
        self._curriculum, self._regimen = curriculum, regimen
        self.learners = nn.ModuleList([encoder, joint] if joint else [encoder])
        self._forged: Tensor | None = None
        inner = encoder.trunk.muon_weights()
        self.optimizer = MixedOptimizer(self.learners, inner, regimen.learning_rate, _ADAM_RATE)

    def step(self, stage: Stage) -> None:
        encoder, regimen = self._encoder, self._regimen
        self.learners.train()
        if encoder.trunk.frozen:
            encoder.trunk.eval()
        bag = _BAG if self._joint else 1
        rows = self._curriculum.random_rows(regimen.batch_size // bag, self._run.rng).repeat(bag)
        images, targets = self._draw(rows, regimen.occlusion)
        images, targets = augment(images, regimen.zoom), functional.pad(targets, (0, 1))
        others = empty_scenes(images[:_EMPTY_SCENES])
        if self._forged is not None:
            others = torch.cat([others, self._forged])
        images[: len(others)] = others
        targets[: len(others), :-1], targets[: len(others), -1] = 0, 1
        with fast_math(self._run.device):
            logits, embeddings = encoder.classify(images)
        loss = functional.cross_entropy(logits, targets)
        if self._joint:  # the first bag holds the empty scenes
            together = self._joint.after_each_view(embeddings[_BAG:].unflatten(0, (-1, _BAG)))
            loss = loss + functional.cross_entropy(together.flatten(0, 1), targets[_BAG:, :-1])
        loss.backward()
        self.optimizer.step(stage.progress)
        if regimen.counterfeits and stage.progress > _FORGING_STARTS:
            agreement, labels = (logits.detach().softmax(dim=1) * targets)[:, :-1].max(dim=1)
            told = (agreement > _TOLD).nonzero()[: regimen.batch_size // 6, 0]
            self._forged = counterfeit(encoder, images[told], labels[told]) if len(told) else None
        stage.count(regimen.batch_size // _PICTURES_PER_EPISODE)

    @torch.no_grad()
    def remember(self, pictures: int) -> None:
        """Shows the trained encoder what familiar views are."""
        encoder, described, labels = self._encoder.eval(), [], []
        rows = self._curriculum.rows_of_each_class(
            max(pictures // encoder.classes, 40), self._run.rng
        )
        for chunk in np.array_split(rows, len(rows) // _CHUNK + 1):
            images, targets = self._draw(chunk, occlusion=0)
            with fast_math(self._run.device):
                described.append(encoder.describe(images))
            labels.append(torch.multinomial(targets, 1)[:, 0])
        encoder.remember(
            Description(*map(torch.cat, zip(*described, strict=True))), torch.cat(labels)
        )

    def _draw(self, rows: np.ndarray, occlusion: float) -> tuple[Tensor, Tensor]:
        rng, device = self._run.rng, self._run.device
        pictures, targets = self._curriculum.draw(rows, rng)
        covered = np.flatnonzero(rng.random(len(rows)) < occlusion)
        pictures[covered] = occlude(pictures[covered], rng)
        return to_channels(torch.as_tensor(pictures, device=device)), torch.as_tensor(
            targets, device=device
        )
