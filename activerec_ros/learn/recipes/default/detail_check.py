"""Compares a view's distinguishing detail with remembered examples of the class that it suggests.

A classifier learns only what separates the classes that it knows: if only the class with a cross
has a bar, it takes a single bar for that cross. Examples hold the whole detail, so a comparison
also finds what is missing or extra.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.recipes.default.edges import (
    CELLS,
    CHANNELS,
    EdgeMap,
    at_working_size,
    lattice,
)
from activerec_ros.learn.recipes.default.principal_axes import fixed_layer, principal_axes, project

_CELLS, _SPACING = 7, 2
_WINDOW, _MARGIN = 15, 2
"""Cells of the edge map. That leaves the detail one cell of slack either way."""
CENTRE = 4
_DIMENSIONS = 96
_MOST_EXAMPLES, _EXAMPLES_PER_CLASS = 32_768, 512


class DetailCheck(nn.Module):
    examples: Tensor
    typical: Tensor
    """Per class, the distance between an example and the nearest other one."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.capacity = max(16, min(_EXAMPLES_PER_CLASS, _MOST_EXAMPLES // classes))
        self.edge_map = EdgeMap()
        self.compress = fixed_layer(CHANNELS * _CELLS**2, _DIMENSIONS)
        self.register_buffer("examples", torch.zeros(classes, self.capacity, _DIMENSIONS).half())
        self.register_buffer("typical", torch.ones(classes))

    def describe(self, images: Tensor, spot: Tensor) -> Tensor:
        """(B, 9, ...) unit vectors: at the (B, 2) spot, and one cell off in each direction."""
        with torch.autocast(images.device.type, enabled=False):
            images, fine = at_working_size(images)
            side = (_WINDOW + 2 * _MARGIN) * (1 + fine)
            points = spot[:, None] + lattice(side, 2 / CELLS / (1 + fine), spot)
            window = functional.grid_sample(
                images, points.unflatten(1, (side, side)), "nearest", "border", False
            )
            edges = self.edge_map(window, fine)[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
            details = functional.unfold(edges, _CELLS, dilation=_SPACING).transpose(1, 2)
        return functional.normalize(details - details.mean(dim=2, keepdim=True), dim=2)

    def forward(self, images: Tensor, spot: Tensor, guess: Tensor) -> Tensor:
        """(B, 1): about 1 is typical."""
        details = self.compress(self.describe(images, spot))
        likeness = (details @ self.examples[guess].float().transpose(1, 2)).amax(dim=(1, 2))
        return ((1 - likeness).clamp(min=1e-4) / self.typical[guess]).sqrt()[:, None]

    @torch.no_grad()
    def remember(self, details: Tensor, labels: Tensor) -> None:
        axes = principal_axes(details, _DIMENSIONS, centred=False)[0]
        project(self.compress, axes, torch.zeros_like(details[0]))
        for label in labels.unique():
            own = self.compress(details[labels == label][: self.capacity])
            examples = functional.normalize(own, dim=1)
            self.examples[label] = examples[torch.arange(self.capacity) % len(own)].half()
            nearest = (own @ examples.T).fill_diagonal_(0).amax(dim=1)
            self.typical[label] = (1 - nearest).median().clamp(min=0.005)
