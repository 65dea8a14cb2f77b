"""Convolutional trunks: (B, 3, H, W) from 0 to 1 in, the last two feature maps out."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.tensors import to_grey

TRAINED_FROM_SCRATCH = {"small": (16, 32, 64, 128), "wide": (32, 64, 128, 256)}
"""The channels of each stage; every stage halves the picture."""
_LEAST_PRETRAINED_SIDE = 32
"""Smaller pictures shrink to one pixel before a strided convolution, whose bfloat16 gradient on a
CPU is then uninitialised memory."""
_PATCHES_PER_SIDE = 8
_DETAIL_GAIN = 20.0
_VIEWS_TO_SCALE_BY = 2000


def fine_detail(images: Tensor) -> Tensor:
    """(B, 1, H, W): local contrast, saturated so that a faint inner edge counts like an outline."""
    grey = to_grey(images)
    padded = functional.pad(grey, (1, 1, 1, 1), mode="replicate")
    rows = padded[..., 2:] + padded[..., 1:-1] + padded[..., :-2]
    mean = (rows[..., 2:, :] + rows[..., 1:-1, :] + rows[..., :-2, :]) / 9
    return (_DETAIL_GAIN * (grey - mean)).tanh()


class ScratchTrunk(nn.Module):
    frozen = False

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stages = nn.ModuleList()
        for number, (inputs, outputs) in enumerate(zip((4, *widths), widths, strict=False)):
            second = _convolution(outputs, outputs, 1) if number else []
            self.stages.append(nn.Sequential(*_convolution(inputs, outputs, 2), *second))

    def muon_weights(self) -> list[nn.Parameter]:
        return [weights for weights in self.stages[1:].parameters() if weights.ndim == 4]

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [
            torch.cat([2 * images - 1, fine_detail(images)], dim=1).contiguous(
                memory_format=torch.channels_last
            )
        ]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[-2:]


def _convolution(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


class PretrainedTrunk(nn.Module):
    """A timm model. Convolutional ones are fine-tuned; costly transformers stay frozen."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, frozen: bool = False) -> None:
        import timm  # takes seconds, which a trunk trained from scratch need not pay

        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"encoder '{name}' is no timm model, and none that the recipe lists")
        transformer = name.startswith("vit_")
        self.frozen = frozen or transformer
        options = {"img_size": 14 * _PATCHES_PER_SIDE} if transformer else {}
        self._side = options.get("img_size")
        try:
            self.net = timm.create_model(name, pretrained=True, num_classes=0, **options)
        except Exception as error:  # the hub's client has many ways to fail
            raise InputError(
                f"the weights of {name} could not be fetched from huggingface.co "
                f"({type(error).__name__})"
            ) from None
        self.licence: str | None = self.net.pretrained_cfg.get("license")
        self.net.requires_grad_(not self.frozen)
        for buffer, key in [("mean", "mean"), ("deviation", "std")]:
            self.register_buffer(
                buffer, torch.tensor(self.net.pretrained_cfg[key]).view(1, 3, 1, 1)
            )

    def muon_weights(self) -> list[nn.Parameter]:
        """None: for matrices this large, Muon's step costs more than it gains."""
        return []

    def forward(self, images: Tensor) -> list[Tensor]:
        if self._side or images.shape[-1] < _LEAST_PRETRAINED_SIDE:
            side = self._side or _LEAST_PRETRAINED_SIDE
            images = functional.interpolate(images, side, mode="bilinear")
        normalised = (images - self.mean) / self.deviation
        return list(
            self.net.forward_intermediates(
                normalised, indices=2, norm=bool(self._side), intermediates_only=True
            )
        )


class FeatureTrunk(nn.Module):
    """Unpacks a store's `FeatureVectors`, and standardises them."""

    frozen = True
    mean: Tensor
    deviation: Tensor

    def __init__(self, store: ViewStore) -> None:
        super().__init__()
        assert store.vectors
        self._vectors, training = store.vectors, store.split("train")
        some = store.blocks[training[:: 1 + len(training) * store.grid.views // _VIEWS_TO_SCALE_BY]]
        features = self._vectors.unpack(torch.as_tensor(some).flatten(0, 1).float())
        deviation = features.std(dim=0, correction=0)
        self.register_buffer("mean", features.mean(dim=0))
        self.register_buffer("deviation", (deviation + 0.1 * deviation.mean()).clamp(min=1e-6))

    def muon_weights(self) -> list[nn.Parameter]:
        return []

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self._vectors.unpack((255 * images).round().permute(0, 2, 3, 1))
        return [((features - self.mean) / self.deviation).clamp(-8, 8)[..., None, None]] * 2


Trunk = ScratchTrunk | PretrainedTrunk | FeatureTrunk


def licence_notes(model: nn.Module) -> dict[str, str]:
    """For a bundle's manifest, since pretrained weights are passed on with the bundle."""
    trunks = [module for module in model.modules() if isinstance(module, PretrainedTrunk)]
    return {"encoder_licence": trunks[0].licence or "not stated"} if trunks else {}


def make_trunk(name: str) -> Trunk:
    widths = TRAINED_FROM_SCRATCH.get(name)
    return ScratchTrunk(widths) if widths else PretrainedTrunk(name)
