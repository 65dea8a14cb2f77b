"""A grid's tables on the training device, so that episodes play there from start to end."""

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.grid import ViewGrid
from activerec_ros.learn.tensors import upload


class DeviceGrid:
    """Mirrors `ViewGrid`. Random numbers come from the host, and nothing goes back there."""

    def __init__(self, grid: ViewGrid, device: torch.device) -> None:
        self.host, self.device, self.stay = grid, device, grid.stay
        self.next_view, self.legal = upload(grid.next_view, device), upload(grid.legal, device)
        views = np.arange(grid.views)
        self._first = upload(grid.motion(None, views), device)
        self._motions = upload(grid.motion(*np.meshgrid(views, views, indexing="ij")), device)

    def motion(self, previous: Tensor | None, views: Tensor) -> Tensor:
        return self._first[views] if previous is None else self._motions[previous, views]

    def uniform(self, rng: np.random.Generator, *shape: int) -> Tensor:
        return upload(self.host.uniform(rng, *shape).astype(np.float32), self.device)

    def random_views(self, count: int, rng: np.random.Generator) -> Tensor:
        return upload(rng.integers(self.host.views, size=count), self.device)

    def random_moves(self, views: Tensor, rng: np.random.Generator) -> Tensor:
        legal = self.legal[views]
        return torch.where(legal, self.uniform(rng, *legal.shape), -1).argmax(dim=-1)
