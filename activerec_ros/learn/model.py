"""What every recipe returns: three torch modules with the interface of a bundle's graphs."""

import numpy as np
import torch
from torch import Tensor, nn

MOTION_FEATURES = 5
ILLEGAL = -1e4
"""The score of a move that may not be made."""


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    """Without waiting for the device's queue."""
    return torch.as_tensor(array).to(device, non_blocking=True)


class Choice:
    """One draw from each row of (B, options) logits."""

    def __init__(self, logits: Tensor) -> None:
        self._log_p = logits.float().log_softmax(dim=1)
        gumbel = -torch.empty_like(self._log_p).exponential_().log()
        self.drawn = (self._log_p + gumbel.clamp(max=100)).argmax(dim=1)

    def log_p(self, options: Tensor) -> Tensor:
        return self._log_p.gather(1, options[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return -(self._log_p.exp() * self._log_p).sum(dim=1)


def motion_features(motion: Tensor) -> Tensor:
    """Leaves out the absolute azimuth, which would give away the pose of aligned meshes."""
    elevation = motion[..., 3:4]
    return torch.cat([motion[..., :2], elevation.sin(), elevation.cos(), motion[..., 4:]], dim=-1)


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


class Model(nn.Module):
    """Implements `Networks`, so that it is validated by the code that scores bundles."""

    def __init__(
        self, encoder: nn.Module, fusion: nn.Module, policy: nn.Module, state_size: int
    ) -> None:
        super().__init__()
        self.encoder, self.fusion, self.policy = encoder, fusion, policy
        self.state_size = state_size

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def on(self, device: torch.device) -> "Model":
        """Moves it there, with convolutions in the faster memory layout."""
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                module.weight.data = module.weight.data.contiguous(
                    memory_format=torch.channels_last
                )
        return self.to(device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return upload(array, self.device)

    @torch.no_grad()
    def encode(self, pictures: np.ndarray) -> np.ndarray:
        with fast_math(self.device):
            return _array(self.encoder(self.tensor(pictures)))

    @torch.no_grad()
    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        return [_array(x) for x in self.fusion(*map(self.tensor, (features, motion, state)))]

    @torch.no_grad()
    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return _array(self.policy(self.tensor(state), self.tensor(legal)))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()
