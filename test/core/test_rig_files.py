from contextlib import closing

import numpy as np
import pytest
from commands import activerec
from rigs import turntable

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.resources import demo_bundle, share_folder
from activerec_ros.core.rig_file import RigFile, load_rig
from activerec_ros.data.circuit import tour
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.renderer import Renderer
from activerec_ros.sim.simulation import Simulation

EXAMPLE = (share_folder() / "config" / "rig.example.yaml").read_text()
ARM = (share_folder() / "config" / "rigs" / "arm.yaml").read_text()
PAN_TILT = """
views: {table: views.csv}
joints:
  azimuth: {name: pan, speed: 30, limits: [-60, 60]}
  elevation: {name: tilt, speed: 30}
"""


def load(folder, text, table=None):
    (folder / "rig.yaml").write_text(text)
    if table is not None:
        (folder / "views.csv").write_bytes(table)
    return RigFile.load(folder / "rig.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("driver: grbl", "driver: gbrl", "hardware.motion: driver must be grbl, marlin"),
        ("    port: /dev/ttyUSB0\n", "", "needs a port"),
        ("letter: X", "letter: X G28", "hardware.motion.axes.turntable.letter"),
        ("turntable: {letter", "table: {letter", "'table' is none of the joints"),
        (
            "speed: 60}",
            "speed: 60, limits: [-90, 90]}",
            "turntable at 120 degrees, outside its limits",
        ),
        ("side: 1.0", "side: 480", "camera.crop.side"),
        ("joints:", "joint:", "joint: unknown key"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert load(tmp_path, EXAMPLE.replace("device: 0", "device: '0'")).hardware.camera.device == 0
    with pytest.raises(InputError, match=message):
        _ = load(tmp_path, EXAMPLE.replace(old, new)).rig


@pytest.mark.parametrize(
    "table",
    [
        b"azimuth,elevation\n0,10.5\n45,10.5\n315,40\n",
        b'\xef\xbb\xbfAzimuth; Elevation;Note\r\n0;"10,5";low\r\n\r\n45;10,5;\r\n315;40;\r\n;;\r\n',
        b"Pan, tilt\n\nName;Azimuth (deg);Elevation\na;0;10,5\nb;45;10,5\nc;315;40\nTotal;360;61\n",
        "azimuth,elevation\n0°,10.5°\n45,10.5\nAzimuth,Elevation\n315,40\nSum:,61\n".encode(),
    ],
)
def test_listed_viewpoints_allow_any_view_within_sixty_degrees(tmp_path, table):
    grid = ViewGrid(load(tmp_path, PAN_TILT, table).rig)
    assert np.degrees(grid.positions) == pytest.approx(np.array([[0, 10.5], [45, 10.5], [-45, 40]]))
    reached = [sorted(grid.next_view[view, grid.legal[view]]) for view in range(3)]
    assert reached == [[0, 1, 2], [0, 1], [0, 2]]
    assert list(tour(grid, 1)) == [0, 2]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            b"azimuth,elevation\n0,0\n50,80\n",
            "no moves lead to and from the viewpoint at azimuth 50",
        ),
        (b"azimuth,elevation\n0,0\n30,ten\n", "line 3: elevation must be a number"),
        (b"azimuth,elevaton\n0,0\n", "unknown column 'elevaton'"),
        (b"azimuth,elevation,safe_to\n0,0,2\n30,0,7\n", "safe_to names '7'"),
        ("azimuth,elevation\n0,0\n".encode("utf-16"), "CSV UTF-8"),
        (b'azimuth,elevation,note\n0,0,"low\n20,0,\n40,0,\n', "close its quotation mark"),
        (b"name,azimuth,elevation\na,0,0\n#b,20,0\n", "line 3 looks commented out"),
        (b"azimuth,elevation\n0,10\n20,10\n30,10\n50,30\n", "line 5 holds the totals"),
        (b"name,azimuth,elevation\na,-30,20\nb,30,20\nInsgesamt,0,40\n", "line 4 holds the totals"),
        pytest.param(
            b"azimuth,elevation\n" + 100_000 * b"0,0\n" + b'"', "more than 1,000 rows", id="long"
        ),
    ],
)
def test_a_bad_table_is_named(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        _ = load(tmp_path, PAN_TILT, table).rig


@pytest.mark.parametrize("rows", [b"0,0\n20,0\n40,0\n60,0\n", b"0,0\n30,0\n0,30\n30,30\n"])
def test_a_grid_that_adds_up_by_chance_keeps_its_last_viewpoint(tmp_path, rows):
    assert len(load(tmp_path, PAN_TILT, b"azimuth,elevation\n" + rows).rig.views.points) == 4


def test_numbers_in_yaml_are_decimal(tmp_path):
    text = EXAMPLE.replace("azimuths: 12", "azimuths: 012").replace("[20]", "[045]")
    views = load(tmp_path, text).rig.views
    assert (views.azimuths, views.elevations) == (12, (45,))
    with pytest.raises(InputError, match=r"views\.elevations.*found '1:30'"):
        _ = load(tmp_path, EXAMPLE.replace("[20]", "[1:30]")).rig


def test_a_rig_differs_by_what_it_sees_and_not_by_its_speeds():
    assert turntable(speed=10).difference(turntable(settle_seconds=2)) is None
    for change, key in [
        ({"views": {"azimuths": 8, "elevations": [30]}}, "views.elevations"),
        ({"camera": {"crop": {"side": 0.5}}}, "camera.crop"),
        ({"camera": {"controls": {"exposure": 100}}}, "camera.controls"),
    ]:
        assert turntable().difference(turntable(**change))[0] == key


def test_solving_fills_the_shipped_arms_table_and_leaves_out_what_is_unsafe(tmp_path):
    file = load(tmp_path, ARM)
    options = (
        "viewpoints",
        "solve",
        "--rig",
        file.path,
        "--urdf",
        share_folder() / "sim" / "arm.urdf",
    )
    assert "36 of 36" in activerec(*options, "--elevations", 15, 45, 75).stdout
    solved, shipped = ViewGrid(file.rig), ViewGrid(load_rig("arm"))
    assert np.abs(np.cos(solved.positions) - np.cos(shipped.positions)).max() < 0.01
    assert "never replaced" in activerec(*options).stderr
    file.table.unlink()
    assert "3 of 4" in activerec(*options, "--azimuths", 1, "--elevations", -20, 15, 45, 75).stdout


def test_the_simulated_arm_sees_each_viewpoint_as_the_renderer_does(tmp_path, monkeypatch):
    write_demo_parts(tmp_path)
    mesh, rig = load_mesh(tmp_path / "mug_star" / "mug_star.ply"), load_rig("arm")
    manifest = Bundle(demo_bundle()).manifest.model_copy(update={"rig": rig, "radius": None})
    grid = ViewGrid(rig)
    monkeypatch.setattr(Placement, "random", lambda rng: Placement())
    with closing(Simulation(manifest)) as arm, closing(Renderer(mesh, rig.camera, 64)) as renderer:
        arm.place(mesh, np.random.default_rng(0))
        for view in tour(grid, grid.nearest_view(arm.encoders())):
            arm.command(grid.positions[view], 0.2)
            arm.advance(2)
            assert arm.encoders() == pytest.approx(grid.positions[view])
            expected = preprocess(renderer.frame(Placement(), grid.camera_axes()[view]), 64)
            assert np.abs(preprocess(arm.frame(), 64).astype(int) - expected).mean() < 0.2
