"""Maps of edges and colours. They need no training, and change little with the lighting."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.tensors import to_grey

CHANNELS = 9
_DIRECTIONS = 6
CELLS = 64
"""Across a whole picture's edge map."""
_CONTRAST_GAIN = 8.0
_NOISE = 0.025
"""Slopes that sensor noise gives, in images that were not averaged down far."""
_COLOUR_MIX = [[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]]
_COLOUR_WEIGHT, _BRIGHTNESS_WEIGHT = 0.6, 0.15


class EdgeMap(nn.Module):
    """(B, 3, H, W) from 0 to 1 -> (B, CHANNELS, H, W), or half that side if the images are `fine`:
    the strength of edges in each direction, two hues, and the brightness against the mean."""

    derivatives: Tensor
    hues: Tensor

    def __init__(self) -> None:
        super().__init__()
        angles = torch.arange(_DIRECTIONS).view(-1, 1, 1, 1) * math.pi / _DIRECTIONS
        across = torch.tensor([[0.0, 0, 0], [-1, 0, 1], [0, 0, 0]])
        self.register_buffer("derivatives", angles.cos() * across + angles.sin() * across.T)
        self.register_buffer("hues", _COLOUR_WEIGHT * torch.tensor(_COLOUR_MIX)[..., None, None])

    def forward(self, images: Tensor, fine: bool) -> Tensor:
        grey = to_grey(images) + 0.05
        level = grey.log()
        squares = functional.conv2d(
            functional.pad(level, (1, 1, 1, 1), mode="replicate"), self.derivatives
        ).square()
        slope = (squares[:, :1] + squares[:, _DIRECTIONS // 2, None]).clamp(min=1e-8)
        alignment = squares / slope
        alignment = alignment * alignment
        excess = (slope - fine * _NOISE**2).relu().sqrt()
        maps = [
            (_CONTRAST_GAIN * excess).tanh() * alignment * alignment,
            functional.conv2d(images, self.hues) / (grey + 0.1),
            _BRIGHTNESS_WEIGHT * (level - level.mean(dim=(2, 3), keepdim=True)),
        ]
        cells = blur(torch.cat(maps, dim=1), stride=2 if fine else 1)
        if fine:
            cells = blur(cells)
        return torch.cat([cells[:, :_DIRECTIONS].relu().sqrt(), cells[:, _DIRECTIONS:]], dim=1)


def resized(maps: Tensor, side: int) -> Tensor:
    if maps.shape[-1] >= 2 * side:
        maps = functional.avg_pool2d(maps, maps.shape[-1] // side)
    return maps if maps.shape[-1] == side else functional.interpolate(maps, side, mode="bilinear")


def at_working_size(images: Tensor) -> tuple[Tensor, bool]:
    """With one pixel for each cell, or two if they are fine enough; and whether they are."""
    fine = images.shape[-1] > CELLS
    return resized(images, CELLS * (1 + fine)), fine


def blur(maps: Tensor, stride: int = 1) -> Tensor:
    """The mean of 3x3 cells. ONNX Runtime convolves several times faster than it pools."""
    channels = maps.shape[1]
    box = maps.new_full((channels, 1, 3, 3), 1 / 9)
    maps = maps.contiguous(memory_format=torch.channels_last)
    return functional.conv2d(maps, box, stride=stride, padding=1, groups=channels)


def lattice(cells: int, spacing: float, like: Tensor) -> Tensor:
    """(cells * cells, 2) x and y around zero, where the picture reaches from -1 to 1."""
    axis = (torch.arange(cells, device=like.device) - (cells - 1) / 2) * spacing
    return torch.stack([axis.repeat(cells), axis.repeat_interleave(cells)], dim=1)
