"""Linear layers that are fitted in closed form, not trained."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def principal_axes(points: Tensor, count: int, centred: bool = True) -> tuple[Tensor, Tensor]:
    """(dimensions, count) and the deviation along each; zeros where the points span fewer."""
    _, singular, axes = torch.pca_lowrank(points, min(count, *points.shape), center=centred)
    missing = (0, count - len(singular))
    return functional.pad(axes, missing), functional.pad(singular, missing) / len(points) ** 0.5


def fixed_layer(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs).requires_grad_(False)


def project(layer: nn.Linear, axes: Tensor, origin: Tensor) -> None:
    layer.weight.copy_(axes.T)
    layer.bias.copy_(-origin @ axes)
