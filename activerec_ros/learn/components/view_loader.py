"""Lets an encoder that is trained end to end look at stored views that the device chooses."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.rollout import Rollout
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.encoder import Encoder
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.model import Model
from activerec_ros.learn.tensors import fast_math, upload

_MOST_CACHE_BYTES = 1 << 30
Look = Callable[[Tensor], Tensor]
"""One view for each sample of a batch -> what is seen there."""


class ViewLoader:
    """A CPU reads single pictures from the mapped store, and remembers frozen features. Any other
    device gets all views of a batch at once, so that it never has to ask the host for one."""

    def __init__(self, store: ViewStore, encoder: Encoder, device: torch.device) -> None:
        self._store, self._encoder, self._device = store, encoder, device
        self._layout = upload(np.array(store.manifest.layout), device)
        self._resident: Tensor | None = None
        self._cache: Tensor | None = None
        shape = len(store.samples), store.grid.views, encoder.width
        if device.type == "cuda" and 2 * store.blocks.nbytes < torch.cuda.mem_get_info()[0]:
            self._resident = torch.empty(store.blocks.shape, dtype=torch.uint8, device=device)
            for sample, block in enumerate(store.blocks):
                self._resident[sample] = upload(block.copy(), device)
        elif device.type == "cpu" and encoder.frozen and 2 * np.prod(shape) < _MOST_CACHE_BYTES:
            self._cache = torch.full(shape, torch.nan, dtype=torch.float16)

    def on(self, samples: np.ndarray) -> Look:
        """What the function returns is (samples, width)."""
        fixed = partial(self._remembered, samples) if self._cache is not None else None
        pictures = self.pictures_of(samples)

        def look(views: Tensor) -> Tensor:
            with fast_math(self._device):
                seen = fixed(views) if fixed else self._encoder.fixed(pictures(views))
                return self._encoder.trained(seen).float()

        return look

    def pictures_of(self, samples: np.ndarray) -> Look:
        if self._device.type == "cpu":
            return lambda views: torch.from_numpy(self._store.pictures(samples, views.numpy()))
        if self._resident is not None:
            return partial(self.turned, self._resident, upload(samples, self._device))
        blocks = upload(self._store.blocks[samples], self._device)
        return partial(self.turned, blocks, torch.arange(len(samples), device=self._device))

    def turned(self, blocks: Tensor, rows: Tensor, views: Tensor) -> Tensor:
        picture, turns = self._layout[views].unbind(1)
        stored = blocks[rows, picture]
        every_way = torch.stack([stored.rot90(k, (1, 2)) for k in range(4)])
        return every_way[turns, torch.arange(len(rows), device=rows.device)]

    def _remembered(self, samples: np.ndarray, views: Tensor) -> Tensor:
        assert self._cache is not None
        rows = torch.from_numpy(samples)
        new = self._cache[rows, views, 0].isnan()
        if new.any():
            pictures = self.pictures_of(rows[new].numpy())(views[new])
            self._cache[rows[new], views[new]] = self._encoder.fixed(pictures).half()
        return self._cache[rows, views].float()

    def validate(self, model: Model, grid: DeviceGrid, length: int, episodes: int) -> float:
        """Accuracy after `length` views, on the same validation episodes every time."""
        store, rng, right = self._store, np.random.default_rng(0), []
        validation = store.split("val")
        for count in np.diff([*range(0, episodes, 128), episodes]):
            samples, starts = rng.choice(validation, count), grid.random_views(count, rng)
            belief = model.play(Rollout(grid, starts, length, rng), self.on(samples))[-1]
            right.append(belief.argmax(dim=1) == upload(store.labels[samples], self._device))
        return float(torch.cat(right).float().mean())
