"""Finds where each cell of one description lies in another. The flow is kept smooth, so that it
follows the part as a whole and cannot hide a feature that has moved."""

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.verifier.networks import (
    EDGES,
    centre_and_spread,
    coordinates,
    mean_over,
    sample,
)

_WINDOW_CELLS, _DAMPING = 4, 0.004
_REACH, _STIFFNESS, _SHARPNESS = (3, 2), (2.0, 5.0), 3.0
"""Across and up: the longest shift in steps of 8 pixels, and the cost of a block that leaves the
part's common shift by one step."""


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
    side = seen.shape[-1]
    where = _match_outlines(seen[:, : 1 + EDGES], taught[:, : 1 + EDGES])
    shift = _match_blocks(
        *(x[:, : 1 + EDGES] for x in (seen, sample(taught[:, : 1 + EDGES], where)))
    )
    where = where + functional.interpolate(shift, side, mode="bilinear")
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
    coarse, other = (functional.avg_pool2d(x[:, 1:], 4, 2, 1) for x in (seen, taught))
    moved = [sample(other, functional.avg_pool2d(guess, 2)) for guess in guesses.unbind(1)]
    plain, sheared = ((x - coarse).square().mean((1, 2, 3), True) + 1e-6 for x in moved)
    return guesses[:, 0].lerp(guesses[:, 1], (8 * (0.8 - sheared / plain)).clamp(0, 1))


def _moments(features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The mask's centre, its spread in y, the slope of x with y, and its spread along a row."""
    centre, spread = centre_and_spread(features[:, :1])
    x, y = (coordinates(features.shape[-1]) - centre).split(1, 1)
    width, height = spread.split(1, 1)
    shear = mean_over(features[:, :1], x * y) / height**2
    return centre, height, shear, (width**2 - (shear * height) ** 2).clamp(min=1e-4).sqrt()


def _match_blocks(seen: Tensor, taught: Tensor) -> Tensor:
    """(B, 2, 7, 7): the shift that fits each block best, together with the blocks round it."""
    (across, up), side = _REACH, seen.shape[-1] // 2
    ours, theirs = (functional.avg_pool2d(x, 4, 2, 1) for x in (seen, taught))
    theirs = functional.pad(theirs, (across, across, up, up))
    shifts = [(x, y) for y in range(-up, up + 1) for x in range(-across, across + 1)]
    moved = [theirs[..., up + y : up + y + side, across + x : across + x + side] for x, y in shifts]
    errors = (torch.stack(moved, 1) - ours[:, None]).square().sum(2)
    errors = functional.avg_pool2d(errors, _WINDOW_CELLS)
    whole, offsets = errors.mean((2, 3), True), torch.tensor(shifts, dtype=torch.float32)
    errors = functional.avg_pool2d(errors, 3, 1, 1) + errors / 4 + whole / 2
    common = (-4 * _SHARPNESS * whole / (whole.amin(1, keepdim=True) + 1e-3)).softmax(1)[..., 0]
    strain = (offsets - (common * offsets).sum(1, True)).square() @ torch.tensor(_STIFFNESS)
    relative = errors / (errors.amin(1, keepdim=True) + 1e-3)
    votes = (-_SHARPNESS * relative - strain[..., None, None]).softmax(1)
    return torch.einsum("bshw,sc->bchw", votes, offsets) * (2 / side)
