"""Finds where each cell of one description lies in another. The flow is kept smooth, so that it
follows the part as a whole and cannot hide a feature that has moved."""

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.verifier.networks import GUIDES, centre_and_spread, coordinates, sample

_BLOCK, _DAMPING = 4, 0.004
_REACH, _STIFFNESS, _SHARPNESS = (3, 2), (1.5, 4.0), 3.0
"""Across and up: the longest shift in steps of 8 pixels, and the cost of a block that leaves the
part's common shift by one step."""


def align(seen: Tensor, taught: Tensor) -> list[Tensor]:
    """Descriptions -> (B, 2, side, side) coordinates in the taught one, ever more exact."""
    seen, taught, side = seen[:, :GUIDES], taught[:, :GUIDES], seen.shape[-1]
    with torch.no_grad():
        (ours, _), (theirs, _) = (centre_and_spread(x[:, :1]) for x in (seen, taught))
        where = coordinates(seen) + theirs - ours
        shift = _match_blocks(seen, sample(taught, where))
        stages = [where + functional.interpolate(shift, side, mode="bilinear")]
    for window in (_BLOCK, _BLOCK // 2):
        stages.append(_refine(seen, taught, stages[-1].detach(), window))
    return stages


def _refine(seen: Tensor, taught: Tensor, where: Tensor, window: int) -> Tensor:
    """One Lucas-Kanade step, which corrects a cell or so."""
    side, theirs = seen.shape[-1], sample(taught, where)
    mean, error = functional.pad(seen + theirs, (1, 1, 1, 1), mode="replicate") / 4, seen - theirs
    dx, dy = mean[..., 1:-1, 2:] - mean[..., 1:-1, :-2], mean[..., 2:, 1:-1] - mean[..., :-2, 1:-1]
    products = [dx * dx, dx * dy, dy * dy, dx * error, dy * error]
    sums = functional.avg_pool2d(torch.cat([p.sum(1, keepdim=True) for p in products], 1), window)
    xx, xy, yy, xe, ye = functional.avg_pool2d(sums, 3, 1, 1).split(1, 1)
    damping = _DAMPING * (_BLOCK / window) ** 2
    xx, yy = xx + damping, yy + damping
    step = torch.cat([yy * xe - xy * ye, xx * ye - xy * xe], 1) / (xx * yy - xy * xy)
    step = step.clamp(-1.5, 1.5) * (2 / side)
    return where + functional.interpolate(step, side, mode="bilinear")


def _match_blocks(seen: Tensor, taught: Tensor) -> Tensor:
    """(B, 2, 7, 7): the shift that fits each block best, together with the blocks round it."""
    (across, up), side = _REACH, seen.shape[-1] // 2
    ours, theirs = (functional.avg_pool2d(x, 4, 2, 1) for x in (seen, taught))
    theirs = functional.pad(theirs, (across, across, up, up))
    shifts = [(x, y) for y in range(-up, up + 1) for x in range(-across, across + 1)]
    moved = [theirs[..., up + y : up + y + side, across + x : across + x + side] for x, y in shifts]
    errors = (torch.stack(moved, 1) - ours[:, None]).square().sum(2)
    errors = functional.avg_pool2d(errors, _BLOCK)
    steps = (torch.arange(-n, n + 1, device=seen.device).float() for n in (up, across))
    whole, offsets = errors.mean((2, 3), True), torch.cartesian_prod(*steps).flip(1)
    errors = functional.avg_pool2d(errors, 3, 1, 1) + errors / 4 + whole / 2
    common = (-4 * _SHARPNESS * whole / (whole.amin(1, keepdim=True) + 1e-3)).softmax(1)[..., 0]
    x, y = (offsets - (common * offsets).sum(1, True)).square().unbind(2)
    strain = (_STIFFNESS[0] * x + _STIFFNESS[1] * y)[..., None, None]
    votes = (-_SHARPNESS * errors / (errors.amin(1, keepdim=True) + 1e-3) - strain).softmax(1)
    return torch.einsum("bshw,sc->bchw", votes, offsets) * (2 / side)
