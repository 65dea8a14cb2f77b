import numpy as np
import onnx
import pytest
import torch
from toy import MARKS, SIDES, toy_picture, write_toy_store

from activerec_ros import Agent
from activerec_ros.core.faults import FaultRates
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.learn.components.trunks import make_trunk
from activerec_ros.learn.recipes.default.encoder import CONTEXT, Reading
from activerec_ros.learn.recipes.default.pooling import FAMILIAR, Pooling
from activerec_ros.learn.training import TrainingOptions, train_bundle


def last_prediction(bundle, picture_at):
    agent, view = Agent(bundle, trusted=True), 0
    while True:
        prediction, move = agent.observe(picture_at(view), view)
        if move is None:
            return prediction
        view = move.view


def test_learned_moves_beat_random_ones_and_every_sweep(default_bundle, toy_store):
    learned, random, sweep = (
        np.array(evaluate(default_bundle, toy_store, moves)["accuracy"])
        for moves in ("learned", "random", "sweep")
    )
    assert learned[2] > 0.97
    assert (learned[1:] > random[1:] + 0.15).all()
    assert learned[2] > sweep[2] + 0.2


def test_it_stops_early_and_keeps_its_rate(default_bundle, toy_store):
    stop = evaluate(default_bundle, toy_store)["stop"]
    assert default_bundle.manifest.stop.certified
    assert stop["answered"] > 0.9
    assert stop["confident_error"] <= 0.05
    assert stop["mean_views"] < 2.7  # knowing the pose takes 2.25


def test_it_recovers_from_unreported_failures(default_bundle, toy_store):
    faults = FaultRates(motor_failure=0.3, unreported=1)
    assert evaluate(default_bundle, toy_store, views=8, faults=faults)["stop"]["accuracy"] > 0.95


@pytest.mark.parametrize("level", [0, 220, 255])
def test_a_covered_lens_or_an_empty_table_is_unknown(default_bundle, level):
    prediction = last_prediction(default_bundle, lambda view: np.full((48, 64), level, np.uint8))
    assert (prediction.status, prediction.label) == ("unknown", None)


def test_an_untrained_variant_gets_no_label(default_bundle):
    rng = np.random.default_rng(0)
    prediction = last_prediction(
        default_bundle, lambda view: toy_picture((200, 0, 200), (view + 3) % SIDES, rng)
    )
    assert prediction.status in ("unknown", "unsure")


def test_a_jammed_table_that_hides_the_mark_ends_unsure(default_bundle):
    picture = toy_picture(MARKS["red"], 4, np.random.default_rng(0))
    prediction = last_prediction(default_bundle, lambda view: picture)
    assert (prediction.status, prediction.views) == ("unsure", 5)


def pooled(*evidence):
    pooling = Pooling(3, None)
    pooling.min_support[:] = 0.7
    pool = pooling.empty(1)
    for row in evidence:
        pool = pooling.add(
            pool,
            Reading(
                torch.tensor([row]),
                torch.full((1, 3), 0.5),
                torch.zeros(1, 1),
                torch.ones(1, CONTEXT),
                torch.zeros(1, 0),
            ),
        )
    logits = pooling.logits(pool).detach()
    return logits.softmax(dim=1)[0], pooling.novelty(pool, logits).item()


def test_ruling_out_the_other_classes_is_no_answer():
    belief, novelty = pooled([-12.0, 0, 0], [0, -12.0, 0])
    assert belief[2] > 0.99
    assert novelty > FAMILIAR
    assert pooled([-12.0, -12.0, 0])[1] <= FAMILIAR


def test_the_same_view_again_adds_no_confidence():
    once, often = pooled([0, -1.0, -2.0])[0], pooled(*[[0, -1.0, -2.0]] * 8)[0]
    assert often == pytest.approx(once, abs=1e-5)


def test_training_names_inseparable_classes_and_a_rate_it_cannot_certify(tmp_path, caplog):
    marks = MARKS | {"also red": MARKS["red"]}
    store = write_toy_store(
        tmp_path / "store", marks, counts=(("train", 40), ("val", 4), ("test", 8))
    )
    manifest = train_bundle(store, tmp_path / "bundle", TrainingOptions(episodes=5000))
    assert manifest.training["inseparable"] == [["also red", "red"]]
    assert "separate also red from red" in caplog.text
    assert "not certified" in caplog.text
    assert not manifest.stop.certified
    assert manifest.scores["validation"]["stop"]["answered"] > 0.4
    assert manifest.scores["validation"]["stop"]["confident_error"] == 0


def category_agent(folder, encoder, episodes):
    counts = (("train", 16), ("val", 2), ("test", 8))
    store = write_toy_store(folder / "store", counts=counts, specimens=True)
    (folder / "recipe.yaml").write_text(f"method: default\nencoder: {encoder}\nbatch_size: 16")
    train_bundle(
        store, folder / "bundle", TrainingOptions(str(folder / "recipe.yaml"), episodes=episodes)
    )
    return Agent.load(folder / "bundle")


@pytest.mark.parametrize(
    ("encoder", "chosen", "episodes"), [("wide", "wide", 750), ("auto", "resnet18.a1_in1k", 450)]
)
def test_categories_are_learned_from_scratch_and_by_fine_tuning(
    tmp_path, encoder, chosen, episodes
):
    agent = category_agent(tmp_path, encoder, episodes)
    notes = agent.bundle.manifest.training
    assert notes["encoder"] == chosen
    assert notes.get("encoder_licence") == (None if chosen == "wide" else "apache-2.0")
    for label, colour in MARKS.items():
        agent.reset()
        prediction, _ = agent.observe(toy_picture(colour, 0, np.random.default_rng(1)))
        assert prediction.top[0][0] == label


def test_a_frozen_transformer_ends_up_inside_the_bundle(tmp_path):
    name = "vit_small_patch14_dinov2.lvd142m"
    agent = category_agent(tmp_path, name, episodes=6)
    assert (tmp_path / "bundle" / "encoder.onnx").stat().st_size > 80e6
    shipped = onnx.load(tmp_path / "bundle" / "encoder.onnx").graph.initializer
    pretrained = make_trunk(name).net.patch_embed.proj.weight.numpy()
    assert any(np.array_equal(onnx.numpy_helper.to_array(tensor), pretrained) for tensor in shipped)
    assert agent.observe(toy_picture(MARKS["red"], 0, np.random.default_rng(1)))[0].views == 1
