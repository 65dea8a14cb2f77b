"""The describer finds the part in a picture, and describes it cell by cell. The comparator marks
where two aligned descriptions differ. Coordinates run from -1 to 1."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS, EDGES, GUIDES, LEVELS = 24, 4, 8, 16
"""Features are the part's mask, its edges in four directions, and free channels. The first GUIDES
steer the alignment. They are stored as whole numbers from -LEVELS to LEVELS."""
_DESCRIPTOR_REACH, _DRAWING_SHARE = 2.0, 0.35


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


def coordinates(like: Tensor, side: int | None = None) -> Tensor:
    """(1, 2, side, side): x and y of each cell's middle, by default for the cells of `like`."""
    side = side or like.shape[-1]
    line = (torch.arange(side, device=like.device) + 0.5) * (2 / side) - 1
    return torch.stack(torch.meshgrid(line, line, indexing="xy"))[None]


def centre_and_spread(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each (B, 2, 1, 1): the mean and the standard deviation of the part's x and y."""
    weights = mask.detach() ** 2 + 1e-4
    weights = weights / weights.sum((2, 3), keepdim=True)
    where = coordinates(mask)
    centre = (weights * where).sum((2, 3), keepdim=True)
    return centre, (weights * (where - centre) ** 2).sum((2, 3), keepdim=True).sqrt()


def sample(maps: Tensor, where: Tensor) -> Tensor:
    return functional.grid_sample(maps, where.permute(0, 2, 3, 1), align_corners=False)


def _round_the_part(maps: Tensor, mask: Tensor, side: int) -> Tensor:
    """A unit vector of samples from a square that follows the part's place and size."""
    centre, spread = centre_and_spread(mask)
    reach = _DESCRIPTOR_REACH * spread.square().mean(1, keepdim=True).sqrt()
    samples = sample(maps, centre + reach * coordinates(maps, side))
    return functional.normalize(samples.flatten(1), dim=1)


def _run(layers: nn.Module, x: Tensor) -> Tensor:
    """Convolutions run in half precision on a GPU. Coordinates could not."""
    with torch.autocast("cuda", torch.bfloat16, enabled=x.is_cuda, cache_enabled=False):
        return layers(x.contiguous(memory_format=torch.channels_last))


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _conv(4, 32, 2, 4), _conv(32, 64, 2, 4), _Residual(64), _UNet(64, 96, 128, 160)
        )
        self.head = nn.Conv2d(64, CHANNELS + 8, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of (B, 3, H, W) from 0 to 255.

        Returns:
            Features at a quarter of the size, which are zero away from the part; a unit vector
            for finding similar views; and logits of something in front, the mask and the edges.
        """
        off_centre = coordinates(pictures).square().sum(1, True).expand(len(pictures), -1, -1, -1)
        # On a log scale, dark parts show as much contrast as bright ones.
        x = _run(self.trunk, torch.cat([2 * (pictures + 10).log() - 9.4, off_centre], 1))
        x = _run(self.head, x).float().contiguous()
        logits, free, coarse = x.split([2 + EDGES, CHANNELS - 1 - EDGES, 7], 1)
        mask = logits[:, 1:2].detach().sigmoid()
        near = (2.5 * functional.max_pool2d(mask, 5, 1, 2) - 0.25).clamp(0, 1)
        edges = near * logits[:, 2:].sigmoid()
        features = torch.cat([mask, edges, near * free.tanh()], 1)
        features = features + ((LEVELS * features).round() / LEVELS - features).detach()
        drawing = _round_the_part(functional.avg_pool2d(edges.detach(), 4, 2, 1), mask, 11)
        learned = _round_the_part(functional.avg_pool2d(near * coarse, 6, 2, 2), mask, 8)
        shares = _DRAWING_SHARE**0.5 * drawing, (1 - _DRAWING_SHARE) ** 0.5 * learned
        return features, torch.cat(shares, 1), logits


class Comparator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.merge, self.stretch = _conv(3 * CHANNELS, 64, 2, 4), nn.Conv2d(8, 64, 3, padding=1)
        self.layers = nn.Sequential(
            _Residual(64), _UNet(64, 96), _conv(64, 32), nn.Conv2d(32, 1, 1)
        )

    def forward(self, seen: Tensor, taught: Tensor, where: Tensor) -> Tensor:
        """Features, and where each seen cell lies in the taught ones -> logits of a difference,
        at half their size. It sees the flow too, which would else hide a change of size."""
        aligned, flow = sample(taught, where), where - coordinates(where)
        x = _run(self.merge, torch.cat([seen, aligned, 2 * (seen - aligned).abs()], 1))
        flow = functional.pixel_unshuffle(10 * (flow - flow.mean((2, 3), True)), 2)
        return _run(self.layers, x + _run(self.stretch, flow)).float() - 4
