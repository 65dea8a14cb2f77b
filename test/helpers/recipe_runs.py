"""Runs a recipe without the export, which would take longer than its training."""

import time

import numpy as np
import torch

from activerec_ros.learn.budget import Budget
from activerec_ros.learn.distributed import ProcessGroup
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.run import Run


def new_run(store, folder, episodes=1, device="cpu"):
    torch.manual_seed(0)
    group, budget = ProcessGroup("cpu"), Budget(None, episodes, time.monotonic())
    group.device = torch.device(device)
    return Run(store, budget, np.random.default_rng(0), group, 0.05, folder, "")


def trained_briefly(store, folder, name, *changes, episodes=256):
    """What the recipe returned, and its history."""
    run, recipe = new_run(store, folder, episodes), load_recipe(name, changes)
    return recipe.module().train(run, recipe.settings), run.metrics.close()
