"""What comes between a scene and its picture: hands, exposure, blur, noise, JPEG, few pixels."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.verifier.networks import coordinates
from activerec_ros.learn.verifier.records import SHOTS
from activerec_ros.learn.verifier.rendering import WINDOW
from activerec_ros.learn.verifier.shading import HEADROOM

_SHRINKAGE = [1] * 18 + [1.75, 1.75, 2.3, 2.3, 2.3, 3.5]
"""Stores may have 128, 96 or 64 pixels in place of 224."""


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(like), channels, 1, 1)


def _per_group(like: Tensor, low: float, high: float) -> Tensor:
    return _uniform(like[::SHOTS], low, high).expand(-1, SHOTS, 1, 1).reshape(-1, 1, 1, 1)


def develop(stored: Tensor, rendered: Tensor) -> tuple[Tensor, Tensor]:
    """(N, H, W, 3) bytes -> (N, 3, H, W) from 0 to 255, and by how much each was shrunk."""
    x, real = stored.permute(0, 3, 1, 2).contiguous() / 255, ~rendered[:, None, None, None]
    size = x.shape[-1]
    gain = _per_group(x, -0.45, 0.35) + _per_group(x, 0, 1) * _uniform(x, -0.3, 0.3)
    x = (x * (HEADROOM * (gain * real).exp()) ** (1 / 2.2)).clamp(0, 1)
    x = x ** (1 + real * _per_group(x, -1, 1).clamp(min=-0.1) ** 2 * 0.9)
    soft = functional.avg_pool2d(functional.pad(x, (1, 1, 1, 1), mode="replicate"), 3, 1)
    x = x.lerp(soft, real * (_per_group(x, -0.3, 1.1) + _uniform(x, -0.15, 0.15)).clamp(0, 1))
    grain = torch.randn_like(x[:, :1]) + _per_group(x, 0, 1) * torch.randn_like(x)
    x = x + real * _per_group(x, 0, 1) ** 2 * grain * (4 / 255)
    groups = x.unflatten(0, (-1, SHOTS))
    shrinkage = torch.tensor(_SHRINKAGE)[torch.randint(len(_SHRINKAGE), (len(groups),))]
    for group, factor in zip(groups, shrinkage.tolist(), strict=True):
        group[:] = group[:, torch.randperm(3)] if torch.rand(()) < 0.5 else group
        if factor > 1 and size <= WINDOW:
            small = functional.interpolate(
                group, round(size / factor), mode="bilinear", antialias=True
            )
            group[:] = functional.interpolate(small, size, mode="bilinear")
    if size <= WINDOW:  # whole pictures are halved, which hides JPEG's blocks
        x = torch.where(real & (_per_group(x, 0, 1) < 0.7), _jpeg(x), x)
    return (255 * x).clamp(0, 255), shrinkage.repeat_interleave(SHOTS)


def _jpeg(x: Tensor) -> Tensor:
    """Coarse colour, and brightness rounded in blocks of 8 by 8 frequencies."""
    grey, size = x.mean(1, keepdim=True), x.shape[-1]
    colour = functional.interpolate(functional.avg_pool2d(x - grey, 2), size, mode="bilinear")
    k = torch.arange(8)
    basis = functional.normalize(torch.cos(math.pi / 8 * k[:, None] * (k + 0.5)), dim=1)
    basis = torch.kron(torch.eye(size // 8), basis)
    steps = _per_group(x, 0.4, 2.5) / 255 * (2 + k[:, None] + k).repeat(size // 8, size // 8)
    return colour + basis.T @ ((basis @ grey @ basis.T / steps).round() * steps) @ basis


def obstruct(x: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Puts a hand or a card before some pictures. Returns them, and what is covered."""
    cells = coordinates(x.shape[-1])

    def heading(angle: Tensor) -> Tensor:
        return torch.cat([angle.cos(), angle.sin()], 1)

    def depth_inside(start: Tensor, end: Tensor, radius: Tensor) -> Tensor:
        (across, down), (dx, dy) = (cells - start).split(1, 1), (end - start).split(1, 1)
        share = ((across * dx + down * dy) / (dx * dx + dy * dy)).clamp(0, 1)
        return 1 - torch.hypot(across - share * dx, down - share * dy) / radius

    angle, size = _uniform(x, 0, 2 * math.pi), _uniform(x, 0.2, 0.5)
    palm = _uniform(x, -0.3, 0.3, 2) - _uniform(x, 0.2, 1.1) * heading(angle)
    depth = depth_inside(palm - 3 * heading(angle), palm, size * _uniform(x, 0.6, 1))
    for finger in range(5):
        way = heading(angle + (finger - 2) * _uniform(x, 0.15, 0.4))
        tip = palm + size * _uniform(x, 0.5, 2.4) * way
        depth = depth.maximum(depth_inside(palm, tip, size * _uniform(x, 0.18, 0.3)))
    channel = torch.arange(3).view(1, 3, 1, 1)
    skin = _uniform(x, 90, 245) * (1 - _uniform(x, 0.1, 0.3) * channel**0.7)
    skin = torch.where(_uniform(x, 0, 1) < 0.25, _uniform(x, 20, 240, 3), skin)  # a glove
    shaded = skin * (1 - _uniform(x, 0, 0.5) * (1 - depth.clamp(0, 1)) ** 2)
    card = ((cells - _uniform(x, -0.35, 0.35, 2)).abs() < _uniform(x, 0.13, 0.55, 2)).all(1, True)
    draw = _uniform(x, 0, 1) / chance
    hand, card = (depth > 0) & (draw < 0.5), card & (draw >= 0.5) & (draw < 1)
    cover = torch.where(hand, shaded, _uniform(x, 0, 255, 3))
    cover = (cover + _uniform(x, -2, 3).relu() * torch.randn_like(x)).clamp(0, 255)
    return torch.where(hand | card, cover, x), (hand | card).float()
