"""Classifies several views together. Categories such as desk and table differ in proportions that
no single view shows, so adding up what each view says is not enough for them."""

import torch
from torch import Tensor, nn

EMBEDDING = 192


class JointHead(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2 * EMBEDDING, 256), nn.ReLU(), nn.Dropout(0.2), nn.Linear(256, classes)
        )

    def forward(self, strongest: Tensor, mean: Tensor) -> Tensor:
        """Logits, from the maximum and the mean of the views' embeddings."""
        return self.layers(torch.cat([strongest, mean], dim=-1)).float()

    def after_each_view(self, embeddings: Tensor) -> Tensor:
        """(B, views, EMBEDDING) -> (B, views, classes)"""
        counts = torch.arange(1, embeddings.shape[1] + 1, device=embeddings.device)[:, None]
        return self(embeddings.cummax(dim=1).values, embeddings.cumsum(dim=1) / counts)
