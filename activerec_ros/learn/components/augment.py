"""Varies training pictures as placing and lighting would. Nothing is mirrored, since a part and
its mirror image may be different classes."""

import torch
from torch import Tensor
from torch.nn import functional

_ROLL = 0.15
"""Radians, either way."""
_SHIFT = 0.08
"""Either way, where the picture reaches from -1 to 1."""
_WARPED_SHARE = 0.75
"""The rest stay as sharp as the pictures that a bundle will be shown."""


def augment(images: Tensor, zoom: float, marks: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """(B, 3, H, W) from 0 to 1, and (B, 1, H, W) marks that move with them. `zoom` is the most
    that either axis is stretched by."""
    count = int(_WARPED_SHARE * len(images))
    roll, stretch_x, stretch_y, shift_x, shift_y = _uniform(images, 5, count)
    cos, sin = (_ROLL * roll).cos(), (_ROLL * roll).sin()
    x, y = 1 + zoom * stretch_x, 1 + zoom * stretch_y
    matrix = torch.stack(
        [x * cos, y * sin, -x * sin, y * cos, _SHIFT * shift_x, _SHIFT * shift_y], dim=1
    )
    side = images.shape[-1]
    axis = (torch.arange(side, device=images.device) + 0.5) * 2 / side - 1
    points = torch.cartesian_prod(axis, axis, axis.new_ones(1))[:, [1, 0, 2]]
    grid = (points @ matrix.view(-1, 3, 2)).view(-1, side, side, 2)
    images = images.clone()
    images[:count] = _warp(images[:count], grid)
    if marks is not None:
        marks = torch.cat([_warp(marks[:count], grid), marks[count:]])
    contrast, brightness = _uniform(images, 2, len(images), 1, 1, 1)
    return images.mul_(1 + 0.15 * contrast).add_(0.08 * brightness).clamp_(0, 1), marks


def empty_scenes(like: Tensor) -> Tensor:
    """What a bare table or a covered lens shows: plain or shaded colour, with sensor noise."""
    count, _, height, width = like.shape
    level, tint, shading, noise = _uniform(like, 4, count, 1, 1, 1)
    colour = 0.5 + 0.6 * level + 0.3 * tint.relu() * _uniform(like, count, 3, 1, 1)
    shade = functional.interpolate(_uniform(like, count, 1, 3, 3), (height, width), mode="bilinear")
    return (
        colour + 0.2 * shading.relu() * shade + 0.05 * noise.relu() * torch.randn_like(like)
    ).clamp(0, 1)


def _warp(images: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _uniform(like: Tensor, *shape: int) -> Tensor:
    return 2 * torch.rand(shape, device=like.device) - 1
