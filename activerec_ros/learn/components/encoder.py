"""The paper's encoders: three convolutions, a timm model, or a user's own features."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import FeatureTrunk, PretrainedTrunk
from activerec_ros.learn.tensors import to_channels

STRIDED, CONVOLUTIONS = "strided", "convolutions"
_PAPERS_PIXELS = 32
_SCENE_ENCODER = "resnet18.a1_in1k"
_PICTURES_TO_WHITEN_BY = 512
_VARIANCE_FLOOR = 0.002
"""As a share of the total, so that the noise of grey pictures is not blown up without limit."""


class Encoder(nn.Module):
    """`fixed` is never trained; `trained` makes `width` numbers of its output."""

    def __init__(
        self, store: ViewStore, name: str, frozen: bool, pixels: int | None, width: int
    ) -> None:
        super().__init__()
        manifest = store.manifest
        if name == "auto":
            name, frozen = (_SCENE_ENCODER, True) if manifest.scenes else (STRIDED, False)
        self.from_scratch = name in (STRIDED, CONVOLUTIONS) and not store.vectors
        pixels = pixels or (_PAPERS_PIXELS if self.from_scratch else manifest.size)
        shrink = _Shrink(1 if store.vectors else max(1, manifest.size // pixels))
        if store.vectors:
            name, frozen = "features", True
            body = nn.Sequential(shrink, _Pooled(FeatureTrunk(store)))
        elif self.from_scratch:
            frozen, whiten = False, _Whiten(shrink(_training_pictures(store)))
            body = nn.Sequential(shrink, whiten, *_convolutions(name), nn.Flatten())
        else:
            trunk = PretrainedTrunk(name, frozen)
            body, frozen = nn.Sequential(shrink, _Pooled(trunk)), trunk.frozen
        self.name, self.frozen = name, frozen
        with torch.no_grad():
            self.width = body.eval()(torch.as_tensor(store.pictures(0, np.array([0])))).shape[1]
        # Unnormalised, the features grow until they saturate the LSTM, and learning stops.
        head = [nn.Linear(self.width, width), nn.LayerNorm(width), nn.ReLU()]
        nn.init.kaiming_normal_(head[0].get_parameter("weight"))
        self.fixed = body if frozen else nn.Identity()
        self.trained = nn.Sequential(*([] if frozen else [body]), *head)

    def train(self, mode: bool = True) -> "Encoder":
        self.trained.train(mode)
        return self

    def forward(self, pictures: Tensor) -> Tensor:
        return self.trained(self.fixed(pictures))


class _Shrink(nn.AvgPool2d):
    def forward(self, input: Tensor) -> Tensor:
        images = to_channels(input)
        return images if self.kernel_size == 1 else super().forward(images)


class _Whiten(nn.Module):
    """Subtracts the mean picture and decorrelates the colours. Without this, the outline drowns a
    small coloured detail."""

    mean: Tensor
    mix: Tensor

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        images = images.movedim(1, -1)
        self.register_buffer("mean", images.mean(dim=0))
        variances, axes = torch.linalg.eigh((images - self.mean).flatten(0, 2).T.cov())
        deviations = (variances + _VARIANCE_FLOOR * variances.sum()).clamp(min=1e-6).sqrt()
        self.register_buffer("mix", axes / deviations @ axes.T)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
            return ((images.permute(0, 2, 3, 1) - self.mean) @ self.mix).permute(0, 3, 1, 2)


def _training_pictures(store: ViewStore) -> Tensor:
    rng, count = np.random.default_rng(0), _PICTURES_TO_WHITEN_BY
    samples, views = rng.choice(store.split("train"), count), rng.choice(store.grid.views, count)
    return torch.as_tensor(store.pictures(samples, views))


def _convolutions(name: str) -> list[nn.Module]:
    """Three, each of which halves the picture. The strided ones cost a tenth of the pooled ones."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((3, 16 if name == STRIDED else 32, 32, 64)):
        if name == STRIDED:
            layers += [convolution := nn.Conv2d(inputs, outputs, 3, 2, 1), nn.ReLU(inplace=True)]
        else:
            convolution = nn.Conv2d(inputs, outputs, 5, padding=2)
            layers += [convolution, nn.MaxPool2d(3, 2, 1), nn.ReLU()]
        nn.init.kaiming_normal_(convolution.weight)
    return layers


class _Pooled(nn.Module):
    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, images: Tensor) -> Tensor:
        return self.trunk(images)[-1].mean(dim=(2, 3)).float()
