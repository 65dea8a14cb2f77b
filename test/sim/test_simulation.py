from contextlib import closing

import numpy as np
import pytest

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.faults import FaultRates
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.resources import demo_bundle
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.simulation import Simulation


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """A simulation of one stored sample, and that sample's store."""
    write_demo_parts(tmp_path / "parts")
    mug, manifest = tmp_path / "parts" / "mug_heart", Bundle(demo_bundle()).manifest
    import_meshes(mug, Destination(tmp_path / "store"), RenderSettings(manifest.rig, placements=1))
    store = ViewStore(tmp_path / "store")
    monkeypatch.setattr(Placement, "random", lambda rng: store.samples[0].placement)
    with closing(Simulation(manifest.model_copy(update={"radius": None}))) as simulation:
        simulation.place(load_mesh(mug / "mug_heart.ply"), np.random.default_rng(0))
        yield simulation, store


def drive(simulation, store, view):
    """The view that the encoders report, and whether the camera shows the stored picture of it."""
    simulation.command(store.grid.angles[view], 0.5)
    for _ in range(100):
        simulation.advance(0.05)
    assert not simulation.moving
    reported = store.grid.nearest_view(simulation.encoders())
    difference = preprocess(simulation.frame(), 64).astype(int) - store.pictures(0, reported)
    return reported, np.abs(difference).mean() < 0.1


def test_the_jointed_rig_reaches_every_view_and_sees_the_stored_picture(rig):
    for view in range(144):
        assert drive(*rig, view) == (view, True)


@pytest.mark.parametrize("unreported", [0, 1])
def test_failed_moves_show_on_the_encoders_only_when_reported(rig, unreported):
    simulation, store = rig
    view, _ = drive(*rig, 66)
    simulation.rates = FaultRates(motor_failure=1, unreported=unreported)
    arrived, truthful = [], []
    for _ in range(10):
        target = store.grid.next_view[view, 13]
        view, matches = drive(*rig, target)
        arrived.append(view == target)
        truthful.append(matches)
    assert simulation.faults == 10
    assert (all(arrived), all(truthful)) == (bool(unreported), not unreported)


def test_an_occlusion_changes_the_frame(rig):
    rig[0].rates = FaultRates(occlusion=1)
    assert drive(*rig, 40) == (40, False)


def test_the_demo_bundle_is_small_and_knows_the_demo_parts(tmp_path):
    write_demo_parts(tmp_path)
    classes = Bundle(demo_bundle()).manifest.classes
    assert classes == sorted(path.name for path in tmp_path.iterdir())
    assert len(classes) >= 12
    assert sum(path.stat().st_size for path in demo_bundle().iterdir()) < 5e6
