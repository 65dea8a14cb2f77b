"""Small operations on tensors that every recipe uses."""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Categorical


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device's queue."""
    return torch.as_tensor(array).to(device, non_blocking=True)


def categorical(logits: Tensor) -> Categorical:
    """Over the last dimension. Validating the logits would wait for the device."""
    return Categorical(logits=logits.float(), validate_args=False)


def to_channels(pictures: Tensor) -> Tensor:
    """(B, H, W, 3) from 0 to 255 -> (B, 3, H, W) from 0 to 1, still channels-last in memory."""
    return pictures.permute(0, 3, 1, 2).float() / 255


def to_grey(images: Tensor) -> Tensor:
    """(B, 3, H, W) -> (B, 1, H, W)"""
    return (images[:, :1] + images[:, 1:2] + images[:, 2:]) / 3


def fast_math(device: torch.device) -> torch.autocast:
    """bfloat16, where the hardware has it and it is therefore faster."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=native)
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
