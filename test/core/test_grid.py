import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid, camera_axes
from activerec_ros.core.rig import MoveWindow, Views
from activerec_ros.core.rig_file import load_rig

SPHERE = load_rig("sphere")
grids = st.builds(
    lambda azimuths, elevations, across, up: ViewGrid(
        SPHERE.model_copy(
            update={
                "views": Views(azimuths=azimuths, elevations=sorted(elevations)),
                "moves": MoveWindow(azimuth=across, elevation=up),
            }
        )
    ),
    st.integers(1, 16),
    st.sets(st.integers(-90, 270), min_size=1, max_size=6),
    st.integers(0, 9),
    st.integers(0, 3),
)


def test_the_sphere_is_the_papers_grid():
    grid = ViewGrid(SPHERE)
    assert (grid.views, grid.moves) == (144, 25)
    assert len(np.unique(grid.camera_axes()[:, :, 2].round(6) + 0.0, axis=0)) == 62


def test_azimuth_wraps_and_elevation_clamps():
    grid = ViewGrid(SPHERE)
    left_and_down = grid.steps.tolist().index([-1, -2])
    assert grid.next_view[12, left_and_down] == 11
    assert not grid.legal[12, left_and_down]
    assert np.degrees(grid.change(12, 11)) == pytest.approx([-30, -30])


def test_a_motion_row_and_the_way_between_two_views():
    grid = ViewGrid(SPHERE)
    here, there = 66, grid.next_view[66, grid.steps.tolist().index([2, 1])]
    assert grid.motion(None, here) == pytest.approx([0, 0, *grid.angles[here], 1])
    assert grid.motion(here, there) == pytest.approx([np.pi / 3, np.pi / 6, *grid.angles[there], 0])
    assert grid.move_between(here, here + 3) is None


def test_a_cameras_axes_are_a_rotation_with_up_towards_the_sky():
    axes = camera_axes(np.radians([[30, 20], [200, -50]]))
    np.testing.assert_allclose(axes @ axes.transpose(0, 2, 1), [np.eye(3)] * 2, atol=1e-12)
    assert np.linalg.det(axes) == pytest.approx([1, 1])
    assert axes[:, 2, 1] == pytest.approx(np.cos(np.radians([20, -50])))


def test_turning_an_object_by_one_stop_shifts_its_views_by_one():
    assert ViewGrid(SPHERE).before_turning(np.pi / 6)[:12].tolist() == [11, *range(11)]


@given(grids)
def test_legal_moves_are_distinct_and_can_be_undone(grid):
    for view in range(grid.views):
        targets = grid.next_view[view, grid.legal[view]]
        assert len(set(targets)) == len(targets)
        assert grid.legal[view, grid.stay]
        assert grid.next_view[view, grid.stay] == view
        assert all(grid.move_between(target, view) is not None for target in targets)


@given(grids, st.integers(-50, 50))
def test_a_view_is_found_after_any_number_of_turns(grid, turns):
    for view, angles in enumerate(grid.angles):
        assert grid.nearest_view(angles + np.array([2 * np.pi * turns, 0])) == view


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("views: {azimuth: 4, elevations: [0]}", "views.azimuth: unknown key"),
        ("views: {azimuths: 4, elevations: [20 deg]}", "elevations.0.*'20 deg'"),
        ("views: {azimuths: 4, elevations: [0, 30]}", "add joints.elevation"),
        ("views: {azimuths: 4, elevations: [0]}\nviews: {}", "'views' is set twice"),
        ("views: [", "not valid YAML"),
    ],
)
def test_a_bad_rig_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "rig.yaml").write_text("joints: {azimuth: {name: table, speed: 60}}\n" + text)
    with pytest.raises(InputError, match=message):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rig_file_from_windows_is_the_same_rig(tmp_path, encoding):
    text = "views:\r\n  azimuths: 4\r\n  elevations: [0]\r\njoints: {azimuth: {name: tö, speed: 9}}"
    (tmp_path / "rig.yaml").write_bytes(text.encode(encoding))
    assert load_rig(tmp_path / "rig.yaml").joints.azimuth.name == "tö"
