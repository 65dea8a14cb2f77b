"""Reads a picture with a convolutional trunk."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.components.trunks import Trunk
from activerec_ros.learn.recipes.default.edges import lattice
from activerec_ros.learn.recipes.default.encoder import Description
from activerec_ros.learn.recipes.default.joint_head import EMBEDDING

_LAYOUT_SIDE = 4
_SPOT_SHARPNESS = 2.0


class TrunkReader(nn.Module):
    def __init__(self, trunk: Trunk, size: int, classes: int, parts: bool) -> None:
        """For parts it locates the detail that differs; for categories it gives an embedding."""
        super().__init__()
        self.trunk, self.classes, self.locates_detail = trunk, classes, parts
        with torch.no_grad():
            maps = trunk.eval()(torch.zeros(1, 3, size, size))
        pooled = 2 * maps[-1].shape[1]
        self.norm = nn.BatchNorm1d(pooled)
        self.head = nn.Linear(pooled, classes + 1 + EMBEDDING * (not parts))
        self.pointer = nn.Sequential(nn.Conv2d(maps[0].shape[1], 4, 3, 1, 1), nn.PixelShuffle(2))

    def classify(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the embedding, and (B, 1, h, w) logits of where the class shows."""
        maps = self.trunk(images)
        return *self._heads(_pooled(maps[-1])), self.pointer(maps[0]).float()

    def forward(self, images: Tensor) -> Description:
        maps = self.trunk(images)
        pooled = [_pooled(features) for features in maps]
        # Where things are in the picture tells the policy which way to turn.
        layout = functional.avg_pool2d(maps[-1], max(1, maps[-1].shape[2] // _LAYOUT_SIDE))
        spot = None
        if self.locates_detail:
            heat = self.pointer(maps[0]).float()
            weights = (_SPOT_SHARPNESS * heat.flatten(1)).softmax(dim=1)
            spot = (weights[..., None] * lattice(heat.shape[2], 2 / heat.shape[2], heat)).sum(dim=1)
        return Description(
            *self._heads(pooled[-1]), torch.cat(pooled, dim=1), layout.flatten(1).float(), spot
        )

    def _heads(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(pooled.device.type, enabled=False):
            outputs = self.head(self.norm(pooled))
        return outputs[:, : self.classes + 1], outputs[:, self.classes + 1 :].relu()


def _pooled(features: Tensor) -> Tensor:
    """Mean and max pooling. The maximum keeps a small detail that the mean would average out."""
    strongest = functional.max_pool2d(features, features.shape[2:]).flatten(1)
    return torch.cat([features.mean(dim=(2, 3)), strongest], dim=1).float()
