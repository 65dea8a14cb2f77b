"""What the recipes that train everything together have in common: the paper's, and MVSelect."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from activerec_ros.core.documents import Document
from activerec_ros.core.stopping import MOST_VIEWS, StopRule
from activerec_ros.learn.components.encoder import Encoder
from activerec_ros.learn.components.view_loader import ViewLoader
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.fitting import Course, fit
from activerec_ros.learn.model import Model
from activerec_ros.learn.optimizers import MixedOptimizer
from activerec_ros.learn.run import Run, Trained

_MAX_GRAD_NORM = 5.0
_LEAST_MUON_SIDE = 32
"""Thinner matrices are first or last layers, which AdamW trains better."""


class CommonSettings(Document):
    views: int = Field(ge=1, le=MOST_VIEWS)
    encoder: str
    frozen: bool
    pixels: int | None = Field(ge=8)
    width: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    muon_learning_rate: PositiveFloat | None
    weight_decay: NonNegativeFloat
    dropout: float = Field(ge=0, lt=1)


class EndToEnd(nn.Module):
    """A subclass sets `model`, and passes its training step to `train_by`."""

    model: Model

    def __init__(self, run: Run, settings: CommonSettings) -> None:
        super().__init__()
        self.run, self._common = run, settings
        self.grid = DeviceGrid(run.store.grid, run.device)
        self.encoder = Encoder(
            run.store, settings.encoder, settings.frozen, settings.pixels, settings.width
        )
        self.loader = ViewLoader(run.store, self.encoder, run.device)
        self._training = run.store.split("train")
        self._seed = int(run.rng.integers(1 << 62))
        self._batches: tuple[int, list[np.ndarray]] = -1, []

    def batch(self, step: int) -> tuple[int, np.ndarray]:
        """The step's epoch, and this process's samples. An epoch uses each sample once."""
        group = self.run.group
        share = -(-len(self._training) // group.size)
        steps = -(-share // self._common.batch_size)
        epoch = step // steps
        if epoch != self._batches[0]:
            order = np.random.default_rng([self._seed, epoch]).permutation(self._training)
            self._batches = epoch, np.array_split(np.roll(order, group.rank * share)[:share], steps)
        return epoch, self._batches[1][step % steps]

    def train_by(self, lesson: Callable[[int, float], tuple[Tensor, int]]) -> Trained:
        run, settings = self.run, self._common
        self.to(run.device)
        run.reserve_time(self.model.on(run.device))
        optimizer = MixedOptimizer(
            self,
            settings.learning_rate,
            self._inner_matrices() if settings.muon_learning_rate else (),
            settings.muon_learning_rate or 0.0,
            weight_decay=settings.weight_decay,
            beta2=0.999,
            max_grad_norm=_MAX_GRAD_NORM,
        )
        validate = partial(self.loader.validate, self.model, self.grid, settings.views)
        course = Course("recognizer and policy", self, optimizer, lesson, validate, keeps_best=True)
        fit(run, course, run.budget.stage())
        stop = StopRule(min_views=settings.views, max_views=settings.views)
        notes = {"encoder": self.encoder.name}
        return Trained(self.model, stop, chosen_on_validation=True, notes=notes)

    def _inner_matrices(self) -> list[nn.Parameter]:
        pretrained = set() if self.encoder.from_scratch else set(self.encoder.parameters())
        own = (p for p in self.parameters() if p not in pretrained)
        return [p for p in own if min(len(p), p.numel() // len(p)) >= _LEAST_MUON_SIDE]

    def record(self, samples: np.ndarray, path: list[Tensor], right: Tensor) -> None:
        self.run.metrics.visit(samples, torch.stack(path, dim=1))
        self.run.metrics.tally("accuracy/training", right)
