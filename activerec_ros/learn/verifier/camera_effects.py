"""What comes between a scene and its picture: hands, exposure, blur, noise, JPEG, few pixels."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.verifier.networks import coordinates
from activerec_ros.learn.verifier.records import CAD, RESOLUTIONS, SHOTS
from activerec_ros.learn.verifier.rendering import SIZE, Shots


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(like), channels, 1, 1, device=like.device)


def _per_group(like: Tensor, low: float, high: float) -> Tensor:
    return _uniform(like[::SHOTS], low, high).expand(-1, SHOTS, 1, 1).reshape(-1, 1, 1, 1)


def _resampling(before: int, after: int) -> Tensor:
    """A matrix that resizes the first rows of a picture."""
    identity = torch.eye(SIZE)[None, None, :before]
    matrix = functional.interpolate(identity, (after, SIZE), mode="bilinear", antialias=True)
    return functional.pad(matrix[0], (0, 0, 0, SIZE - after))


class Camera(nn.Module):
    """Its filters are matrices, so that each picture of a batch can have its own."""

    shrink: Tensor
    enlarge: Tensor

    def __init__(self) -> None:
        super().__init__()
        shrink = torch.stack([_resampling(SIZE, side) for side in RESOLUTIONS])
        enlarge = torch.stack([_resampling(side, SIZE) for side in RESOLUTIONS])
        self.register_buffer("shrink", shrink, persistent=False)
        self.register_buffer("enlarge", enlarge, persistent=False)

    def forward(self, shots: Shots) -> tuple[Tensor, Tensor]:
        """(N, 3, H, W) from 0 to 255, and which pixels are covered."""
        x = shots.radiance
        real = (shots.style != CAD)[:, None, None, None] | (_per_group(x, 0, 1) < 0.25)
        gain = _per_group(x, -0.45, 0.3) + _per_group(x, 0, 1) * _uniform(x, -0.3, 0.3)
        contrast = 1 + real * _per_group(x, -1, 1).clamp(min=-0.1) ** 2 * 0.9
        x = (x * (gain * real).exp()).clamp(0, 1) ** (contrast / 2.2)
        last, covered = x[SHOTS - 1 :: SHOTS], torch.zeros_like(x[:, :1])
        last[:], covered[SHOTS - 1 :: SHOTS] = _obstruct(last, 0.25)
        width = real * (_per_group(x, 0.1, 0.8) + _uniform(x, -0.12, 0.12)) + 0.15
        places = torch.arange(SIZE, device=x.device)
        lens = (-0.5 * ((places[:, None] - places) / width) ** 2).softmax(-1)
        shrink, enlarge = self.shrink[shots.resolution] @ lens, self.enlarge[shots.resolution]
        x = shrink @ x @ shrink.mT
        grain = torch.randn_like(x[:, :1]) + _per_group(x, 0, 1) * torch.randn_like(x)
        x = x + real * _per_group(x, 0, 1) ** 2 * (4 / 255) * grain
        x = torch.where(real & (_per_group(x, 0, 1) < 0.7), _jpeg(x), x)
        return (255 * enlarge @ x @ enlarge.mT).clamp(0, 255), covered


def _jpeg(x: Tensor) -> Tensor:
    """Coarse colour, and brightness rounded in blocks of 8 by 8 frequencies."""
    grey, k = x.mean(1, keepdim=True), torch.arange(8, device=x.device)
    colour = functional.interpolate(functional.avg_pool2d(x - grey, 2), SIZE)
    basis = functional.normalize(torch.cos(math.pi / 8 * k[:, None] * (k + 0.5)), dim=1)
    basis = torch.kron(torch.eye(SIZE // 8, device=x.device), basis)
    steps = _per_group(x, 0.4, 2.5) / 255 * (2 + k[:, None] + k).repeat(SIZE // 8, SIZE // 8)
    return colour + basis.T @ ((basis @ grey @ basis.T / steps).round() * steps) @ basis


def _obstruct(x: Tensor, chance: float) -> tuple[Tensor, Tensor]:
    """Puts a hand or a card before some pictures. Returns them, and what is covered."""
    cells = coordinates(x)

    def heading(angle: Tensor) -> Tensor:
        return torch.cat([angle.cos(), angle.sin()], 1)

    def depth_inside(start: Tensor, end: Tensor, radius: Tensor) -> Tensor:
        (across, down), (dx, dy) = (cells - start).split(1, 1), (end - start).split(1, 1)
        share = ((across * dx + down * dy) / (dx * dx + dy * dy + 1e-6)).clamp(0, 1)
        return 1 - torch.hypot(across - share * dx, down - share * dy) / radius

    angle, size = _uniform(x, 0, 2 * math.pi), _uniform(x, 0.2, 0.5)
    palm = _uniform(x, -0.3, 0.3, 2) - _uniform(x, 0.2, 1.1) * heading(angle)
    depth = depth_inside(palm - 3 * heading(angle), palm, size * _uniform(x, 0.6, 1))
    for finger in range(5):
        way = heading(angle + (finger - 2) * _uniform(x, 0.15, 0.4))
        tip = palm + size * _uniform(x, 0.5, 2.4) * way
        depth = depth.maximum(depth_inside(palm, tip, size * _uniform(x, 0.18, 0.3)))
    channel = torch.arange(3, device=x.device).view(1, 3, 1, 1)
    skin = _uniform(x, 0.35, 0.96) * (1 - _uniform(x, 0.1, 0.3) * channel**0.7)
    skin = torch.where(_uniform(x, 0, 1) < 0.25, _uniform(x, 0.08, 0.94, 3), skin)  # a glove
    shaded = skin * (1 - _uniform(x, 0, 0.5) * (1 - depth.clamp(0, 1)) ** 2)
    card = ((cells - _uniform(x, -0.35, 0.35, 2)).abs() < _uniform(x, 0.13, 0.55, 2)).all(1, True)
    draw = _uniform(x, 0, 1) / chance
    hand, card = (depth > 0) & (draw < 0.5), card & (draw >= 0.5) & (draw < 1)
    cover = torch.where(hand, shaded, _uniform(x, 0, 1, 3))
    return torch.where(hand | card, cover, x), (hand | card).float()
