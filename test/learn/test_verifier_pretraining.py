"""The script that makes the verifier's networks."""

import numpy as np
import pytest
import torch

from activerec_ros.core.graphs import Graph
from activerec_ros.learn.verifier.alignment import align
from activerec_ros.learn.verifier.export import export
from activerec_ros.learn.verifier.losses import Comparing, Finding, in_mosaics
from activerec_ros.learn.verifier.networks import (
    CHANNELS,
    SHADING_GAIN,
    coordinates,
    light_change,
    sample,
)
from activerec_ros.learn.verifier.rendering import whole_pictures, windows
from activerec_ros.parts.networks import Networks


def batch_of(render):
    groups = [render(seed) for seed in range(3)]
    return {key: torch.from_numpy(np.concatenate([g[key] for g in groups])) for key in groups[0]}


def test_alignment_follows_the_part_and_not_a_feature_that_has_moved():
    def drawing(shift, spot):
        features = torch.zeros(1, CHANNELS, 56, 56)
        features[0, :5, 12:44, 10 + shift : 42 + shift] = 1
        features[0, 1:5, 13:43, 11 + shift : 41 + shift] = 0
        features[0, 1:5, 27:29, spot + shift : spot + shift + 2] = 1
        return features

    flow = 28 * (align(drawing(0, 22), drawing(3, 28)) - coordinates(56))
    assert np.allclose(flow[0, :, 28, [10, 23, 41]], [[3], [0]], atol=0.7)


def test_alignment_follows_a_long_part_that_shears_and_widens_between_taught_views():
    def drawing(shear, width):
        x, y = coordinates(56)[0]
        reach = torch.maximum((x - shear * y).abs() / width, y.abs() / 0.6)
        features = torch.zeros(1, CHANNELS, 56, 56)
        features[0, 0], features[0, 1:5] = reach < 1, (reach < 1) & (reach > 0.85)
        return features

    (x, y), flow = coordinates(56)[0], align(seen := drawing(0, 0.3), drawing(0.6, 0.45))[0]
    errors = 28 * (flow - torch.stack([1.5 * x + 0.6 * y, y])).norm(dim=0)
    assert errors[seen[0, 0] > 0].max() < 1.5


@pytest.mark.parametrize("turn", [-0.2, 0, 0.15])
def test_alignment_follows_a_texture_that_turns_within_a_still_outline(turn):
    (x, y), radius = coordinates(56)[0], 0.8
    inside, longitude = x.abs() < radius, (x / radius).clamp(-1, 1).asin()
    torch.manual_seed(0)
    texture = torch.rand(1, CHANNELS, 20, 30)

    def drum(angle):
        features = inside * sample(texture, torch.stack([(longitude - angle) / 2, y])[None])
        features[0, 0] = inside
        return features

    errors = 28 * (align(drum(0), drum(turn))[0, 0] - radius * (longitude + turn).sin()).abs()
    assert errors[8:48, 16:40].max() < 1


def test_a_windows_neighbours_in_a_mosaic_say_nothing_of_its_label():
    torch.manual_seed(0)
    labels = (torch.arange(900) >= 450).float()
    windows = labels.view(-1, 1, 1, 1).expand(-1, 1, 2, 2)
    assert torch.equal(in_mosaics(torch.nn.Identity(), windows), windows)
    beside = in_mosaics(lambda mosaics: mosaics.roll(2, 3), windows)[:, 0, 0, 0]
    assert abs((beside == labels).float().mean() - 0.5) < 0.06


def test_a_change_of_exposure_is_no_change_of_light_but_a_darker_face_is():
    taught, inside = torch.rand(1, 4, 8, 8), torch.ones(1, 1, 8, 8)
    shaded = taught - 0.4 * SHADING_GAIN * (torch.arange(8) < 4)
    assert light_change(taught + 1, taught, inside).item() < 1e-5
    assert np.isclose(light_change(shaded, taught, inside).item(), 0.2)


def test_the_networks_learn_from_rendered_scenes_and_run_once_exported(tmp_path):
    torch.manual_seed(0)
    finding, comparing = Finding(), Comparing()
    for objective, batch in [(finding, batch_of(whole_pictures)), (comparing, batch_of(windows))]:
        optimizer, totals = torch.optim.Adam(objective.parameters(), 2e-3), []
        for _ in range(12):
            total = sum(loss for name, loss in objective(batch).items() if name[0] != "%")
            optimizer.zero_grad()
            total.backward()
            optimizer.step()
            totals.append(total.item())
        assert totals[-1] < 0.85 * totals[0]

    export(finding, comparing, tmp_path)
    networks = Networks(lambda name: (tmp_path / name).read_bytes())
    picture = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    picture[60:160, 60:160] = 30
    seen = networks.describe(picture)
    features, _, _ = Graph("describe", (tmp_path / "describe.onnx").read_bytes(), 1).run(picture)
    with torch.no_grad():
        small = torch.nn.functional.avg_pool2d(
            torch.tensor(picture).permute(2, 0, 1)[None].float(), 2
        )
        mask = finding.segmenter(small)[0][0, 0].sigmoid()
    assert np.allclose(features[0] / 16, mask, atol=0.04)
    _, x, y = networks.differences(seen, seen)
    assert np.allclose([y, x], np.indices((28, 28)), atol=0.5)
