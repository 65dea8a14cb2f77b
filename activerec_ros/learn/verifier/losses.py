"""What the networks are taught from one batch of groups. Keys that start with % are no losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.verifier.alignment import refine
from activerec_ros.learn.verifier.camera_effects import develop, obstruct
from activerec_ros.learn.verifier.networks import (
    CHANNELS,
    SHADING_GAIN,
    Comparator,
    Segmenter,
    Tracer,
    comparator_input,
    coordinates,
    light_change,
    sample,
    warp,
)
from activerec_ros.learn.verifier.records import SHOTS, VARIANTS

_SMALLEST_CHANGE = 6
"""In units of 2 by 2 pixels. A smaller one is neither a difference nor a match."""
_YAW_SCALE, _TEMPERATURE = 0.15, 0.07
_cross_entropy = functional.binary_cross_entropy_with_logits
Batch = dict[str, Tensor]


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


class Finding(nn.Module):
    """Learns from whole pictures."""

    def __init__(self) -> None:
        super().__init__()
        self.segmenter = Segmenter()

    def forward(self, shots: Batch) -> Batch:
        pictures, mask = (
            develop(shots["pictures"], shots["rendered"])[0],
            shots["mask"][:, None].float(),
        )
        covered = torch.zeros_like(pictures[:, :1])
        for shot in (0, SHOTS - 1):
            pictures[shot::SHOTS], covered[shot::SHOTS] = obstruct(pictures[shot::SHOTS], 0.35)
        if torch.rand(()) < 0.5:
            pictures, mask, covered = (x.flip(3) for x in (pictures, mask, covered))
        logits, descriptors = self.segmenter(pictures)
        return {
            "mask": 10 * _cross_entropy(logits[:, :1], mask),
            "blocked": 5 * _cross_entropy(logits[:, 1:], functional.avg_pool2d(covered, 2)),
            "retrieval": 0.2
            * _retrieval_loss(descriptors, shots["azimuth"], mask.amax((1, 2, 3)) > 0),
        }


def _retrieval_loss(descriptors: Tensor, azimuths: Tensor, shown: Tensor) -> Tensor:
    """The most similar picture should be of the same group, and the nearest in yaw."""
    index, turn = torch.arange(len(descriptors)), (azimuths[:, None] - azimuths) / _YAW_SCALE
    others = (index[:, None] != index) & shown & shown[:, None]
    wanted = (-0.5 * turn**2).exp() * (index[:, None] // SHOTS == index // SHOTS) * others
    wanted = wanted * (1 + 2 * (index[:, None] % VARIANTS == index % VARIANTS))
    logits = (descriptors @ descriptors.T / _TEMPERATURE).masked_fill(~others, -1e3)
    return _mean(-logits.log_softmax(1), wanted)


class Comparing(nn.Module):
    """Learns from windows."""

    def __init__(self) -> None:
        super().__init__()
        self.tracer, self.comparator = Tracer(), Comparator()
        # Drawing finer lines from the features makes them keep what is smaller than a cell.
        self.draw = nn.Sequential(nn.Conv2d(CHANNELS, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, shots: Batch) -> Batch:
        pictures, shrinkage = develop(shots["pictures"], shots["rendered"])
        maps, lines = shots["maps"].permute(0, 3, 1, 2) / 255, shots["lines"][:, None] / 255
        pictures, maps, lines = _turned(pictures, maps, lines)
        features, edges = self.tracer(pictures, _roughened(maps[:, 2:3]))
        seen, taught = _pairs(len(pictures))
        ours, theirs = features.index_select(0, seen), features.index_select(0, taught)
        with torch.no_grad():
            where = coordinates(ours.shape[-1]).expand(len(ours), -1, -1, -1)
            where = refine(ours, theirs, refine(ours, theirs, where))
            overlap = sample(torch.ones_like(ours[:, :1]), where)
        change = _as_measured(shots["shading"][seen], shots["shading"][taught])
        pairs = comparator_input(ours * overlap, warp(theirs, where), change)
        logits = in_mosaics(self.comparator, *pairs)[:, 0]

        # Against an uncoloured render only the shape counts.
        kind = (shots["uncoloured"][seen] | shots["uncoloured"][taught]).long()
        changes = 16 * functional.avg_pool2d(maps[:, :3], 2)
        related, other_variant = seen // SHOTS == taught // SHOTS, (seen - taught) % VARIANTS
        here, there = (
            torch.where(
                related[:, None, None],
                changes[n, kind] * other_variant[:, None, None],
                changes[n, 2],
            )
            for n in (seen, taught)
        )
        least = _SMALLEST_CHANGE * shrinkage[seen] ** 1.3
        differs = torch.minimum(here.sum((1, 2)), 2 * there.sum((1, 2))) >= least
        inside = (here >= 2) & differs[:, None, None]
        clear = functional.max_pool2d(here + there, 5, 1, 2) == 0
        found, alarm = (logits.masked_fill(~cells, -30).amax((1, 2)) for cells in (inside, clear))
        positive, alike = inside.amax((1, 2)).float(), (here + there).amax((1, 2)) == 0
        weights = clear + inside * (24 / (2 + inside.sum((1, 2), keepdim=True))).clamp(0.3, 4)
        return {
            "edges": 2 * _cross_entropy(edges, maps[:, 3:]),
            "lines": 3 * _cross_entropy(self.draw(features[:, :CHANNELS]), lines),
            "missed": _mean(functional.softplus(-found), positive),
            "alarms": 2 * functional.softplus(alarm).mean(),
            "maps": (_cross_entropy(logits, inside.float(), reduction="none") * weights).mean(),
            "% missed": 100 * _mean((found < 0).float(), positive),
            "% false": 100 * _mean((alarm > 0).float(), alike.float()),
        }


def _as_measured(seen: Tensor, taught: Tensor) -> Tensor:
    """A window shows too few faces to measure the change of light, so it comes from the logs of
    the shading of other faces, with the error that wear and misalignment add."""
    ours, theirs = (SHADING_GAIN * x[:, None, None] for x in (seen, taught))
    change = light_change(ours, theirs, torch.ones_like(ours))
    return change.hypot(0.01 + 0.06 * torch.rand_like(change) ** 2)


def in_mosaics(network: nn.Module, *windows: Tensor) -> Tensor:
    """Runs it on tiles of 3 by 3 windows. Alone, each would be too small to be like a picture:
    the network would learn from the padding where the middle is, and so the change.

    They are shuffled. If a window's neighbours shared its label, the network would learn to
    overlook a difference whose surroundings match, as they do on a real part."""
    order = torch.randperm(len(windows[0]))
    tiles = (x.index_select(0, order).unflatten(0, (-1, 3, 3)) for x in windows)
    out = network(*(x.permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3) for x in tiles))
    out = out.unflatten(3, (3, -1)).unflatten(2, (3, -1)).permute(0, 2, 4, 1, 3, 5)
    return out.flatten(0, 2)[order.argsort()]


def _turned(pictures: Tensor, maps: Tensor, lines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Mirrored at random. The last four maps are edges: across, down, and the two diagonals."""
    for axis, chance in [(3, 0.5), (2, 0.1)]:
        if torch.rand(()) < chance:
            pictures, lines = pictures.flip(axis), lines.flip(axis)
            maps = maps.flip(axis)[:, [0, 1, 2, 3, 4, 6, 5]]
    if torch.rand(()) < 0.1:
        pictures, maps, lines = pictures.mT, maps.mT[:, [0, 1, 2, 4, 3, 5, 6]], lines.mT
    return pictures, maps, lines


def _roughened(mask: Tensor) -> Tensor:
    """As the segmenter would give it: blurred, a cell or two off, and at times with clutter."""
    count, side = len(mask), mask.shape[-1]
    errors = functional.interpolate(torch.randn(count, 1, 5, 5), side, mode="bicubic")
    soft = functional.avg_pool2d(mask, 3, 1, 1, count_include_pad=False)
    soft = soft.lerp(
        functional.avg_pool2d(soft, 5, 1, 2, count_include_pad=False), torch.rand(count, 1, 1, 1)
    )
    spread = 0.05 + 0.5 * torch.rand(count, 1, 1, 1) ** 3
    return (10 * (soft - 0.5 + spread * (errors + 0.6))).sigmoid()


def _pairs(count: int) -> tuple[Tensor, Tensor]:
    """Each shot against one of its own variant and one of the other; a few against strangers."""
    index = torch.arange(count)
    steps = VARIANTS, 1 + VARIANTS * torch.randint(SHOTS // VARIANTS, (count,))
    own, other = (index - index % SHOTS + (index + step) % SHOTS for step in steps)
    lone = SHOTS * index[: 9 - 2 * count % 9] % count  # fills the last mosaic
    return torch.cat([index, index, lone]), torch.cat([own, other, (lone + SHOTS) % count])
