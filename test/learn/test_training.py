"""What holds for every recipe."""

import numpy as np
import pytest
import torch
from commands import activerec, activerec_json
from recipe_runs import trained_briefly

from activerec_ros.core.errors import InputError
from activerec_ros.core.graphs import Graph
from activerec_ros.core.history import History
from activerec_ros.learn import fitting
from activerec_ros.learn.export import export_graphs
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.training import TrainingOptions, train_bundle


@pytest.mark.parametrize("recipe", ["paper-stop", "default"])
def test_the_exported_graphs_agree_with_torch(recipe, toy_store, tmp_path):
    rng, grid = np.random.default_rng(0), toy_store.grid
    model = trained_briefly(toy_store, tmp_path, recipe, episodes=500)[0].model.eval()
    graphs = {
        name: Graph(name, graph, 1) for name, graph in export_graphs(model, toy_store).items()
    }

    def both(name, *inputs):
        with torch.no_grad():
            expected = getattr(model, name)(*map(torch.as_tensor, inputs))
        outputs = graphs[name].run(*inputs)
        for ours, theirs in zip(outputs, expected if name == "fusion" else [expected], strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=2e-3)
        return outputs

    for batch in (1, 7):
        state, previous = np.zeros((batch, model.state_size), np.float32), None
        for _ in range(3):
            views = rng.integers(grid.views, size=batch)
            (features,) = both("encoder", toy_store.pictures(np.arange(batch), views))
            _, _, state = both("fusion", features, grid.motion(previous, views), state)
            both("policy", state, grid.legal[views])
            previous = views


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_an_interrupted_run_resumes_to_the_same_bundle(recipe, toy_store, tmp_path, monkeypatch):
    options = TrainingOptions(recipe, episodes=1500, seed=3)
    whole = train_bundle(toy_store, tmp_path / "whole", options)

    def interrupt(activity, progress):
        monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0 if 0.4 < progress < 0.5 else 1e9)
        if progress > 0.6 and "policy" in activity:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_bundle(toy_store, tmp_path / "cut", options, report=interrupt)
    with pytest.raises(InputError, match="--resume"):
        train_bundle(toy_store, tmp_path / "cut", options)
    with pytest.raises(InputError, match="other data or options"):
        train_bundle(
            toy_store, tmp_path / "cut", TrainingOptions(recipe, episodes=1500), resume=True
        )
    resumed = train_bundle(toy_store, tmp_path / "cut", options, resume=True)
    assert resumed.checksums == whole.checksums
    assert History.of(tmp_path / "cut").visits == History.of(tmp_path / "whole").visits
    with pytest.raises(InputError, match="never replaced"):
        train_bundle(toy_store, tmp_path / "cut", options, resume=True)


def test_a_refused_setting_leaves_the_folder_free(toy_store, tmp_path):
    with pytest.raises(InputError, match="no timm model"):
        train_bundle(toy_store, tmp_path, TrainingOptions(episodes=1, changes=("encoder=smal",)))
    assert not any(tmp_path.iterdir())


@pytest.mark.real_time
def test_the_commands_train_for_minutes_and_score(toy_store, tmp_path):
    result = activerec("train", toy_store.folder, "--out", tmp_path / "bundle", "--minutes", 0.5)
    assert result.returncode == 0, result.stderr
    scores = activerec_json(
        "eval", tmp_path / "bundle", toy_store.folder, "--views", 4, "--moves", "sweep"
    )
    assert (len(scores["accuracy"]), scores["episodes"]) == (4, 60 * 8)
    assert {"accuracy", "mean_views", "answered", "confident_error"} <= set(scores["stop"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method: paper\nweights: {forcast: 0}", "weights.forcast: unknown key"),
        ("method: papr", "method must be one of default, flar"),
        ("method: random-views\ndisturbance: uniform", "only learned moves can be disturbed"),
    ],
)
def test_a_bad_recipe_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(str(tmp_path / "recipe.yaml"))
