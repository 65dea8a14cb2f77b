"""The networks of Fan and Wu's figure 3."""

import torch
from torch import Tensor, nn

from activerec_ros.learn.model import ILLEGAL, MOTION_FEATURES, motion_features, to_channels

HIDDEN = 256
_INPUT_SIZE = 32


class Encoder(nn.Module):
    """Three 5x5 convolutions, on the picture averaged down to about 32 pixels."""

    def __init__(self, size: int) -> None:
        super().__init__()
        shrink = max(1, size // _INPUT_SIZE)
        layers: list[nn.Module] = [nn.AvgPool2d(shrink)]
        side = size // shrink
        for inputs, outputs in [(3, 32), (32, 32), (32, 64)]:
            layers += [nn.Conv2d(inputs, outputs, 5, padding=2), nn.MaxPool2d(3, 2, 1), nn.ReLU()]
            side = (side + 1) // 2
        # Unnormalised, the features grow until they saturate the LSTM, and learning stops.
        self.layers = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(64 * side**2, HIDDEN), nn.LayerNorm(HIDDEN), nn.ReLU()
        )
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.layers(2 * to_channels(pictures) - 1)
        return features


class Fusion(nn.Module):
    """The LSTM and the classifier. The state is the LSTM's hidden vector, then its cell."""

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        self.motion = nn.Sequential(nn.Linear(MOTION_FEATURES, 32), nn.ReLU())
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTMCell(HIDDEN + 32, HIDDEN)
        self.classifier = nn.Sequential(
            nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, classes)
        )

    def step(self, feature: Tensor, motion: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The class logits and the next state."""
        inputs = torch.cat([self.dropout(feature), self.motion(motion_features(motion))], dim=1)
        hidden, cell = self.lstm(inputs, (state[:, :HIDDEN], state[:, HIDDEN:]))
        return self.classifier(hidden), torch.cat([hidden, cell], dim=1)

    def forward(
        self, feature: Tensor, motion: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, state = self.step(feature, motion, state)
        no_novelty = torch.zeros_like(logits[:, 0])
        return logits.softmax(dim=1), no_novelty, state


class Policy(nn.Module):
    def __init__(self, moves: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, moves))

    def forward(self, state: Tensor, legal: Tensor) -> Tensor:
        return torch.where(legal, self.layers(state[:, :HIDDEN]), ILLEGAL)


class Forecast(nn.Module):
    """Predicts the next hidden vector from this one and the move."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(HIDDEN + MOTION_FEATURES, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN)
        )

    def forward(self, hidden: Tensor, motion: Tensor) -> Tensor:
        expected: Tensor = self.layers(torch.cat([hidden, motion_features(motion)], dim=1))
        return expected
