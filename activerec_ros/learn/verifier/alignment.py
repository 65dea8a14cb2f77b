"""Finds where each cell of one description lies in another. The flow is kept smooth, so that it
follows the part as a whole and hides as little as it can of a feature that has moved."""

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.verifier.networks import (
    CHANNELS,
    EDGES,
    centre_and_spread,
    coordinates,
    mean_over,
    sample,
)

_WINDOW_CELLS, _DAMPING = 4, 0.004
_REACH, _STIFFNESS, _SHARPNESS = (3, 2), (1.2, 4.0), 3.0
"""Across and up: the longest shift in steps of 8 pixels, and the cost of a block that leaves the
part's common shift by one step."""
_TURNS, _TURN_STEP, _TURN_COST = 7, 0.045, 0.25
"""So many turns are tried each way, at this spacing in radians, and this cost for each radian."""
_FEATURE_NOISE = 0.02
"""Squared distances below this are alike."""


def refine(seen: Tensor, taught: Tensor, where: Tensor) -> Tensor:
    """One Lucas-Kanade step on the mask and the edges, which corrects up to about a cell."""
    side = seen.shape[-1]
    ours, theirs = seen[:, : 1 + EDGES], sample(taught[:, : 1 + EDGES], where)
    mean, error = functional.pad(ours + theirs, (1, 1, 1, 1), mode="replicate") / 4, ours - theirs
    dx, dy = mean[..., 1:-1, 2:] - mean[..., 1:-1, :-2], mean[..., 2:, 1:-1] - mean[..., :-2, 1:-1]
    products = [dx * dx, dx * dy, dy * dy, dx * error, dy * error]
    sums = functional.avg_pool2d(
        torch.cat([p.sum(1, keepdim=True) for p in products], 1), _WINDOW_CELLS
    )
    xx, xy, yy, xe, ye = functional.avg_pool2d(sums, 3, 1, 1).split(1, 1)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    step = torch.cat([yy * xe - xy * ye, xx * ye - xy * xe], 1) / (xx * yy - xy * xy)
    return where + functional.interpolate(step.clamp(-1, 1) * (2 / side), side, mode="bilinear")


def align(seen: Tensor, taught: Tensor) -> Tensor:
    """Whole descriptions -> (B, 2, side, side) coordinates in the taught one."""
    ours, theirs = (functional.avg_pool2d(x[:, :CHANNELS], 2) for x in (seen, taught))
    where = _match_outlines(ours[:, : 1 + EDGES], theirs[:, : 1 + EDGES])
    where = where + _match_turn(ours, sample(theirs, where))
    where = where + _match_blocks(ours, sample(theirs, where))
    shift, side = where - coordinates(where.shape[-1]), seen.shape[-1]
    where = coordinates(side) + functional.interpolate(shift, side, mode="bilinear")
    return refine(seen, taught, refine(seen, taught, where))


def _match_outlines(seen: Tensor, taught: Tensor) -> Tensor:
    """A first guess from the masks' moments. Between taught views, a long part shears and changes
    its width. Clutter in a mask can suggest that too, so it counts only if the edges agree."""
    where = coordinates(seen.shape[-1])
    ours, height, shear, width = _moments(seen)
    theirs, taught_height, taught_shear, taught_width = _moments(taught)
    x, y = (where - ours).split(1, 1)
    down = y * (taught_height / height)
    across = (x - shear * y) * (taught_width / width) + taught_shear * down
    guesses = torch.stack([where - ours, torch.cat([across, down], 1)], 1) + theirs[:, None]
    moved = [sample(taught[:, 1:], guess) for guess in guesses.unbind(1)]
    plain, sheared = ((x - seen[:, 1:]).square().mean((1, 2, 3), True) + 1e-6 for x in moved)
    return guesses[:, 0].lerp(guesses[:, 1], (8 * (0.8 - sheared / plain)).clamp(0, 1))


def _moments(features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The mask's centre, its spread in y, the slope of x with y, and its spread along a row."""
    centre, spread = centre_and_spread(features[:, :1])
    x, y = (coordinates(features.shape[-1]) - centre).split(1, 1)
    width, height = spread.split(1, 1)
    shear = mean_over(features[:, :1], x * y) / height**2
    return centre, height, shear, (width**2 - (shear * height) ** 2).clamp(min=1e-4).sqrt()


def _match_turn(seen: Tensor, taught: Tensor) -> Tensor:
    """(B, 2, side, side) shifts. As a part turns, its middle moves past its outline, which may not
    move at all. Each row is taken to be round, so a cell moves by its depth times the turn."""
    side = seen.shape[-1]
    mask, x = functional.avg_pool2d(seen[:, :1], (3, 1), 1, (1, 0))[:, 0], torch.arange(side)
    width = mask.sum(2, True)
    middle = (mask * x).sum(2, True) / (width + 1e-3)
    depth = ((width / 2) ** 2 - (x - middle) ** 2).clamp(min=0).sqrt()[..., None]
    turns = _TURN_STEP * torch.arange(-_TURNS, _TURNS + 1)
    columns = (x[:, None] + depth * turns).round().clamp(0, side - 1).long()
    distances = _row_distances(seen[:, 1:], taught[:, 1:]).gather(3, columns)
    # With the log, the whole surface has a say, and one feature that has moved is outvoted.
    errors = (depth * ((distances + _FEATURE_NOISE).log() + _TURN_COST * turns.abs())).sum((1, 2))
    turn = turns[errors.argmin(1)].view(-1, 1, 1)
    return torch.stack([turn * depth[..., 0] * (2 / side), torch.zeros_like(mask)], 1)


def _row_distances(seen: Tensor, taught: Tensor) -> Tensor:
    """(B, rows, seen columns, taught columns) squared distances between features."""
    ours, theirs = seen.permute(0, 2, 3, 1), taught.permute(0, 2, 1, 3)
    return ours.square().sum(3, True) + theirs.square().sum(2, True) - 2 * ours @ theirs


def _match_blocks(seen: Tensor, taught: Tensor) -> Tensor:
    """(B, 2, side, side) shifts that fit each block best, together with the blocks round it."""
    (across, up), side = _REACH, seen.shape[-1]
    padded = functional.pad(taught, (across, across, up, up))
    shifts = [(x, y) for y in range(-up, up + 1) for x in range(-across, across + 1)]
    columns = torch.arange(side)[:, None] + torch.arange(2 * across + 1)
    columns = columns.expand(len(seen), side, -1, -1)
    rows = [_row_distances(seen, padded[:, :, y : y + side]) for y in range(2 * up + 1)]
    errors = torch.cat([row.gather(3, columns) for row in rows], 3).permute(0, 3, 1, 2)
    errors = functional.avg_pool2d(errors, _WINDOW_CELLS)
    whole, offsets = errors.mean((2, 3), True), torch.tensor(shifts, dtype=torch.float32)
    errors = functional.avg_pool2d(errors, 3, 1, 1) + errors / 4 + whole / 2
    common = (-4 * _SHARPNESS * whole / (whole.amin(1, keepdim=True) + 1e-3)).softmax(1)[..., 0]
    strain = (offsets - (common * offsets).sum(1, True)).square() @ torch.tensor(_STIFFNESS)
    relative = errors / (errors.amin(1, keepdim=True) + 1e-3)
    votes = (-_SHARPNESS * relative - strain[..., None, None]).softmax(1)
    shift = torch.einsum("bshw,sc->bchw", votes, offsets) * (2 / side)
    return functional.interpolate(shift, side, mode="bilinear")
