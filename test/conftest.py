import os

import pytest
from hypothesis import settings
from toy import write_toy_store

from activerec_ros.nodes.graph import network_environment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.update(network_environment("local"))
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)  # away from anything else that is running


@pytest.fixture(scope="session")
def toy_store(tmp_path_factory):
    return write_toy_store(tmp_path_factory.mktemp("toy") / "store")


def _train(store, tmp_path_factory, recipe_text, episodes):
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.learn.training import TrainingOptions, train_bundle

    folder = tmp_path_factory.mktemp("trained")
    (folder / "recipe.yaml").write_text(recipe_text)
    train_bundle(
        store, folder / "bundle", TrainingOptions(str(folder / "recipe.yaml"), episodes=episodes)
    )
    return Bundle(folder / "bundle")


@pytest.fixture(scope="session")
def paper_bundle(toy_store, tmp_path_factory):
    return _train(toy_store, tmp_path_factory, "method: paper\nviews: 3\nbatch_size: 32", 12_000)


@pytest.fixture(scope="session")
def default_bundle(toy_store, tmp_path_factory):
    return _train(toy_store, tmp_path_factory, "method: default\nmax_views: 5", 14_000)


@pytest.fixture
def probe():
    from ros_probe import running_probe

    with running_probe() as running:
        yield running
