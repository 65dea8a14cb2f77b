"""Varies training pictures as placing and lighting would. Nothing is mirrored, since a part and
its mirror image may be different classes."""

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.tensors import to_grey

_ROLL = 0.15
_SHIFT = 0.08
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


def put_down_anew(images: Tensor, strength: float = 1.0) -> Tensor:
    """Far stronger than `augment`: stands in for the yaws and lights that a few captures lack."""
    count, _, side, _ = images.shape
    limits = images.new_tensor([[0.2, 0.05, 0.15], [0.12, 0.07, 0.1]])
    matrix = torch.eye(2, 3, device=images.device) + strength * limits * _uniform(
        images, count, 2, 3
    )
    knots = functional.affine_grid(matrix, [count, 1, 5, 5], align_corners=True).permute(0, 3, 1, 2)
    knots = (knots + 0.02 * strength * _uniform(images, *knots.shape)) * (1 - 1 / side)
    grid = functional.interpolate(knots, side, mode="bilinear", align_corners=True)
    images = _warp(images, grid.permute(0, 2, 3, 1))
    gain, frequency, phase, noise = _uniform(images, 4, count, 1, 1, 1)
    grey = to_grey(images)
    # A wavy tone curve changes the contrast between faces, as moving the light does.
    tone = 0.25 * gain + 0.15 * (grey * (9 + 5 * frequency) + torch.pi * phase).sin()
    tint = 0.06 * _uniform(images, count, 3, 1, 1)
    grain = 0.015 * noise.relu() * _uniform(images, 1, 1, side, side)
    return (images * (1 + strength * (tone + tint)) + grain).clamp_(0, 1)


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
