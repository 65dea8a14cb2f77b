"""The networks of Fan and Wu's figure 3, but for the encoder."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.model import ILLEGAL, MOTION_FEATURES, motion_features

Viewpoint = Literal["none", "elevation", "full"]
"""How much of the absolute viewpoint, the paper's c_t, the agent is told."""
_SENSED = MOTION_FEATURES + 2
_PROTOTYPE_RATE, _PROTOTYPE_SHARPNESS = 0.05, 10.0


def proprioception(motion: Tensor, viewpoint: Viewpoint) -> Tensor:
    change, elevation, first = motion_features(motion).split([2, 2, 1], dim=1)
    azimuth = torch.cat([motion[:, 2:3].sin(), motion[:, 2:3].cos()], dim=1)
    known = [elevation * (viewpoint != "none"), azimuth * (viewpoint == "full")]
    return torch.cat([change, first, *known], dim=1)


def hidden_of(state: Tensor) -> Tensor:
    return state[:, : state.shape[1] // 2]


class Fusion(nn.Module):
    """The LSTM and the classifier. The state is the LSTM's hidden vector, then its cell."""

    def __init__(
        self, classes: int, width: int, dropout: float, viewpoint: Viewpoint, stops: bool
    ) -> None:
        super().__init__()
        self.viewpoint = viewpoint
        self.motion = nn.Sequential(nn.Linear(_SENSED, 32), nn.ReLU())
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTMCell(width + 32, width)
        self.classifier = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, classes)
        )
        self.stop = StopAction(width) if stops else None

    def step(self, feature: Tensor, motion: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The class logits and the next state."""
        sensed = self.motion(proprioception(motion, self.viewpoint))
        inputs = torch.cat([self.dropout(feature), sensed], dim=1)
        hidden, cell = self.lstm(inputs, (hidden_of(state), state[:, self.lstm.hidden_size :]))
        return self.classifier(hidden), torch.cat([hidden, cell], dim=1)

    def forward(
        self, feature: Tensor, motion: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, state = self.step(feature, motion, state)
        novelty = torch.zeros_like(logits[:, 0])
        if self.stop:
            novelty = -self.stop(hidden_of(state), logits).relu()
        return logits.softmax(dim=1), novelty, state


class StopAction(nn.Module):
    """The log-odds of stopping, in place of any move."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width + 1, 1)

    def forward(self, hidden: Tensor, logits: Tensor) -> Tensor:
        margin = logits.topk(2).values @ logits.new_tensor([[1.0], [-1.0]])
        return self.linear(torch.cat([hidden, margin], dim=-1).detach())[..., 0]

    def expected_reward(self, hidden: Tensor, logits: Tensor, rewards: Tensor) -> Tensor:
        """From whole episodes, (views, B, ...), and the reward for stopping after each view."""
        value = rewards[-1]
        for step in reversed(range(len(rewards) - 1)):
            value = torch.lerp(value, rewards[step], self(hidden[step], logits[step]).sigmoid())
        return value.mean()


class Policy(nn.Module):
    def __init__(self, width: int, moves: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, moves))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        return torch.where(legal, self.layers(hidden_of(state)), ILLEGAL)


class Forecast(nn.Module):
    """Predicts the next hidden vector from this one and the move."""

    def __init__(self, width: int, viewpoint: Viewpoint) -> None:
        super().__init__()
        self.viewpoint = viewpoint
        self.layers = nn.Sequential(
            nn.Linear(width + _SENSED, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor, motion: Tensor) -> Tensor:
        return self.layers(torch.cat([hidden, proprioception(motion, self.viewpoint)], dim=1))


class Baseline(nn.Module):
    """Predicts an episode's return before each move, for REINFORCE to subtract. It is used only in
    training, and so may know how right the recognizer is."""

    def __init__(self, width: int, moves: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width + moves + 2, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, hidden: Tensor, right: Tensor, true_belief: Tensor) -> Tensor:
        """(moves, B, width), and two of (moves, B) -> (moves, B)"""
        moves, batch = right.shape
        clock = torch.eye(moves, device=right.device)[:, None].expand(-1, batch, -1)
        inputs = torch.cat([hidden, clock, right[..., None], true_belief[..., None]], dim=2)
        return self.layers(inputs.detach())[..., 0]


class Prototypes(nn.Module):
    """Each class's running mean of the hidden vector, for the FLAR-style reward."""

    means: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(classes, width))

    @torch.no_grad()
    def got_nearer(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """(views, B, width) -> (moves, B): whether the true class's gained on the others."""
        points, centres = (functional.normalize(x, dim=-1) for x in (hidden, self.means))
        shares = (_PROTOTYPE_SHARPNESS * points @ centres.T).log_softmax(dim=-1)
        own = shares.take_along_dim(labels[None, :, None], dim=-1)[..., 0]
        members = (labels == torch.arange(len(centres), device=labels.device)[:, None]).float()
        counts = members.sum(dim=1, keepdim=True)
        self.means += (
            _PROTOTYPE_RATE * (members @ points[-1] - counts * self.means) / counts.clamp(min=1)
        )
        return own.diff(dim=0) > 0
