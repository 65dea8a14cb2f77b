"""Blurs away the pattern behind the part, which would otherwise draw the patches to itself."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.edges import blur, resized
from activerec_ros.learn.tensors import to_grey

_CANDIDATES = 16
_LEAST_SHARE = 0.12
"""Of a typical class's pictures that must show an edge, for it to count as the backdrop's."""
_FAINTEST = 0.03
_BUSY_SHARE = 0.03
"""Of the picture's rim, where no part should be."""
_EXPLAINED = 0.5


def has_pattern(images: Tensor) -> bool:
    lasting = _slopes(images).median(dim=0).values
    rim, width = torch.ones_like(lasting[0], dtype=torch.bool), images.shape[-1] // 10
    rim[width:-width, width:-width] = False
    return bool((lasting.norm(dim=0)[rim] > _FAINTEST).float().mean() > _BUSY_SHARE)


class Backdrop(nn.Module):
    """Works on the slopes of log brightness, which a change of light leaves alone."""

    slopes: Tensor

    def __init__(self, images: Tensor, labels: Tensor) -> None:
        """At each pixel, takes the pattern that most pictures of most classes agree on."""
        super().__init__()
        self.register_buffer("slopes", torch.zeros_like(images[:1, :2]))
        slopes, members = _slopes(images), labels == labels.unique()[:, None]
        means = functional.normalize(members.float(), p=1, dim=1)
        best = torch.full_like(slopes[0, 0], _LEAST_SHARE)
        for candidate in slopes[:_CANDIDATES]:
            shows = _shows(slopes, candidate[None])
            share = (means @ shows.flatten(1)).median(dim=0).values.view_as(best)
            self.slopes[0] = torch.where(share > best, candidate, self.slopes[0])
            best = best.maximum(share)

    def forward(self, images: Tensor) -> Tensor:
        shows = (2 * blur(_shows(_slopes(images), self.slopes))).clamp(max=1)
        coarse = blur(
            blur(resized(torch.cat([images * shows, shows], dim=1), images.shape[-1] // 4))
        )
        smooth = functional.interpolate(coarse, images.shape[-1], mode="bilinear")
        return images + shows * (smooth[:, :3] / smooth[:, 3:].clamp(min=1e-4) - images)


def _slopes(images: Tensor) -> Tensor:
    level = (to_grey(images) + 0.05).log()
    level = functional.pad(level, (1, 1, 1, 1), mode="replicate")
    across, down = (
        level[..., 1:-1, 2:] - level[..., 1:-1, :-2],
        level[..., 2:, 1:-1] - level[..., :-2, 1:-1],
    )
    return torch.cat([across, down], dim=1)


def _shows(slopes: Tensor, pattern: Tensor) -> Tensor:
    """(B, 1, H, W): 1 where the pattern explains most of what is there."""
    squares = [s[:, :1] ** 2 + s[:, 1:] ** 2 for s in (slopes - pattern, slopes)]
    rest, whole = blur(blur(torch.cat(squares, dim=1))).chunk(2, dim=1)
    return ((rest < _EXPLAINED * whole) & (whole > _FAINTEST**2)).float()
