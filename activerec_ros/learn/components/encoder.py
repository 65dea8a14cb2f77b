"""The paper's encoders: three convolutions, a timm model, or a user's own features."""

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import FeatureTrunk, PretrainedTrunk
from activerec_ros.learn.tensors import to_channels

FEATURES = 256
CONVOLUTIONS = "convolutions"
_PAPERS_PIXELS = 32
_SCENE_ENCODER = "resnet18.a1_in1k"


class Encoder(nn.Module):
    """`fixed` is never trained; `trained` makes `FEATURES` numbers of its output."""

    def __init__(self, store: ViewStore, name: str, frozen: bool, pixels: int | None) -> None:
        super().__init__()
        manifest = store.manifest
        if name == "auto":
            name, frozen = (_SCENE_ENCODER, True) if manifest.scenes else (CONVOLUTIONS, False)
        body: nn.Module
        if store.vectors:
            name, body, frozen, pixels = "features", _Pooled(FeatureTrunk(store)), True, None
        elif name == CONVOLUTIONS:
            body, frozen, pixels = _Convolutions(), False, pixels or _PAPERS_PIXELS
        else:
            trunk = PretrainedTrunk(name, frozen)
            body, frozen = _Pooled(trunk), trunk.frozen
        self.name, self.frozen = name, frozen
        body = nn.Sequential(_Shrink(max(1, manifest.size // (pixels or manifest.size))), body)
        with torch.no_grad():
            self.width = body.eval()(torch.as_tensor(store.pictures(0, np.array([0])))).shape[1]
        # Unnormalised, the features grow until they saturate the LSTM, and learning stops.
        head = [nn.Linear(self.width, FEATURES), nn.LayerNorm(FEATURES), nn.ReLU()]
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
        return super().forward(to_channels(input))


class _Convolutions(nn.Sequential):
    """The paper's three."""

    def __init__(self) -> None:
        super().__init__()
        for inputs, outputs in [(3, 32), (32, 32), (32, 64)]:
            convolution = nn.Conv2d(inputs, outputs, 5, padding=2)
            nn.init.kaiming_normal_(convolution.weight)
            self.extend([convolution, nn.MaxPool2d(3, 2, 1), nn.ReLU()])

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(2 * input - 1).flatten(1)


class _Pooled(nn.Module):
    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, images: Tensor) -> Tensor:
        return self.trunk(images)[-1].mean(dim=(2, 3)).float()
