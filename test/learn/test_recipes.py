"""Every shipped recipe runs, and differs from the others in the way that it is meant to."""

from pathlib import Path

import numpy as np
import pytest
import torch
from commands import activerec, activerec_json
from recipe_runs import new_run, trained_briefly
from toy import SIDES, write_toy_store

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.resources import shipped_configs
from activerec_ros.core.rig_file import load_rig
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import summarize
from activerec_ros.learn.components.disturbances import Noise
from activerec_ros.learn.components.trunks import make_trunk
from activerec_ros.learn.device_grid import DeviceGrid
from activerec_ros.learn.fixed_policies import LargestStepPolicy
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.recipes.paper.networks import Prototypes
from activerec_ros.learn.recipes.paper.training import Learner
from activerec_ros.learn.tensors import fast_math
from activerec_ros.learn.training import TrainingOptions, train_bundle

SPHERE = ViewGrid(load_rig("sphere"))
SHORT_PHASES = "recognition_epochs=1", "adversary_epochs=1"
PAPERS = [name for name in shipped_configs("recipe") if name not in ("default", "mvselect")]


def played(store, networks, views=5, mover=movers.learned):
    (episodes,) = run_episodes(networks, store, store.split("test"), views, [mover])
    return episodes


def turns(episodes):
    return (np.diff(episodes.path) + SIDES // 2) % SIDES - SIDES // 2


def test_each_variant_trains_its_own_model_and_logs_only_what_it_has(tmp_path):
    store = write_toy_store(tmp_path / "store", counts=(("train", 16), ("val", 1)))
    fingerprints = set()
    for name in PAPERS:
        trained, history = trained_briefly(store, tmp_path, name, *SHORT_PHASES, episodes=192)
        settings = load_recipe(name).settings
        assert ("alpha" in history.curves) == (settings.disturbance == "adversary")
        assert ("reward/adversary" in history.curves) == (settings.disturbance == "adversary")
        assert trained.stop.max_views == (1 if name == "single-view" else 5)
        assert ("resnet18" in trained.notes["encoder"]) == ("resnet18" in name)
        assert np.sum(history.visits) == 5 * 192  # the adversary's episodes come on top
        fingerprints.add(sum(p.double().sum().item() for p in trained.model.parameters()))
    assert len(fingerprints) == len(PAPERS)


@pytest.mark.parametrize(
    ("name", "losses"),
    [
        ("single-view", {"category"}),
        ("random-views", {"category", "forecast"}),
        ("look-ahead", {"category", "forecast", "recognition", "entropy", "baseline"}),
        ("paper-no-forecast", {"category", "recognition", "entropy", "adversary", "baseline"}),
        ("paper-no-entropy", {"category", "forecast", "recognition", "adversary", "baseline"}),
    ],
)
def test_the_losses_that_count(toy_store, tmp_path, name, losses):
    settings = load_recipe(name).settings
    learner = Learner(new_run(toy_store, tmp_path), settings)
    found = learner.play(toy_store.split("train")[:8], torch.ones(())).losses
    assert {loss for loss in found if getattr(settings.weights, loss)} == losses


@pytest.mark.parametrize(("name", "shares"), [("random-views", [0.2] * 5), ("largest-step", None)])
def test_a_baselines_bundle_carries_its_moves(toy_store, tmp_path, name, shares):
    train_bundle(toy_store, tmp_path, TrainingOptions(name, episodes=128))
    moves = turns(played(toy_store, Bundle(tmp_path), views=4))
    if shares:
        assert np.bincount(moves.ravel() + 2) / moves.size == pytest.approx(shares, abs=0.04)
    else:
        assert (np.abs(moves) == 2).all()
        assert (moves == moves[:, :1]).all()  # never back


def test_the_largest_step_graph_agrees_with_the_evaluators_baseline():
    rng, policy = np.random.default_rng(0), LargestStepPolicy(4, SPHERE)
    path = rng.integers(SPHERE.views, size=(500, 3))
    one_hot = np.eye(SPHERE.views, dtype=np.float32)[path]
    state = np.hstack([rng.random((500, 4), np.float32), one_hot.sum(axis=1), one_hot[:, -1]])
    ours = policy(torch.tensor(state), torch.tensor(SPHERE.legal[path[:, -1]])).argmax(1).numpy()
    directions = SPHERE.camera_axes()[:, :, 2]
    ends = [
        directions[SPHERE.next_view[path[:, -1], moves]]
        for moves in (ours, movers.largest(movers.Situation(SPHERE, path, rng)))
    ]
    np.testing.assert_allclose(*[(e * directions[path[:, -1]]).sum(1) for e in ends], atol=1e-3)


@pytest.mark.parametrize(
    ("viewpoint", "heeded"), [("none", []), ("elevation", [3]), ("full", [2, 3])]
)
def test_the_absolute_viewpoint_is_heeded_only_on_request(toy_store, tmp_path, viewpoint, heeded):
    settings = load_recipe("look-ahead", [f"viewpoint={viewpoint}"]).settings
    fusion = Learner(new_run(toy_store, tmp_path), settings).fusion
    beliefs = fusion(torch.ones(6, 128), torch.eye(6, 5), torch.zeros(6, 256))[0]
    assert [n for n in (2, 3) if not torch.allclose(beliefs[n], beliefs[5], atol=1e-7)] == heeded


@pytest.mark.parametrize(("kind", "still"), [("uniform", 1 / 25), ("gaussian", 0.162)])
def test_noise_is_centred_on_no_disturbance(kind, still):
    torch.manual_seed(0)
    noise = Noise(DeviceGrid(SPHERE, torch.device("cpu")), kind)
    views, moves = torch.full((20_000,), 66), torch.full((20_000,), SPHERE.stay)
    steps = SPHERE.steps[noise.disturb(views, views, moves)[0]]
    assert (steps == 0).all(axis=1).mean() == pytest.approx(still, abs=0.01)
    assert steps.mean(axis=0) == pytest.approx([0, 0], abs=0.04)


def test_flar_rewards_nearing_the_true_prototype_even_while_the_guess_is_wrong():
    prototypes = Prototypes(2, 8)
    prototypes.means[:, :2] = torch.eye(2)
    hidden = torch.zeros(3, 1, 8)
    hidden[:, 0, :2] = torch.tensor([[0.1, 1], [0.5, 1], [0.2, 1]])
    assert prototypes.got_nearer(hidden, torch.tensor([0]))[:, 0].tolist() == [True, False]


def test_the_stop_action_ends_an_episode_once_the_mark_is_seen(toy_store, tmp_path):
    changes = "disturbance=none", "batch_size=32", "stop_cost=0.05"
    trained, _ = trained_briefly(toy_store, tmp_path, "paper-stop", *changes, episodes=8000)
    episodes = played(toy_store, trained.model)
    stop = summarize(episodes, toy_store.labels[episodes.samples], trained.stop)["stop"]
    assert stop["accuracy"] > 0.9
    assert stop["mean_views"] < 3.5


def test_the_q_learner_finds_the_mark(toy_store, tmp_path):
    changes = "views=3", "batch_size=32"
    model = trained_briefly(toy_store, tmp_path, "mvselect", *changes, episodes=12_000)[0].model
    learned, random = (played(toy_store, model, 3, m) for m in (movers.learned, movers.random))
    truth = toy_store.labels[learned.samples]
    assert (learned.guesses[:, -1] == truth).mean() > 0.9
    assert (random.guesses[:, -1] == truth).mean() < 0.6


def test_a_method_in_one_file_trains_and_scores(toy_store, tmp_path):
    method = Path(__file__).parents[2] / "examples" / "summed_votes.py"
    options = "--recipe", method, "--set", "views=4", "--episodes", 20_000
    result = activerec("train", toy_store.folder, "--out", tmp_path, *options)
    assert result.returncode == 0, result.stderr
    first, *_, last = accuracy = activerec_json("eval", tmp_path, toy_store.folder)["accuracy"]
    assert len(accuracy) == 4
    assert last > first + 0.1


@pytest.mark.parametrize(
    ("change", "message"), [("view=3", "view: unknown key"), ("views", "takes key=value")]
)
def test_a_bad_change_names_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        load_recipe("flar", [change])


def test_a_pretrained_trunks_gradients_repeat_on_the_smallest_pictures():
    trunk, images = make_trunk("resnet18.a1_in1k"), torch.rand(64, 16, 16, 3).permute(0, 3, 1, 2)
    gradients = []
    for litter in (torch.nan, 7.0, torch.nan, -3.0):
        for bits in range(10, 24):
            torch.full((9 << bits - 3,), litter)
        with fast_math(images.device):
            loss = trunk(images)[-1].float().square().mean()
        found = torch.autograd.grad(loss, list(trunk.parameters()), materialize_grads=True)
        gradients.append(torch.cat([gradient.flatten() for gradient in found]))
    assert all(torch.equal(gradients[0], other) for other in gradients[1:])
