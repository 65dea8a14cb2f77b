"""Teaching parts, and verifying new placements against them, with the shipped networks."""

import shutil
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from commands import activerec, activerec_json
from machined import BLUE, GRID, RED, SIZE, block, capture, photograph, play, ribbed

from activerec_ros import Agent
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import occlude
from activerec_ros.data.store import Sample, ViewStore
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.learn.training import TrainingOptions, train_bundle
from activerec_ros.parts import inspection
from activerec_ros.parts.comparison import Comparison
from activerec_ros.parts.networks import CELLS

PARTS = {"two": block(), "three": block((-14, 0, 14)), "red": block(colour=RED)}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("parts"), np.random.default_rng(0)
    capture(folder / "store", PARTS, rng)
    store = capture(folder / "store", PARTS, rng, dense=False, placements=1, split="test")
    train_bundle(store, folder / "bundle", TrainingOptions())
    return folder


@pytest.fixture
def shown(tmp_path):
    return lambda mesh, seed=1: photograph(
        mesh, tmp_path, np.random.default_rng(seed), range(0, 360, 30)
    )


def answer(bundle, pictures, **options):
    return play(Agent.load(bundle, **options), lambda _, view: pictures[view])


def teach(folder, parts, **options):
    store = capture(folder / "store", parts, np.random.default_rng(0), **options)
    return train_bundle(store, folder / "bundle", TrainingOptions())


@pytest.mark.parametrize("label", PARTS)
def test_a_part_is_named_once_every_side_has_been_seen(taught, shown, label):
    pictures, asked = shown(PARTS[label]), []
    prediction = play(Agent.load(taught / "bundle"), lambda _, v: asked.append(v) or pictures[v])
    assert (prediction.status, prediction.label, prediction.reason) == ("confident", label, None)
    assert np.diff([*sorted(asked), 12]).max() <= 3
    assert len(asked) <= 6


@pytest.mark.parametrize("seed", range(3))
def test_quick_goes_straight_to_the_telling_side(taught, shown, seed):
    prediction = answer(taught / "bundle", shown(PARTS["three"], seed), quick=True)
    assert (prediction.label, prediction.views <= 2) == ("three", True)


@pytest.mark.parametrize(
    "change",
    [
        {"studs": (-14,)},
        {"radius": 7},
        {"rear_plug": True},
        {"colour": BLUE},
        {"colour": (60, 60, 60)},
        {"scale": 0.8},
        {"lying": True},
    ],
    ids=str,
)
def test_what_was_not_taught_gets_no_label(taught, shown, change):
    prediction = answer(taught / "bundle", shown(block(**change)))
    assert (prediction.status, prediction.label) == ("unknown", None)
    assert prediction.reason == "differs"


def test_a_wider_part_is_refused_where_turning_explains_no_change_of_width(tmp_path, shown):
    teach(tmp_path, {"roller": trimesh.creation.cylinder(20, 55, 96)}, dense=False, placements=1)
    for radius, label in [(20, "roller"), (24, None)]:
        pictures = shown(trimesh.creation.cylinder(radius, 55, 96))
        assert answer(tmp_path / "bundle", pictures).label == label


@pytest.fixture(scope="module")
def taught_ribs(tmp_path_factory):
    teach(folder := tmp_path_factory.mktemp("ribs"), {"one": ribbed(0), "three": ribbed(-8, 0, 8)})
    return folder / "bundle"


@pytest.mark.parametrize(("ribs", "label"), [((0,), "one"), ((-8, 0, 8), "three"), ((), None)])
def test_ribs_in_the_parts_own_colour_are_seen(taught_ribs, shown, ribs, label):
    assert [answer(taught_ribs, shown(ribbed(*ribs), s)).label for s in (1, 2)] == [label] * 2


def test_an_untaught_part_that_lacks_one_faint_rib_gets_no_label(taught_ribs, shown):
    assert not any(answer(taught_ribs, shown(ribbed(0, 8), seed)).label for seed in range(1, 5))


def test_dim_light_is_blamed_only_for_a_part_that_resembles_a_taught_one(taught, shown):
    known, stranger = (shown(mesh) // 4 for mesh in (block(), trimesh.creation.cone(12, 70)))
    assert answer(taught / "bundle", known).reason == "lighting"
    assert answer(taught / "bundle", stranger).reason == "differs"


def test_the_difference_is_marked_where_it_is(taught, shown):
    agent, plugged, plain = (
        Agent.load(taught / "bundle"),
        shown(block(rear_plug=True)),
        shown(block()),
    )
    assert play(agent, lambda _, view: plugged[view]).reason == "differs"
    picture, heat = agent.difference()
    (view,) = np.flatnonzero((plugged == picture).all(axis=(1, 2, 3)))
    plug = np.argwhere(np.abs(picture.astype(int) - plain[view]).max(axis=2) > 40).mean(axis=0)
    assert np.abs(np.argwhere(heat > 0.5).mean(axis=0) - plug).max() < 8


@pytest.mark.parametrize("level", [0, 128, 255])
def test_an_empty_table_ends_at_the_first_view(taught, level):
    pictures = np.random.default_rng(0).normal(level, 2, (12, SIZE, SIZE, 3)).clip(0, 255)
    prediction = answer(taught / "bundle", pictures.astype(np.uint8))
    assert (prediction.status, prediction.reason, prediction.views) == ("unknown", "no_part", 1)


def test_a_blocked_view_is_repeated_and_a_lasting_block_gets_no_label(taught, shown):
    agent, pictures = Agent.load(taught / "bundle"), shown(PARTS["three"])
    covered = occlude(pictures, np.random.default_rng(0))
    assert (
        play(agent, lambda look, view: (covered if look == 1 else pictures)[view]).label == "three"
    )
    assert play(agent, lambda _, view: covered[view]).label is None
    rng = np.random.default_rng(0)
    waving = play(agent, lambda _, view: occlude(pictures[view, None], rng)[0])
    assert (waving.label, waving.reason) == (None, "blocked")


def test_it_recovers_from_a_slip_and_a_jammed_table_gets_no_label(taught, shown):
    agent, pictures = Agent.load(taught / "bundle"), shown(PARTS["two"])
    assert play(agent, lambda look, view: pictures[(view + 4 * (look > 1)) % 12]).label == "two"
    assert [play(agent, lambda *_, v=v: pictures[v]).label for v in (0, 4, 8)] == [None] * 3


def test_a_view_takes_few_comparisons_and_an_unfinished_search_moves_on(taught, shown, monkeypatch):
    monkeypatch.setattr(inspection, "SETTINGS", replace(inspection.SETTINGS, comparisons=2))
    agent, pictures, asked, compared = Agent.load(taught / "bundle"), shown(block((0,))), [], []
    networks = agent.bundle.recognizer.library.networks
    compare = networks.differences
    networks.differences = lambda *pair: compared.append(len(asked)) or compare(*pair)
    play(agent, lambda _, view: asked.append(view) or pictures[view] // 4)
    assert max(Counter(compared).values()) <= 3
    assert len(set(asked)) == len(asked) > 2


def answer_with_faint_alarms(bundle, pictures, alarms):
    """`alarms` has the columns where a look differs faintly from a part, by label and look."""
    agent, order = Agent.load(bundle), {}
    library = agent.bundle.recognizer.library

    def compare(seen, view, leniency):
        label = library.rings[np.searchsorted(library.first, view, "right") - 1].label
        look = order.setdefault(seen.features.tobytes(), len(order))
        logits = np.full(CELLS, 9 if label == "red" else -5, np.float32)
        logits[14, alarms.get((label, look), [])] = 0.4
        return Comparison(logits, np.zeros(CELLS, np.float32))

    library.compare = compare
    return play(agent, lambda _, view: pictures[view])


def test_one_faint_difference_rules_out_no_rival(taught, shown):
    alarms = {("two", 0): [8, 20]}
    prediction = answer_with_faint_alarms(taught / "bundle", shown(PARTS["two"]), alarms)
    assert prediction.reason == "ambiguous"


def test_views_that_contradict_each_other_give_no_label(taught, shown):
    alarms = {("two", 0): [4, 12, 20], ("two", 2): [4, 12], ("three", 1): [4, 12]}
    prediction = answer_with_faint_alarms(taught / "bundle", shown(PARTS["two"]), alarms)
    assert prediction.reason == "ambiguous"


def test_a_round_part_is_named_though_its_texture_moves_past_its_outline(tmp_path, shown):
    ball = trimesh.creation.icosphere(4, 42)
    greys = np.random.default_rng(0).choice([90, 210], (len(ball.faces) // 4, 1))
    ball.visual.face_colors = greys.repeat(4, axis=0).repeat(3, axis=1)
    teach(tmp_path, {"ball": ball}, dense=False, placements=2)
    assert [answer(tmp_path / "bundle", shown(ball, s)).label for s in (1, 2, 3)] == ["ball"] * 3


def test_too_few_views_to_see_every_side_are_refused_at_the_start(taught):
    bundle = Bundle(taught / "bundle")
    with pytest.raises(InputError, match="takes 4 views on this rig"):
        Agent(bundle, bundle.manifest.stop.limited_to(3))
    Agent(bundle, bundle.manifest.stop.limited_to(3), quick=True)


@pytest.mark.real_time
def test_the_evaluator_the_agent_and_the_nodes_agree(taught):
    bundle, store = Bundle(taught / "bundle"), ViewStore(taught / "store")
    sample = store.split("test")[:1]
    ends = run_episodes(bundle, store, sample, 12)[0].stopped(bundle.manifest.stop)
    prediction = answer(bundle.folder, store.pictures(sample, np.arange(GRID.views)))
    assert (prediction.status, prediction.views) == (ends.status[0], ends.views[0])
    scores = activerec_json("eval", bundle.folder, store.folder, "--quick")
    assert (scores["stop"]["answered"], scores["stop"]["confident_error"]) == (1, 0)
    assert scores["stop"]["mean_views"] < 1.6  # the studs show from over half of the views
    assert scores["sweep"]["answered"] == 1
    result = activerec_json(
        "sim", "--bundle", bundle.folder, "--objects", store.folder, "--episodes", 3
    )
    assert (result["answered"], result["wrong"]) == (1, 0)


def test_adding_a_part_reuses_the_others_and_names_a_twin(taught, tmp_path, shown):
    store = shutil.copytree(taught / "store", tmp_path / "store")
    capture(store, {"twin": PARTS["three"]}, np.random.default_rng(5))
    program = (
        "import sys; from activerec_ros.cli.main import main;"
        "sys.modules.update(torch=None, scipy=None, pybullet=None, onnx=None); sys.exit(main())"
    )
    options = "--out", tmp_path / "bundle", "--from", taught / "bundle"
    result = activerec("-c", program, "train", store, *options, command=[sys.executable])
    assert "separate three from twin" in result.stderr
    assert Bundle(tmp_path / "bundle").manifest.training["reused"] == sorted(PARTS)
    red = shown(PARTS["red"])
    before, after = (answer(folder / "bundle", red) for folder in (taught, tmp_path))
    assert (after.label, after.views) == (before.label, before.views)
    twin = answer(tmp_path / "bundle", shown(PARTS["three"]))
    assert (twin.status, twin.reason) == ("unsure", "ambiguous")


def test_one_part_on_twelve_stops_is_enough(tmp_path, shown):
    teach(tmp_path, {"two": block()}, dense=False)
    assert answer(tmp_path / "bundle", shown(block())).label == "two"
    assert answer(tmp_path / "bundle", shown(PARTS["three"])).reason == "differs"


def test_further_specimens_teach_what_may_vary(tmp_path, shown):
    teach(tmp_path, {("two", "a"): block(code=-9)}, placements=1)
    assert answer(tmp_path / "bundle", shown(block())).reason == "differs"
    shutil.rmtree(tmp_path / "bundle")
    teach(tmp_path, {("two", "b"): block(code=9)}, placements=1)
    assert answer(tmp_path / "bundle", shown(block())).label == "two"
    assert answer(tmp_path / "bundle", shown(block(rear_plug=True))).label is None


def test_a_logged_episode_changes_neither_the_method_nor_the_answers(taught, tmp_path, shown):
    writer = StoreWriter(shutil.copytree(taught / "store", tmp_path / "store"))
    for number in range(8):
        glimpse = Sample(
            label="two", object=f"{number}", split="train", source="capture", views=(0, 3)
        )
        writer.add(glimpse, shown(PARTS["two"], number % 2))
    writer.commit(complete=True)
    writer.close()
    store, earlier = ViewStore(tmp_path / "store"), Bundle(taught / "bundle")
    manifest = train_bundle(store, tmp_path / "bundle", TrainingOptions(), earlier=earlier)
    assert (manifest.kind, manifest.training["reused"]) == ("verifier", ["red", "three"])
    assert answer(tmp_path / "bundle", shown(PARTS["two"], 9)).label == "two"


@pytest.mark.parametrize("name", ["index.npz", "features.bin", "compare.onnx"])
def test_a_damaged_file_is_refused(taught, tmp_path, name):
    path = shutil.copytree(taught / "bundle", tmp_path / "bundle") / name
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        Agent.load(path.parent)
