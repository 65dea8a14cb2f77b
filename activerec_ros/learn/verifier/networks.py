"""The segmenter finds the part in a picture, and the tracer describes it cell by cell. The
comparator marks where two aligned descriptions differ. Coordinates run from -1 to 1."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS, EDGES, LEVELS = 24, 4, 16
"""Features are the part's mask, its edges in four directions, and free channels, none of which
should change with the light. After these CHANNELS comes the shading of each cell's four quarters.
All are stored as whole multiples of 1 / LEVELS."""
SHADING_GAIN = 4
"""Shading is the log of the brightness times this, so that it fills a byte."""
_DESCRIPTOR_SIDE, _DESCRIPTOR_REACH = 8, 2.0
_STEADY_LIGHT, _NOISE = 0.1, 0.4


def _conv(before: int, after: int, stride: int = 1, side: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, side, stride, (side - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_conv(width, width), _conv(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.layers(x)).relu()


class _UNet(nn.Module):
    """Halves the map for each further width, and comes back."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Sequential(_conv(a, b, 2), _Residual(b)) for a, b in steps)
        self.narrow = nn.ModuleList(_conv(b, a, side=1) for a, b in steps[::-1])
        self.up = nn.ModuleList(_conv(a, a) for a, _ in steps[::-1])

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            skips.append(x)
            x = layer(x)
        for narrow, layer in zip(self.narrow, self.up, strict=True):
            x = layer(functional.interpolate(narrow(x), scale_factor=2.0) + skips.pop())
        return x


def coordinates(side: int) -> Tensor:
    """(1, 2, side, side): x and y of each cell's middle."""
    line = (torch.arange(side) + 0.5) * (2 / side) - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))[None]


def mean_over(mask: Tensor, maps: Tensor) -> Tensor:
    """(B, C, 1, 1). Cells that only may belong to the part count little."""
    weights = mask.detach() ** 2 + 1e-4
    return (weights / weights.sum((2, 3), True) * maps).sum((2, 3), True)


def centre_and_spread(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each (B, 2, 1, 1): the mean and the standard deviation of the part's x and y."""
    centre = mean_over(mask, where := coordinates(mask.shape[-1]))
    return centre, mean_over(mask, (where - centre) ** 2).sqrt()


def sample(maps: Tensor, where: Tensor) -> Tensor:
    return functional.grid_sample(maps, where.permute(0, 2, 3, 1), align_corners=False)


def round_the_part(maps: Tensor, mask: Tensor, side: int) -> Tensor:
    """A unit vector of samples from a square that follows the part's place and size."""
    centre, spread = centre_and_spread(mask)
    reach = _DESCRIPTOR_REACH * spread.square().mean(1, keepdim=True).sqrt()
    return functional.normalize(sample(maps, centre + reach * coordinates(side)).flatten(1), dim=1)


def _stem_input(pictures: Tensor, *more: Tensor) -> Tensor:
    """On a log scale, dark parts show as much contrast as bright ones."""
    channels = torch.cat([2 * (pictures + 10).log() - 9.4, *more], 1)
    return channels.contiguous(memory_format=torch.channels_last)


class Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _conv(7, 16, 2, 4), _conv(16, 32, 2, 4), _UNet(32, 48, 80), _Residual(32)
        )
        self.masks = nn.Sequential(nn.Conv2d(32, 8, 3, padding=1), nn.PixelShuffle(2))
        self.coarse = nn.Sequential(_conv(32, 32, 2, 4), nn.Conv2d(32, 8, 3, padding=1))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, 112, 112) from 0 to 255 -> (B, 2, 56, 56) logits of the part and of something in
        front of it, and a unit vector for finding similar views."""
        place = coordinates(pictures.shape[-1]).expand(len(pictures), -1, -1, -1)
        # A part is mostly of one material, which shows in the middle of the picture.
        logs, margin = (pictures + 10).log(), 7 * pictures.shape[-1] // 16
        change = logs - logs[..., margin:-margin, margin:-margin].mean((2, 3), True)
        brighter = change.mean(1, True)
        hue = ((change - brighter).square().sum(1, True) + 1e-4).sqrt()
        x = self.trunk(_stem_input(pictures, place, 2 * brighter, 2 * (-8 * hue).exp()))
        logits = self.masks(x)
        mask = logits[:, :1].detach().sigmoid()
        coarse = self.coarse(x * functional.max_pool2d(mask, 4, 2, 1))
        return logits, round_the_part(coarse, mask, _DESCRIPTOR_SIDE)


class Tracer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _conv(4, 32, 2, 4),
            _conv(32, 48, 2, 4),
            _Residual(48),
            _UNet(48, 64),
            nn.Conv2d(48, CHANNELS - 1, 1),
        )

    def forward(self, pictures: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Pictures from 0 to 255, and a rough mask at a quarter of their size -> features of that
        size, which are zero away from the part; and the logits of their edges."""
        x = self.trunk(
            _stem_input(pictures, functional.interpolate(mask, scale_factor=4.0, mode="bilinear"))
        )
        near = (2.5 * functional.max_pool2d(mask, 5, 1, 2) - 0.25).clamp(0, 1)
        edges, free = x.split([EDGES, CHANNELS - 1 - EDGES], 1)
        grey = functional.avg_pool2d(pictures.mean(1, keepdim=True), 2)
        shading = functional.pixel_unshuffle(SHADING_GAIN * ((grey + 10).log() - 4.2), 2)
        features = torch.cat(
            [mask, near * edges.sigmoid(), near * free.tanh(), (near > 0) * shading], 1
        )
        return features + ((LEVELS * features).round() / LEVELS - features).detach(), edges


def warp(features: Tensor, where: Tensor) -> Tensor:
    """The features at these coordinates. Shading is sampled at its own, finer size."""
    side = where.shape[-1]
    shift = functional.interpolate(where - coordinates(side), 2 * side, mode="bilinear")
    shading = functional.pixel_shuffle(features[:, CHANNELS:], 2)
    shading = functional.pixel_unshuffle(sample(shading, coordinates(2 * side) + shift), 2)
    return torch.cat([sample(features[:, :CHANNELS], where), shading], 1)


def light_change(seen: Tensor, taught: Tensor, weights: Tensor) -> Tensor:
    """(B, 1, 1, 1) from aligned maps of shading: by how much of its brightness a place has
    typically changed, apart from the exposure."""
    weights = weights / (weights.sum((2, 3), keepdim=True) + 1e-6)
    change = (seen - taught).mean(1, keepdim=True) / SHADING_GAIN
    change = change - (weights * change).sum((2, 3), keepdim=True)
    return (weights * change.abs()).sum((2, 3), keepdim=True)


def steadiness(change: Tensor) -> Tensor:
    """From 1 under the taught light, to 0 under another."""
    return (-((change / _STEADY_LIGHT) ** 2)).exp()


def comparator_input(seen: Tensor, taught: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
    """Aligned features and their `light_change` -> maps of cells, and of quarters of cells."""
    steady = steadiness(change)
    both = torch.minimum(seen[:, :1], taught[:, :1])
    ours, theirs = (_contrast(x[:, CHANNELS:].detach(), both.detach()) for x in (seen, taught))
    seen, taught = seen[:, :CHANNELS], taught[:, :CHANNELS]
    return (
        torch.cat([seen, taught, 2 * (seen - taught).abs(), steady * both], 1),
        torch.cat(
            [ours, theirs, 2 * steady * (ours - theirs), 3 * steady * _mismatch(ours, theirs)], 1
        ),
    )


def _contrast(shading: Tensor, mask: Tensor) -> Tensor:
    """Shading less its mean nearby, which takes out exposure, smudges and soft shadows."""
    sums = torch.cat([mask * shading.mean(1, keepdim=True), mask], 1)
    total, area = functional.avg_pool2d(sums, 7, 1, 3).split(1, 1)
    return functional.pixel_shuffle(mask * (shading - total / (area + 1e-3)), 2).tanh()


def _mismatch(ours: Tensor, theirs: Tensor) -> Tensor:
    """How far two contrasts differ near each place, for their strength, at the best shift."""
    side, both = ours.shape[-1], torch.cat([ours, theirs], 1)
    soft = functional.avg_pool2d(functional.avg_pool2d(both, 2, 1, 1), 2, 1)  # against noise
    ours, theirs = soft[:, :1], functional.pad(soft[:, 1:], (1, 1, 1, 1))
    moved = torch.cat([theirs[..., y : y + side, x : x + side] for y, x in np.ndindex(3, 3)], 1)
    errors = functional.avg_pool2d((ours - moved) ** 2, 6, 2, 2).amin(1, keepdim=True)
    strength = functional.avg_pool2d(soft.square().sum(1, keepdim=True), 6, 2, 2)
    return functional.interpolate((errors / (strength + _NOISE**2)).sqrt(), scale_factor=2.0)


class Comparator(nn.Module):
    """A faint rib or pin can vanish under another lamp, so features alone never prove that it is
    missing. Shading does, when the rest of the part shows that the light is the same."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_conv(4, 16, 2, 4), _conv(16, 15))
        self.layers = nn.Sequential(
            _conv(3 * CHANNELS + 16, 48, 2, 4),
            _Residual(48),
            _Residual(48),
            _conv(48, 48),
            nn.Conv2d(48, 1, 1),
        )

    def forward(self, cells: Tensor, quarters: Tensor) -> Tensor:
        """`comparator_input` -> logits of a difference, for each 2 by 2 cells."""
        fine = self.fine(quarters.contiguous(memory_format=torch.channels_last))
        both = torch.cat([cells, fine], 1)
        return self.layers(both.contiguous(memory_format=torch.channels_last)) - 3
