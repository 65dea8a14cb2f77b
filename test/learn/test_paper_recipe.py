import numpy as np
import pytest
import torch
from recipe_runs import new_run

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.history import History
from activerec_ros.core.rig_file import load_rig
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.learn.components.disturbances import Adversary
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.recipes.paper.training import Learner

RECOGNIZER = {"encoder", "motion", "lstm"}


@pytest.fixture
def learner(toy_store, tmp_path):
    return Learner(new_run(toy_store, tmp_path), load_recipe("paper").settings)


def modules_reached(learner, losses):
    experience = learner.play(learner.run.store.split("train")[::4], torch.ones(()))
    sum(experience.losses[name] for name in losses).backward()
    modules = dict(learner.fusion.named_children()) | {
        "encoder": learner.model.encoder,
        "policy": learner.model.policy,
        "forecast": learner.forecast,
        "adversary": learner.disturber,
        "baseline": learner.baseline,
    }
    return {
        n
        for n, m in modules.items()
        if any(p.grad is not None and p.grad.any() for p in m.parameters())
    }


def test_the_toy_task_is_learned(paper_bundle, toy_store):
    learned = evaluate(paper_bundle, toy_store)
    assert learned["accuracy"][0] < 0.45  # one view cannot tell, seven times in eight
    assert learned["accuracy"][2] > 0.9
    assert learned["stop"]["mean_views"] == 3
    assert evaluate(paper_bundle, toy_store, "random")["accuracy"][2] < 0.6


def test_alpha_starts_at_one_and_falls_as_the_adversary_loses(paper_bundle):
    curves = History.of(paper_bundle.folder).curves
    assert curves["alpha"][0][1] == 1
    assert curves["alpha"][-1][1] == pytest.approx(curves["reward/adversary"][-1][1], abs=0.1)
    assert 0 < curves["alpha"][-1][1] < 0.9


def test_tensorboard_reads_the_same_curves(paper_bundle):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    board = EventAccumulator(str(paper_bundle.folder / "tensorboard")).Reload()
    for name, points in History.of(paper_bundle.folder).curves.items():
        logged = [(event.step, event.value) for event in board.Scalars(name)]
        np.testing.assert_allclose(logged, points, rtol=1e-4, atol=1e-4)


def test_the_bundle_holds_the_best_model_on_validation(paper_bundle):
    manifest = paper_bundle.manifest
    best = max(score for _, score in History.of(paper_bundle.folder).curves["accuracy/validation"])
    assert manifest.scores["validation"]["accuracy"][-1] == pytest.approx(best, abs=0.07)
    assert not manifest.stop.certified


@pytest.mark.parametrize(
    ("loss", "modules"),
    [
        ("category", RECOGNIZER | {"classifier"}),
        ("recognition", RECOGNIZER | {"policy"}),
        ("adversary", {"adversary"}),
        ("entropy", RECOGNIZER | {"policy", "adversary"}),
        ("baseline", {"baseline"}),
        ("forecast", RECOGNIZER | {"forecast"}),
    ],
)
def test_each_loss_reaches_only_its_modules(learner, loss, modules):
    assert modules_reached(learner, [loss]) == modules


@pytest.mark.parametrize(
    ("adversarial", "modules"),
    [(True, {"adversary"}), (False, RECOGNIZER | {"classifier", "policy", "forecast"})],
)
def test_each_phase_holds_the_other_side(learner, adversarial, modules):
    learner.enter_phase(adversarial)
    assert modules_reached(learner, learner.settings.weights.model_dump()) == modules | {"baseline"}


def test_the_shipped_settings_are_the_papers():
    settings = load_recipe("paper").settings
    assert list(settings.weights.model_dump().values())[:5] == [1, 1, 1, 0.01, 1.5]
    assert (settings.views, settings.recognition_epochs, settings.adversary_epochs) == (5, 20, 10)


@pytest.mark.parametrize(("window", "widest"), [(None, 2), (1, 1)])
def test_a_disturbed_move_never_leaves_the_move_window(window, widest):
    torch.manual_seed(0)
    grid = ViewGrid(load_rig("sphere"))
    views, moves = (indices.repeat(20) for indices in np.nonzero(grid.legal))
    adversary = Adversary(DeviceGrid(grid, torch.device("cpu")), 4, window)
    memory = 20 * torch.randn(len(views), adversary.gru.hidden_size)  # strong preferences
    disturbed, log_p, _ = adversary.disturb(memory, torch.tensor(views), torch.tensor(moves))
    disturbed = disturbed.numpy()
    assert (disturbed >= 0).all()
    assert grid.legal[views, disturbed].all()
    assert np.abs(grid.steps[disturbed] - grid.steps[moves]).max() == widest
    assert (disturbed != moves).mean() > 0.7
    assert log_p.isfinite().all()
