"""What every recipe returns: three torch modules with the interface of a bundle's graphs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from activerec_ros.core.rollout import Rollout
from activerec_ros.learn.tensors import fast_math, upload

MOTION_FEATURES = 5
ILLEGAL = -1e4
"""The score of a move that may not be made."""


def motion_features(motion: Tensor) -> Tensor:
    """Leaves out the absolute azimuth, which would give away the pose of aligned meshes."""
    elevation = motion[..., 3:4]
    return torch.cat([motion[..., :2], elevation.sin(), elevation.cos(), motion[..., 4:]], dim=-1)


class Model(nn.Module):
    """Implements `Networks`, so that it is validated by the code that scores bundles."""

    familiarity = None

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

    def play(self, rollout: Rollout[Tensor], look: Callable[[Tensor], Tensor]) -> Tensor:
        """(views, B, classes) beliefs along the policy's best moves. `look` gives features."""
        state, beliefs = torch.zeros(len(rollout.views), self.state_size, device=self.device), []
        for _ in rollout:
            belief, _, state = self.fusion(look(rollout.views), rollout.motion, state)
            rollout.choose(self.policy(state, rollout.legal).argmax(dim=1))
            beliefs.append(belief)
        return torch.stack(beliefs)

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
