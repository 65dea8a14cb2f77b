"""Panoramas, and feature arrays in place of pictures."""

import cv2
import numpy as np
import pytest
import torch
from commands import activerec, activerec_json
from recipe_runs import trained_briefly

from activerec_ros.core.errors import InputError
from activerec_ros.core.features import features_as_picture
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.feature_import import import_features
from activerec_ros.data.importing import Destination
from activerec_ros.data.panorama_import import PanoramaSettings, import_panoramas
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.episodes import run_episodes

RIG = load_rig("panorama")


def write_picture(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", rgb[..., ::-1].astype(np.uint8))[1])


def cut(tmp_path, **settings):
    out = Destination(tmp_path / "store")
    skipped = import_panoramas(tmp_path / "in", out, PanoramaSettings(RIG, 32, **settings))
    return ViewStore(out.folder), skipped


def test_views_are_upright_unmirrored_and_where_the_grid_says(tmp_path):
    across, down = np.meshgrid(np.linspace(0, 120, 720), np.linspace(0, 120, 360))
    write_picture(tmp_path / "in" / "ramp.png", np.dstack([across, down, 0 * down + 120]))
    store, _ = cut(tmp_path, placements=4)
    for sample, about in enumerate(store.samples):
        pictures = store.pictures(sample, np.arange(32)).astype(float)
        x, y = (pictures[:, 15:17, 15:17, :2] / pictures[:, 15:17, 15:17, 2:]).mean(axis=(1, 2)).T
        azimuth, elevation = store.grid.angles.T
        assert y == pytest.approx(0.5 - elevation / np.pi, abs=0.02)
        expected = (0.5 - (azimuth - about.placement.yaw) / (2 * np.pi)) % 1
        clear = np.abs(expected - 0.5) < 0.3  # of the seam
        assert x[clear] == pytest.approx(expected[clear], abs=0.02)
        assert (pictures[clear, 16, -1, 0] > pictures[clear, 16, 0, 0]).all()
        assert (pictures[:, -1, 16, 1] > pictures[:, 0, 16, 1]).all()
        assert pictures[..., 2].mean() == pytest.approx(120 * about.placement.brightness, abs=1)
    assert len({(s.placement.yaw, s.placement.brightness) for s in store.samples}) == 4


def test_sun360s_folders_give_the_classes_and_an_ordinary_photograph_is_named(tmp_path):
    for name in ("indoor/cave/pano_a.JPG", "outdoor/beach/pano_b.jpg"):
        write_picture(tmp_path / "in" / name, np.zeros((32, 64, 3)))
    write_picture(tmp_path / "in" / "outdoor/beach/holiday.jpg", np.zeros((48, 64, 3)))
    store, (message,) = cut(tmp_path, placements=1)
    assert store.classes == ["beach", "cave"]
    assert "holiday.jpg is 64 by 48 pixels" in message


@pytest.mark.real_time
def test_places_are_learned_on_frozen_features_and_replayed_through_the_nodes(tmp_path):
    rng, store = np.random.default_rng(0), tmp_path / "store"
    for name, grain in {"coarse": 8, "fine": 64}.items():
        noise = rng.integers(0, 256, (grain, 2 * grain, 3), np.uint8)
        write_picture(tmp_path / "in" / f"{name}.png", cv2.resize(noise, (512, 256)))
    options = "--out", store, "--size", 32, "--placements", 8
    assert activerec("dataset", "panoramas", tmp_path / "in", *options).returncode == 0
    options = "--out", tmp_path / "bundle", "--recipe", "look-ahead", "--episodes", 300
    assert activerec("train", store, *options).returncode == 0
    replay = "--bundle", tmp_path / "bundle", "--objects", store, "--episodes", 6
    result = activerec_json("sim", *replay)
    assert (result["accuracy"], result["mean_views"]) == (1, 5)


def test_a_frozen_encoder_keeps_its_weights(toy_store, tmp_path):
    changes = "encoder=resnet18.a1_in1k", "frozen=true"
    short, long = (
        trained_briefly(toy_store, tmp_path, "paper", *changes, episodes=n)[0].model.encoder
        for n in (64, 256)
    )
    for part, same in (("fixed", True), ("trained", False)):
        pairs = zip(*(getattr(e, part).state_dict().values() for e in (short, long)), strict=True)
        assert all(torch.equal(a, b) for a, b in pairs) == same


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("arrays"), np.random.default_rng(0)
    for label in ("cave", "beach", "shop"):
        centre = rng.normal(size=500)
        (folder / "in" / label).mkdir(parents=True)
        for number in range(20):
            features = 100 * (centre + rng.normal(size=(4, 8, 500)))
            np.save(folder / "in" / label / f"{number}.npy", features)
    np.save(folder / "in" / "shop" / "short.npy", np.zeros((32, 7)))
    np.save(folder / "in" / "shop" / "code.npy", np.array([print]), allow_pickle=True)
    result = activerec("dataset", "features", folder / "in", "--out", folder / "store")
    assert "short.npy has 7 features, and the others have 500" in result.stderr
    assert "code.npy is no array of numbers" in result.stderr
    return ViewStore(folder / "store")


def test_features_come_out_as_they_went_in(arrays):
    features = np.random.default_rng(0).normal(size=(9, 500)) * np.geomspace(1e-7, 1e4, 500)
    unpacked = arrays.vectors.unpack(torch.tensor(features_as_picture(features)).float())
    np.testing.assert_array_equal(unpacked, features.astype(np.float16))


@pytest.mark.real_time
def test_own_features_run_through_the_nodes(arrays, tmp_path):
    options = "--out", tmp_path, "--recipe", "paper", "--episodes", 600
    assert activerec("train", arrays.folder, *options).returncode == 0
    result = activerec_json(
        "sim", "--bundle", tmp_path, "--objects", arrays.folder, "--episodes", 6
    )
    assert result["accuracy"] == 1


def test_the_default_recipe_takes_own_features(arrays, tmp_path):
    model = trained_briefly(arrays, tmp_path, "default", episodes=1000)[0].model
    (episodes,) = run_episodes(model.eval(), arrays, arrays.split("test"), 2)
    assert (episodes.guesses[:, -1] == arrays.labels[episodes.samples]).mean() > 0.95


def test_arrays_for_another_rig_are_refused_and_leave_nothing(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((12, 7)))
    with pytest.raises(InputError, match=r"needs numbers of shape \(32, features\)"):
        import_features(tmp_path, Destination(tmp_path / "store"), RIG)
    assert not (tmp_path / "store").exists()
