"""Several workers, and a device that must not be waited for."""

import os
import signal

import numpy as np
import psutil
import pytest
import torch
from commands import activerec
from distributed import LocalCluster
from recipe_runs import new_run

from activerec_ros.core.errors import InputError
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.store import ViewStore
from activerec_ros.data.workers import Workers
from activerec_ros.learn.components.encoder import Encoder
from activerec_ros.learn.components.view_loader import ViewLoader
from activerec_ros.learn.recipe_files import load_recipe
from activerec_ros.learn.recipes import mvselect
from activerec_ros.learn.recipes.default.encoder import CONTEXT
from activerec_ros.learn.recipes.default.feature_table import FeatureTable
from activerec_ros.learn.recipes.default.networks import Fusion, MoveValues
from activerec_ros.learn.recipes.default.policy_training import ValueTraining
from activerec_ros.learn.recipes.default.settings import Settings
from activerec_ros.learn.recipes.paper import training as paper
from activerec_ros.sim.demo_parts import write_demo_parts

SETTINGS = RenderSettings(load_rig("sphere"), size=16, placements=2)


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    write_demo_parts(folder / "parts")
    import_meshes(folder / "parts", Destination(folder / "store"), SETTINGS)
    return folder


def loopback_cluster(workers):
    options = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **options)


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster(2) as running:
        yield running


def test_work_waits_for_a_clusters_first_worker():
    with loopback_cluster(0) as empty, Workers(empty.scheduler_address) as workers:
        empty.adapt(minimum=0, maximum=1, interval="100 ms")
        assert list(workers.map(abs, [-1, -2, -3])) == [1, 2, 3]


@pytest.mark.parametrize("where", ["cores", "cluster"])
def test_a_worker_that_dies_loses_no_work(request, rendered, tmp_path, where):
    address = request.getfixturevalue("cluster").scheduler_address if where == "cluster" else None
    killed = []
    with Workers(address) as workers:
        victim = next(workers.map(lambda _: os.getpid(), [0]))

        def kill_once(share):
            if not killed:
                killed.append(share)
                os.kill(victim, signal.SIGKILL)

        out = Destination(tmp_path, kill_once, workers)
        assert import_meshes(rendered / "parts", out, SETTINGS) == []
    assert killed[0] < 0.5
    assert not psutil.pid_exists(victim)
    for name in ("manifest.json", "pictures.bin"):
        assert (tmp_path / name).read_bytes() == (rendered / "store" / name).read_bytes()


def test_a_task_that_always_crashes_is_named_and_the_rest_are_kept():
    results = list(Workers().map(lambda n: os._exit(1) if n == 2 else n, range(5)))
    assert results[:2] + results[3:] == [0, 1, 3, 4]
    assert isinstance(results[2], InputError)


def test_the_command_takes_a_clusters_address(cluster, rendered, tmp_path):
    options = "--size", 16, "--placements", 1, "--scheduler", cluster.scheduler_address
    with cluster.get_client() as client:
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        result = activerec("dataset", "meshes", rendered / "parts", "--out", tmp_path, *options)
        after = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert result.returncode == 0, result.stderr
    assert after - before >= len(ViewStore(tmp_path).samples) == 12


@pytest.mark.parametrize("name", ["paper", "flar", "paper-stop", "paper-gaussian", "mvselect"])
def test_a_training_step_reads_nothing_back_from_the_device(toy_store, tmp_path, name):
    """Tensors on the meta device hold no data, so any attempt raises."""
    method = mvselect if name == "mvselect" else paper
    learner = method.Learner(
        new_run(toy_store, tmp_path, device="meta"), load_recipe(name).settings
    )
    learner.to("meta")
    for step in (0, 80):  # the second is in the adversary's phase, if there is one
        loss, episodes = learner.lesson(step, 0.5)
        loss.backward()
        assert loss.device.type == "meta"
        assert episodes == (0 if step and name in ("paper", "paper-stop") else 64)


@pytest.mark.parametrize("disturbance", ["random", "adversary"])
def test_nor_does_a_step_of_the_default_policy(toy_store, tmp_path, disturbance):
    features = torch.zeros(6, 8, 2 * 4 + 1 + CONTEXT, device="meta")
    table = FeatureTable(features, torch.zeros(4, dtype=int, device="meta"), 4, occluded=2)
    networks = Fusion(4, None).to("meta"), MoveValues(toy_store.grid.moves).to("meta")
    run, settings = new_run(toy_store, tmp_path, device="meta"), Settings(disturbance=disturbance)
    training = ValueTraining(run, *networks, table, settings)
    assert training.course.lesson(0, 0.0)[0].device.type == "meta"


def test_a_device_turns_stored_pictures_as_the_store_does(rendered):
    store = ViewStore(rendered / "store")
    loader = ViewLoader(store, Encoder(store, "auto", False, None, 8), torch.device("cpu"))
    views = torch.arange(144)
    turned = loader.turned(torch.tensor(store.blocks), views % 5, views)
    np.testing.assert_array_equal(turned, store.pictures(views.numpy() % 5, views.numpy()))
