"""Trains a recipe without exporting it, which would take a large share of a short run."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from activerec_ros.core.history import History
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.distributed import ProcessGroup
from activerec_ros.learn.model import Model
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.run import Run


def train_in_memory(
    store: ViewStore, name: str, changes: Sequence[str], episodes: int, seed: int, device: str
) -> tuple[Model, History]:
    recipe, budget = load_recipe(name, changes), Budget(None, episodes, time.monotonic())
    torch.manual_seed(seed)
    rng, group = np.random.default_rng(seed), ProcessGroup(device)
    with tempfile.TemporaryDirectory() as folder:
        run = Run(store, budget, rng, group, 0.05, Path(folder), "")
        return recipe.module().train(run, recipe.settings).model.eval(), run.metrics.close()
