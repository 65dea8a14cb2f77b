import ast
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from toy import MARKS, RIG, SIDES

from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import FaultRates
from activerec_ros.core.features import FeatureVectors
from activerec_ros.data.store import Sample, StoreManifest
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.gym import score

NAME = "activerec_ros.gym:ActiveRecognition-v0"
FAULTS = {"motor_failure": 0.4, "occlusion": 0.3}
STAY = 2


def reader(observations):
    """Solves the toy task by hand: it follows the bar to the mark, and names the mark's colour."""
    pictures = observations["view"].astype(float)
    cells = pictures[:, 2:14, 2:14].reshape(-1, 3, 4, 3, 4, 3).mean(axis=(2, 4, 5)).reshape(-1, 9)
    centre = pictures[:, 6:10, 6:10].mean(axis=(1, 2))
    sides = np.where(np.ptp(centre, axis=1) > 100, 0, cells.argmin(axis=1))
    turns = ((SIDES // 2 - sides) % SIDES - SIDES // 2).clip(-2, 2)
    guesses = np.abs(centre[:, None] - list(MARKS.values())).sum(axis=2).argmin(axis=1)
    return np.column_stack([STAY + turns, guesses])


def rewards_of(policy, **options):
    """(steps, episodes)"""
    env = gymnasium.make_vec(NAME, 1500, split="test", **options)
    (observations, _), rewards, ended = env.reset(seed=0), [], np.array([False])
    while not ended.all():
        observations, reward, ended, _, _ = env.step(policy(observations))
        assert observations in env.observation_space
        rewards.append(reward)
    return np.array(rewards)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("with_bundle", [False, True])
def test_it_passes_gymnasiums_checks(toy_store, paper_bundle, with_bundle):
    bundle = paper_bundle.folder if with_bundle else None
    check_env(gymnasium.make(NAME, store=toy_store.folder, bundle=bundle, **FAULTS).unwrapped)


def test_a_policy_that_guesses_is_scored_after_each_view(toy_store):
    scores = score(reader, store=toy_store.folder, views=3)
    assert scores["episodes"] == 60 * SIDES
    assert scores["accuracy"] == pytest.approx([11 / 32, 23 / 32, 1], abs=0.02)
    assert (scores["stop"]["answered"], scores["stop"]["mean_views"]) == (1, 3)


def test_the_rewards_are_the_evaluators_accuracy_under_faults(toy_store):
    options = {"store": toy_store.folder, "views": 3, **FAULTS}
    accuracy = score(reader, **options)["accuracy"]
    assert accuracy[2] < 0.8
    assert rewards_of(reader, **options).mean(axis=1) == pytest.approx(accuracy, abs=0.06)


def test_a_bundles_own_policy_scores_what_eval_gives_it(toy_store, paper_bundle):
    def own(observations):
        legal = np.ones((len(observations["view"]), toy_store.grid.moves), bool)
        return toy_store.grid.best_move(paper_bundle.score_moves(observations["view"], legal), 0)

    options = {"store": toy_store.folder, "bundle": paper_bundle.folder, "views": 3, **FAULTS}
    expected = evaluate(paper_bundle, toy_store, faults=FaultRates(**FAULTS))
    assert score(own, **options).items() <= expected.items()
    rewards = rewards_of(own, **options).mean(axis=1)
    assert rewards == pytest.approx(expected["accuracy"][1:], abs=0.06)


def test_the_vector_form_starts_anew_on_the_step_after_the_end(toy_store):
    env = gymnasium.make_vec(NAME, 4, store=toy_store.folder, views=2)
    env.reset(seed=0)
    steps = [env.step(env.action_space.sample()) for _ in range(3)]
    assert [ended.all() for _, _, ended, _, _ in steps] == [False, True, False]
    observations, rewards, *_ = steps[2]
    assert not rewards.any()
    assert not observations["motion"][:, [0, 1, 4]].any()


def test_a_store_of_features_shows_them_as_numbers(tmp_path):
    vectors = FeatureVectors(3)
    manifest = StoreManifest.for_photographs(RIG, vectors.side, features=3)
    with closing(StoreWriter(tmp_path, manifest)) as writer:
        views = vectors.pack(np.tile([1.5, -2, 300], (SIDES, 1)))
        writer.add(Sample(label="a", object="a", split="train"), views)
        writer.commit(complete=True)
    observation, _ = gymnasium.make(NAME, store=tmp_path).reset()
    assert observation["view"].tolist() == [1.5, -2, 300]


def test_bad_input_is_named(toy_store):
    with pytest.raises(InputError, match="no samples in the split 'tests'"):
        gymnasium.make(NAME, store=toy_store.folder, split="tests")
    env = gymnasium.make(NAME, store=toy_store.folder)
    env.reset()
    with pytest.raises(InputError, match=r"the action \[-1  0\] is not in"):
        env.step([-1, 0])


def test_the_example_teaches_ppo_to_look(toy_store, paper_bundle):
    example = Path(__file__).parents[2] / "examples" / "ppo.py"
    command = [sys.executable, example, toy_store.folder, paper_bundle.folder, "4096"]
    scores = ast.literal_eval(subprocess.check_output(command, text=True))
    assert scores["accuracy"][2] > 0.9  # random moves get under 0.6
