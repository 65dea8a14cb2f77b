"""Reads a picture patch by patch, for parts of which there are only a few placements.

From so few pictures a convolutional trunk learns each placement's pose and light, not the part.
A small patch shows too little of either, and every picture has hundreds.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.edges import (
    CHANNELS,
    EdgeMap,
    at_working_size,
    blur,
    colour_contrast,
    lattice,
    patches,
    resized,
    strength,
)
from activerec_ros.learn.principal_axes import fixed_layer, principal_axes, project
from activerec_ros.learn.view_encoder import Description

PATCHES = 160
_POSITIONS = 32
_CELLS, _SPACING = 5, 1 / 16
_SURROUNDING_CELLS, _SURROUNDING_SPACING, _SURROUNDING_WEIGHT = 3, 3 / 8, 0.5
_DIMENSIONS, _HIDDEN = 95, 256
_VOTERS = 8
_SHARPNESS, _VETO = 10.0, 0.7
"""The log-odds that a class's best view gives it. Weak votes, cubed, count for little; but
next to no vote, as for another body, is a veto."""
_LEAST_PEAK = 0.5
_NO_ALARM = -30.0


class PatchReader(nn.Module):
    foreground: Tensor
    """Near zero where all training pictures agree, so that clutter behind the table is ignored."""
    peaks: Tensor
    """Per class, the vote of its best views: lower for a subtle detail than for a bold one."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.edge_map = EdgeMap()
        self.register_buffer("foreground", torch.ones(_POSITIONS**2))
        self.register_buffer("peaks", torch.ones(classes))
        self.compress = fixed_layer(CHANNELS * (_CELLS**2 + _SURROUNDING_CELLS**2), _DIMENSIONS)
        self.classifier = nn.Sequential(
            nn.Linear(_DIMENSIONS, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, classes),
        )

    def edges(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            return self.edge_map(*at_working_size(images))

    @torch.no_grad()
    def adapt(self, edges: Tensor) -> None:
        """Fits all but the classifier. Patches then have a mean square of one in each dimension."""
        change = resized(edges.std(dim=0, correction=0).mean(dim=0)[None, None], _POSITIONS)
        change = functional.max_pool2d(change, 7, 1, 3).flatten()
        self.foreground.copy_((3 * change / (change.max() + 1e-9)).clamp(0.01, 1) ** 2)
        points = self._patches(edges)[0][:, ::3].flatten(0, 1)
        axes, spread = principal_axes(points, _DIMENSIONS)
        # Half whitened: straight edges are common, and would otherwise outweigh all detail.
        scale = (spread.clamp(min=1e-3) * spread.mean().clamp(min=1e-3)).sqrt()
        project(self.compress, axes / scale, points.mean(dim=0))

    def patches(self, edges: Tensor) -> Tensor:
        """(B, PATCHES, dimensions)"""
        return self.compress(self._patches(edges)[0])

    def outline(self, edges: Tensor) -> Tensor:
        """(B, ...): the whole part, wherever it stands, blurred to little but shape and pose."""
        maps = resized(edges, _POSITIONS) * self.foreground.view(_POSITIONS, _POSITIONS)
        weights = functional.normalize(strength(maps).flatten(1), p=1, dim=1)
        centre = weights @ lattice(_POSITIONS, 2 / _POSITIONS, edges)
        return patches(blur(blur(resized(maps, 16))), centre[:, None], 7, 1 / 4)[:, 0]

    def forward(self, images: Tensor) -> Description:
        edges = self.edges(images)
        raw, centres = self._patches(edges)
        beliefs, votes = self._vote(self.compress(raw))
        shares = votes / self.peaks
        logits = _SHARPNESS * shares**3 + _VETO * (shares + 0.005).log()
        logits = functional.pad(logits, (0, 1), value=_NO_ALARM)
        surest = (10 * beliefs.amax(dim=2, keepdim=True).log()).softmax(dim=1)
        outline = self.outline(edges)
        return Description(logits, logits[:, :0], outline, outline, (surest * centres).sum(dim=1))

    @torch.no_grad()
    def find_peaks(self, patches: Tensor, labels: Tensor) -> Tensor:
        """Returns each picture's vote for its own class, as a share of that class's best."""
        votes = torch.cat([self._vote(chunk)[1] for chunk in patches.split(256)])
        votes = votes.gather(1, labels[:, None])[:, 0]
        for label in labels.unique():
            own = votes[labels == label]
            self.peaks[label] = (
                own.topk(max(1, len(own) // 16)).values.mean().clamp(min=_LEAST_PEAK)
            )
            votes[labels == label] = own / own.max()
        return votes

    def _vote(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's belief, and for each class the mean over its keenest patches."""
        beliefs = self.classifier(patches).float().softmax(dim=2)
        return beliefs, beliefs.topk(_VOTERS, dim=1).values.mean(dim=1)

    def _patches(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        """Those with the most edges, and their centres."""
        colours = blur(colour_contrast(resized(edges, _POSITIONS)))
        busy = (resized(blur(strength(edges)), _POSITIONS) + colours).flatten(1)
        chosen = (busy * self.foreground).topk(PATCHES).indices
        centres = lattice(_POSITIONS, 2 / _POSITIONS, edges)[chosen]
        blurred = blur(resized(edges, 16))
        surroundings = patches(blurred, centres, _SURROUNDING_CELLS, _SURROUNDING_SPACING)
        own = patches(edges, centres, _CELLS, _SPACING)
        return torch.cat([own, _SURROUNDING_WEIGHT * surroundings], dim=2), centres
