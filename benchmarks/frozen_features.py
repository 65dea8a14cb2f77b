"""How well do frozen pretrained features tell categories apart, given only upright views?

Each mesh is rendered from five sides at 30 degrees of elevation. That is an easier task than the
sphere, where the first view is random and half of the views are upside down.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from workbench import Rows, Workbench, print_table

from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import PretrainedTrunk
from activerec_ros.learn.tensors import to_channels

_RIG = "views: {azimuths: 5, elevations: [30]}\njoints: {azimuth: {name: turntable, speed: 60}}"
_TRUNKS = [
    ("resnet18.a1_in1k", 64),
    ("resnet18.a1_in1k", 128),
    ("vit_small_patch14_dinov2.lvd142m", 128),
]
_PENALTIES = (0.003, 0.01, 0.03, 0.1)
_ANSWERED = 0.9


@torch.no_grad()
def encode(store: ViewStore, name: str, size: int) -> torch.Tensor:
    """(samples, F): the mean and the maximum over each sample's views."""
    trunk, rows = PretrainedTrunk(name, frozen=True).eval(), []
    for samples in np.array_split(np.arange(len(store.samples)), len(store.samples) // 8):
        images = to_channels(torch.as_tensor(store.blocks[samples]).flatten(0, 1))
        maps = trunk(functional.adaptive_avg_pool2d(images, size))
        views = torch.cat([m.mean((2, 3)) for m in maps], 1).unflatten(0, (len(samples), -1))
        rows.append(torch.cat([views.mean(1), views.amax(1)], 1))
    return torch.cat(rows)


def regression(features: torch.Tensor, labels: torch.Tensor, penalty: float) -> nn.Module:
    """Logistic, with equal weight on each class."""
    layer, weights = nn.Linear(features.shape[1], int(labels.max()) + 1), 1 / labels.bincount()
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = functional.cross_entropy(layer(features), labels, weights)
        (total := total + penalty * layer.weight.square().sum()).backward()
        return total

    optimizer.step(loss)
    return layer.requires_grad_(False)


def score(store: ViewStore, name: str, size: int) -> Rows:
    started = time.process_time()
    features, labels = encode(store, name, size), torch.as_tensor(store.labels).long()
    yield "core-minutes to encode", (time.process_time() - started) / 60
    train, val, test = (store.split(split) for split in ("train", "val", "test"))
    features = (features - features[train].mean(0)) / (features[train].std(0) + 1e-3)
    fitted = [regression(features[train], labels[train], penalty) for penalty in _PENALTIES]
    best = min(
        fitted, key=lambda layer: functional.cross_entropy(layer(features[val]), labels[val])
    )
    confidence, guesses = best(features[test]).softmax(1).max(1)
    right = (guesses == labels[test]).float()
    yield "% right", 100 * right.mean()
    answered = confidence >= confidence.quantile(1 - _ANSWERED)
    yield f"% wrong among the most confident {_ANSWERED:.0%}", 100 * (1 - right[answered].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path, help="ModelNet10, or others in its layout")
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    torch.manual_seed(0)
    bench = Workbench(options.work)
    (rig := bench.folder / "upright.yaml").write_text(_RIG)
    store = bench.store("upright", options.meshes, "--rig", rig, "--size", 128)
    for name, size in _TRUNKS:
        print_table(f"{name}, {size} pixels", [score(store, name, size)])


if __name__ == "__main__":
    main()
