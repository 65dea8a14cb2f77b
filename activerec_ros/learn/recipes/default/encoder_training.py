"""Stage 1: trains the encoder on single pictures, drawn from every viewpoint."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.faults import occlude
from activerec_ros.learn.components.augment import augment, empty_scenes
from activerec_ros.learn.fitting import Course
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.recipes.default.curriculum import Curriculum
from activerec_ros.learn.recipes.default.encoder import ViewEncoder
from activerec_ros.learn.recipes.default.joint_head import JointHead
from activerec_ros.learn.recipes.default.settings import Settings
from activerec_ros.learn.recipes.default.trunk_reader import TrunkReader
from activerec_ros.learn.run import Run
from activerec_ros.learn.tensors import fast_math, to_channels

_PICTURES_PER_EPISODE = 5
_BAG = 4
"""Views of one sample that a joint head is shown together."""
_EMPTY_SCENES = 2
_CHUNK = 128
_VALIDATION_BATCH, _MOST_VALIDATION_PICTURES = 32, 1024


class ViewTraining:
    def __init__(
        self,
        run: Run,
        reader: TrunkReader,
        joint: JointHead | None,
        curriculum: Curriculum,
        settings: Settings,
        batch_size: int,
    ) -> None:
        self._run, self._reader, self._joint = run, reader, joint
        self._curriculum, self._settings, self._batch_size = curriculum, settings, batch_size
        self._learners = nn.ModuleList([reader, joint] if joint else [reader])
        inner = reader.trunk.muon_weights()
        optimizer = MixedOptimizer(
            self._learners, settings.adam_learning_rate, inner, settings.learning_rate
        )
        self.course = Course("recognizer", self._learners, optimizer, self._lesson, self._validate)

    def _lesson(self, step: int, progress: float) -> tuple[Tensor, int]:
        reader, settings, rng = self._reader, self._settings, self._run.rng
        self._learners.train()
        if reader.trunk.frozen:
            reader.trunk.eval()
        bag = _BAG if self._joint else 1
        rows = self._curriculum.random_rows(self._batch_size // bag, rng).repeat(bag)
        views = self._curriculum.draw_views(rows, rng)
        images, differences = self._images(rows, views)
        targets = functional.pad(self._run.tensor(self._curriculum.targets(rows, views)), (0, 1))
        images[:_EMPTY_SCENES] = empty_scenes(images[:_EMPTY_SCENES])
        targets[:_EMPTY_SCENES, :-1], targets[:_EMPTY_SCENES, -1] = 0, 1
        with fast_math(self._run.device):
            logits, embeddings, heat = reader.classify(images)
        loss = functional.cross_entropy(logits, targets)
        if differences is not None:
            where = functional.adaptive_avg_pool2d(differences, heat.shape[2]).flatten(1)
            discriminative = targets[:, :-1].amax(dim=1, keepdim=True) ** 4
            where = discriminative * where / (where.sum(dim=1, keepdim=True) + 1e-9)
            loss = loss + settings.localization_weight * functional.cross_entropy(
                heat.flatten(1), where
            )
        if self._joint:  # the first bag holds the empty scenes
            together = self._joint.after_each_view(embeddings[_BAG:].unflatten(0, (-1, _BAG)))
            loss = loss + functional.cross_entropy(together.flatten(0, 1), targets[_BAG:, :-1])
        run, samples = self._run, self._curriculum.samples[rows][_EMPTY_SCENES:]
        run.metrics.visit(samples, run.tensor(views[_EMPTY_SCENES:, None]))
        right = logits[_EMPTY_SCENES:].argmax(dim=1) == run.tensor(run.store.labels[samples])
        run.metrics.tally("accuracy/training", right)
        return loss, self._batch_size // _PICTURES_PER_EPISODE

    def _validate(self, count: int) -> float:
        """Of single pictures, like the training accuracy. Nothing is chosen by it."""
        run, rng, right = self._run, np.random.default_rng(0), []
        validation = run.store.split("val")
        for _ in range(min(count, _MOST_VALIDATION_PICTURES) // _VALIDATION_BATCH):
            samples = rng.choice(validation, _VALIDATION_BATCH)
            pictures = run.store.pictures(
                samples, rng.integers(run.store.grid.views, size=len(samples))
            )
            with fast_math(run.device):
                logits = self._reader.classify(to_channels(run.tensor(pictures)))[0]
            right.append(logits.argmax(dim=1) == run.tensor(run.store.labels[samples]))
        return float(torch.cat(right).float().mean())

    def remember(self, encoder: ViewEncoder, pictures: int) -> None:
        """Fits the trained encoder's novelty measures to some of the training views."""
        curriculum, rng = self._curriculum, self._run.rng
        rows = curriculum.rows_of_each_class(max(pictures // encoder.classes, 40), rng)
        with fast_math(self._run.device):
            encoder.eval().remember_views(self._batches(rows, curriculum.draw_views(rows, rng)))
            if encoder.check:
                discriminative = curriculum.discriminative_views(encoder.check.capacity, rng)
                encoder.remember_details(self._batches(*discriminative, any_likely_class=False))

    def _batches(
        self, rows: np.ndarray, views: np.ndarray, any_likely_class: bool = True
    ) -> Iterator[tuple[Tensor, Tensor]]:
        run, curriculum = self._run, self._curriculum
        for chunk in np.array_split(np.arange(len(rows)), len(rows) // _CHUNK + 1):
            samples = curriculum.samples[rows[chunk]]
            labels = run.tensor(run.store.labels[samples])
            if any_likely_class:
                targets = run.tensor(curriculum.targets(rows[chunk], views[chunk]))
                labels = torch.multinomial(targets, 1)[:, 0]
            yield to_channels(run.tensor(run.store.pictures(samples, views[chunk]))), labels

    def _images(self, rows: np.ndarray, views: np.ndarray) -> tuple[Tensor, Tensor | None]:
        """Augmented images, and for parts a map of where each differs from a look-alike."""
        run, differences = self._run, None
        pictures = run.store.pictures(self._curriculum.samples[rows], views)
        if (look_alikes := self._curriculum.look_alikes(rows, run.rng)) is not None:
            others = run.store.pictures(look_alikes, views)
            differences = run.tensor(np.maximum(pictures, others) - np.minimum(pictures, others))
            differences = differences.amax(dim=3)[:, None].float()
        if run.store.vectors:  # no pictures, so there is nothing to cover or to warp
            return to_channels(run.tensor(pictures)), None
        occlusion = 0 if self._settings.disturbance == "none" else self._settings.occlusion
        covered = np.flatnonzero(run.rng.random(len(rows)) < occlusion)
        pictures[covered] = occlude(pictures[covered], run.rng)
        zoom = 0.06 if self._joint else 0.02  # size may be all that differs between two parts
        return augment(to_channels(run.tensor(pictures)), zoom, differences)
