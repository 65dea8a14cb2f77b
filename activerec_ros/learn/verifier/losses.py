"""What the networks are taught from one batch of groups. Every shape is fixed and no value is read
back, so that a GPU can replay the whole step as one graph."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.verifier.alignment import align
from activerec_ros.learn.verifier.camera_effects import Camera
from activerec_ros.learn.verifier.networks import Comparator, Describer, coordinates, sample
from activerec_ros.learn.verifier.pixels import CHANGED, MASK, RESHAPED
from activerec_ros.learn.verifier.records import SHOTS, VARIANTS
from activerec_ros.learn.verifier.rendering import Shots

LOSSES = "mask", "edges", "retrieval", "flow", "missed", "alarms", "maps"
MEASURES = "% missed", "% false", "flow error in cells"
_SMALLEST_CHANGE = 24
"""In pixels, at the full resolution. A smaller one is neither a difference nor a match."""
_YAW_SCALE, _WIDEST_TURN, _TEMPERATURE = 0.15, 0.4, 0.07
_cross_entropy = functional.binary_cross_entropy_with_logits


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _around(maps: Tensor, side: int) -> Tensor:
    return functional.avg_pool2d(maps, side, 1, side // 2, divisor_override=1)


class Objective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.camera, self.describer, self.comparator = Camera(), Describer(), Comparator()

    def forward(self, *columns: Tensor) -> Tensor:
        """The columns of `Shots` -> LOSSES, and then MEASURES."""
        shots = Shots(*columns)
        pictures, covered = self.camera(shots)
        features, descriptors, logits = self.describer(pictures)
        covered, mask = functional.avg_pool2d(covered, 4), shots.changes[:, MASK, None]
        whole = (mask.amax((1, 2, 3)) > 0) & (covered.amax((1, 2, 3)) == 0)
        edges = _cross_entropy(logits[:, 2:], shots.edges, reduction="none").mean(1, True)

        seen, taught = _pairs(len(pictures), pictures.device)
        related = seen // SHOTS == taught // SHOTS
        near = (shots.azimuth[seen] - shots.azimuth[taught]).abs() < _WIDEST_TURN
        usable = (whole[seen] & whole[taught] & (near | ~related))[:, None, None, None]
        ours, theirs = features.index_select(0, seen), features.index_select(0, taught)
        stages, flow = align(ours, theirs), _true_flow(shots, seen, taught)
        on_part = (mask[seen] > 0.9) & usable & related[:, None, None, None]
        on_part &= (shots.changes[seen, CHANGED, None] == 0) | _twins(seen, taught)
        errors = [_mean(_in_cells(where - flow), on_part) for where in stages[1:]]
        differences = self.comparator(ours, theirs, stages[-1].detach())
        losses, measures = _difference_losses(differences, shots, seen, taught, flow, usable)
        return torch.stack(
            [
                10 * _cross_entropy(logits[:, :2], torch.cat([covered, mask], 1)),
                2 * _mean(edges, functional.max_pool2d(mask, 5, 1, 2) * (1 - covered)),
                0.2 * _retrieval_loss(descriptors, shots.azimuth, whole),
                0.6 * (errors[0] + errors[1]),
                *losses,
                *measures,
                errors[1].detach(),
            ]
        )


def _pairs(count: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each shot against one of the other variant, each variant against itself, a few strangers."""
    index = torch.arange(count, device=device)
    later, lone = index.view(-1, SHOTS)[:, VARIANTS:].flatten(), index[:: 4 * SHOTS]
    before = index - index % SHOTS + (index - 1) % SHOTS
    return torch.cat([index, later, lone]), torch.cat(
        [before, later - VARIANTS, (lone + SHOTS) % count]
    )


def _twins(seen: Tensor, taught: Tensor) -> Tensor:
    """(pairs, 1, 1, 1) both shots show the same variant."""
    return (seen - taught == VARIANTS)[:, None, None, None]


def _in_cells(error: Tensor) -> Tensor:
    """Lengths, damped where they are long: some points are hidden in the other view."""
    return (error.square().sum(1, True) + 1e-6).sqrt().mul(error.shape[-1] / 2).log1p()


def _true_flow(shots: Shots, seen: Tensor, taught: Tensor) -> Tensor:
    """Where the point in each seen cell lies in the taught picture."""
    eye, forward, right, down = shots.camera[seen][..., None, None].unbind(1)
    x, y = (coordinates(shots.distance) / 2).split(1, 1)
    points = eye + shots.distance[seen] * functional.normalize(forward + x * right + y * down)
    eye, *axes = shots.camera[taught][..., None, None].unbind(1)
    depth, x, y = (((points - eye) * a).sum(1, True) / (a * a).sum(1, True) for a in axes)
    return (2 * torch.cat([x, y], 1) / depth.clamp(min=0.1)).clamp(-2, 2)


def _retrieval_loss(descriptors: Tensor, azimuths: Tensor, shown: Tensor) -> Tensor:
    """The most similar picture should be of the same group, and the nearest in yaw."""
    index = torch.arange(len(descriptors), device=descriptors.device)
    turn = (azimuths[:, None] - azimuths) / _YAW_SCALE
    others = (index[:, None] != index) & shown & shown[:, None]
    wanted = (-0.5 * turn**2).exp() * (index[:, None] // SHOTS == index // SHOTS) * others
    wanted = wanted * (1 + 2 * (index[:, None] % VARIANTS == index % VARIANTS))
    logits = (descriptors @ descriptors.T / _TEMPERATURE).masked_fill(~others, -1e3)
    return _mean(-logits.log_softmax(1), wanted)


def _difference_losses(
    logits: Tensor, shots: Shots, seen: Tensor, taught: Tensor, flow: Tensor, usable: Tensor
) -> tuple[list[Tensor], list[Tensor]]:
    """Each change must be marked somewhere, and nothing may be marked away from the changes."""
    related = (seen // SHOTS == taught // SHOTS)[:, None, None, None]
    uncoloured = (shots.tone[seen] < 0) | (shots.tone[taught] < 0)  # only the shape counts then
    kind = torch.where(related.flatten(), torch.where(uncoloured, RESHAPED, CHANGED), MASK)
    here, there = (shots.changes[n, kind][:, None] * ~_twins(seen, taught) for n in (seen, taught))
    # Off the part there is no flow, and what is missing there shows in the other view too.
    there = torch.where(related & (shots.distance[seen] < 20), sample(there, flow), here)
    here, there = (64 * functional.avg_pool2d(x, 2) for x in (here, there))
    least = _SMALLEST_CHANGE * (1 + 0.6 * shots.resolution[seen])[:, None, None, None]
    shows = torch.minimum(_around(here, 3), 2 * _around(there, 5)) >= least
    inside, clear = (here >= 6) & shows & usable, (_around(here + there, 5) == 0) & usable
    # Every small change counts alike, and a large one as much as two.
    weights = inside / _around(inside.float(), 5).clamp(min=1)
    weights = weights * (2 / weights.sum((2, 3), True).clamp(min=2))
    found = functional.max_pool2d(logits.masked_fill(~inside, -30), 5, 1, 2)
    alarm = (2 * logits.masked_fill(~clear, -30)).logsumexp((1, 2, 3)) / 2
    maps = _cross_entropy(logits, inside.float(), reduction="none") * (clear + 6 * weights)
    alike = (_twins(seen, taught) & usable).flatten()
    losses = [
        _mean(functional.softplus(-found), weights),
        2 * _mean(functional.softplus(alarm), usable.flatten()),
        2 * maps.mean(),
    ]
    return losses, [100 * _mean(found < 0, weights), 100 * _mean(alarm > 0, alike)]
