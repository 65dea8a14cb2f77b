import os
from contextlib import closing

import pytest
from commands import activerec
from hypothesis import settings
from toy import write_toy_store

from activerec_ros.nodes.bringup.network import network_environment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.update(network_environment("local"))
os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)  # away from anything else that is running
os.environ["OMP_NUM_THREADS"] = "1"  # torch's threads slow sharply when they share cores
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 2_000_000:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "2000000"  # httpcore2 2.19 overflows on a longer wait
_COMPUTING_FOLDERS = {"core", "data", "evaluate", "gym", "learn", "parts", "report", "sim"}
_REAL_TIME_FIXTURES = {"probe", "workshop", "captured"}
_COMPUTING_NICENESS = 10
"""That leaves a tenth of a shared core. At 19, a browser's or a cluster's timeouts can run out."""
_AGAIN_AFTER_A_TIMEOUT = pytest.mark.flaky(reruns=1, only_rerun="^Timeout(Error|Expired)")
"""A busy machine can miss a deadline, and Fast DDS can hang. A failed assertion is always final."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Makes two groups for `make test` to run side by side: tests that only compute, and tests
    that mostly wait for nodes and motors. Only the latter may start ROS. Each group is one process,
    with its own trained bundles."""
    for item in items:
        computes = item.path.parent.name in _COMPUTING_FOLDERS
        has_rig = _REAL_TIME_FIXTURES.intersection(item.fixturenames)
        waits = not computes or has_rig or item.get_closest_marker("real_time")
        item.add_marker(pytest.mark.xdist_group("waiting" if waits else "computing"))
        if waits:
            item.add_marker(_AGAIN_AFTER_A_TIMEOUT)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Computing yields the cores to the other group, whose tests have deadlines."""
    side_by_side = getattr(item.config.option, "loadgroup", False)
    if side_by_side and item.get_closest_marker("xdist_group").args == ("computing",):
        os.nice(max(_COMPUTING_NICENESS - os.nice(0), 0))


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


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    from deployment import Workshop

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with closing(Workshop(tmp_path)) as emulated:
        yield emulated


@pytest.fixture(scope="session")
def captured(tmp_path_factory):
    """The folder of a `store` that was captured on the emulated rig, and of its `bundle`."""
    from deployment import MUGS, Workshop, conversation

    folder = tmp_path_factory.mktemp("captured")
    with closing(Workshop(folder)) as workshop:
        options = "--rig", workshop.rig(), "--out", folder / "store", "--size", 64, "--seconds", 0
        with conversation("capture", *MUGS, *options, "--faces", 1, "--specimens", 1) as (
            process,
            expect,
        ):
            for _ in range(2 * len(MUGS)):
                workshop.place(expect(r"(mug_\w+) \(\d of 2\).*Enter\. ")[1])
                process.stdin.write(b"\n")
            expect("placements added: 6;")
    result = activerec("train", folder / "store", "--out", folder / "bundle")
    assert result.returncode == 0, result.stderr
    return folder
