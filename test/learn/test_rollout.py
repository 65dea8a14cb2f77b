"""Training and scoring play the same episodes, on tensors and on arrays."""

import numpy as np
import pytest
import torch
from recipe_runs import trained_briefly

from activerec_ros.core.faults import FaultRates
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig_file import load_rig
from activerec_ros.core.rollout import Rollout
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.learn.device_grid import DeviceGrid

CPU = torch.device("cpu")


def walk(grid, starts):
    rng = np.random.default_rng(0)
    rollout, steps = Rollout(grid, starts, 6, rng, FaultRates(motor_failure=0.4)), []
    for _ in rollout:
        parts = rollout.views, rollout.reported, rollout.motion, rollout.legal
        steps.append(np.column_stack([np.asarray(part) for part in parts]))
        rollout.choose(grid.random_moves(rollout.reported, rng))
    return np.array(steps)


@pytest.mark.parametrize("rig", ["turntable", "sphere", "arm"])
def test_failing_moves_go_the_same_way_on_arrays_and_tensors(rig):
    grid = ViewGrid(load_rig(rig))
    arrays = walk(grid, np.arange(grid.views))
    np.testing.assert_array_equal(walk(DeviceGrid(grid, CPU), torch.arange(grid.views)), arrays)
    assert len(arrays) == 6
    assert (arrays[..., 0] != arrays[..., 1]).any()  # some failures went unreported


def test_a_model_has_the_same_beliefs_in_validation_and_in_scoring(toy_store, tmp_path):
    model = trained_briefly(toy_store, tmp_path, "paper")[0].model.eval()
    model.get_submodule("policy.layers.2").weight.data *= 1e4  # travel time decides no move
    sample, views = toy_store.split("test")[:1], np.arange(toy_store.grid.views)
    (scored,) = run_episodes(model, toy_store, sample, 4)
    features = torch.tensor(model.encode(toy_store.pictures(sample, views)))
    rollout = Rollout(DeviceGrid(toy_store.grid, CPU), torch.tensor(views), 4, None)
    with torch.no_grad():
        beliefs = model.play(rollout, features.__getitem__)
    np.testing.assert_array_equal(torch.stack(rollout.path).T, scored.path)
    np.testing.assert_allclose(beliefs.amax(dim=2).T, scored.confidence, rtol=1e-5)


def test_a_step_without_a_chosen_move_is_refused():
    with pytest.raises(RuntimeError, match="choose"):
        list(Rollout(ViewGrid(load_rig("turntable")), np.arange(2), 2, None))
