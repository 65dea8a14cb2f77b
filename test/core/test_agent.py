import shutil
import sys

import numpy as np
import pytest
from commands import activerec
from toy import MARKS, toy_picture

from activerec_ros import Agent
from activerec_ros.core.errors import InputError
from activerec_ros.core.networks import best_moves
from activerec_ros.core.resources import demo_bundle
from activerec_ros.core.rig import Crop
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import evaluate


def test_the_agent_and_the_evaluator_run_the_same_loop(default_bundle, toy_store):
    agent, samples = Agent(default_bundle, trusted=True), toy_store.split("test")[::7]
    (episodes,) = run_episodes(default_bundle, toy_store, samples, 5)
    ends = episodes.stopped(default_bundle.manifest.stop)
    for number, sample in enumerate(episodes.samples):
        agent.reset()
        start = number % toy_store.grid.views
        prediction, move = agent.observe(toy_store.pictures(sample, start), start)
        while move:
            prediction, move = agent.observe(toy_store.pictures(sample, move.view))
        assert prediction.top[0][0] == toy_store.classes[ends.guesses[number]]
        assert (prediction.status, prediction.views) == (ends.status[number], ends.views[number])
    with pytest.raises(InputError, match="reset"):
        agent.observe(toy_store.pictures(0, 0))


def test_a_bundle_of_renders_gives_a_label_only_in_a_simulation(default_bundle):
    picture = toy_picture(MARKS["red"], 0, np.random.default_rng(0))
    real, _ = Agent.load(default_bundle.folder).observe(picture)
    assert (real.status, real.label, real.reason) == ("unsure", None, "not_photographed")
    assert Agent.load(default_bundle.folder, simulated=True).observe(picture)[0].label == "red"


@pytest.mark.parametrize(("spread", "reason"), [(0, "no_part"), (2, "no_part"), (90, "unfamiliar")])
def test_the_papers_method_gives_no_label_for_black_frames_or_noise(paper_bundle, spread, reason):
    agent, rng, move = Agent(paper_bundle, trusted=True), np.random.default_rng(0), True
    while move:
        prediction, move = agent.observe(
            rng.normal(0, spread, (16, 16, 3)).clip(0, 255).astype("u1")
        )
    assert (prediction.label, prediction.reason, prediction.views) == (None, reason, 3)


def test_the_agent_looks_only_at_the_rigs_crop_and_names_three_guesses():
    whole, cropped = Agent.load(demo_bundle()), Agent.load(demo_bundle())
    manifest = cropped.bundle.manifest
    camera = manifest.rig.camera.model_copy(update={"crop": Crop(x=0, y=0, side=0.5)})
    rig = manifest.rig.model_copy(update={"camera": camera})
    cropped.bundle.manifest = manifest.model_copy(update={"rig": rig})
    frame = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    prediction, _ = cropped.observe(frame)
    assert prediction == whole.observe(frame[:64, :64]).prediction
    np.testing.assert_array_equal(cropped.state, whole.state)
    assert len(prediction.top) == 3


def test_among_equal_moves_the_shorter_wins(toy_store):
    class Indifferent:
        def score_moves(self, state, legal):
            return np.array([[1.0, 0, 0, 1.0, 1.0]])

    (move,) = best_moves(Indifferent(), toy_store.grid, np.zeros((1, 1)), np.array([0]))
    assert toy_store.grid.steps[move].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("image", "view"),
    [
        (np.zeros((8, 8, 3)), 0),
        (np.zeros((8, 8, 4), np.uint8), 0),
        (np.zeros((8, 8), np.uint8), 144),
    ],
)
def test_a_wrong_image_or_view_is_refused(image, view):
    with pytest.raises(InputError):
        Agent.load(demo_bundle()).observe(image, view)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("encoder.onnx", lambda content: content[:-9], "encoder.onnx is missing or damaged"),
        ("manifest.json", lambda content: content[:99], "damaged"),
        (
            "manifest.json",
            lambda content: content.replace(b'"version": 1', b'"version": 3'),
            "upgrade",
        ),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused(tmp_path, name, damage, message):
    bundle = shutil.copytree(demo_bundle(), tmp_path / "bundle")
    (bundle / name).write_bytes(damage((bundle / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        Agent.load(bundle)


def test_a_store_of_another_kind_is_refused(toy_store):
    with pytest.raises(InputError, match="picture size 64, but the store has 16"):
        evaluate(Agent.load(demo_bundle()).bundle, toy_store)


def test_the_agent_needs_no_torch_ros_or_pybullet():
    program = (
        "import sys, numpy; from activerec_ros import Agent;"
        f"Agent.load({str(demo_bundle())!r}).observe(numpy.zeros((9, 9), 'uint8'));"
        "print(sorted({'torch', 'rclpy', 'pybullet', 'onnxruntime'} & set(sys.modules)))"
    )
    assert activerec("-c", program, command=[sys.executable]).stdout == "['onnxruntime']\n"
