"""What lets two placements suffice."""

import pytest
import torch
from toy import write_toy_store

from activerec_ros.core.errors import InputError
from activerec_ros.learn import patch_perception
from activerec_ros.learn.patch_reader import PatchReader
from activerec_ros.learn.patch_targets import Matches, patch_targets
from activerec_ros.learn.training import TrainingOptions, train_bundle

CLASSES, VIEWS = 4, 12


def test_a_view_that_differs_by_chance_teaches_nothing_and_a_shared_difference_does():
    labels = torch.arange(CLASSES).repeat_interleave(VIEWS)
    views = torch.arange(VIEWS).repeat(CLASSES)
    distances = torch.full((len(labels), 1, 40, CLASSES), 0.3)
    distances[views == 0, :, :8] = 0.8
    distances[5, :, :8] = 0.8  # no rival stood at this yaw
    rivals = (labels[:, None] + torch.arange(CLASSES)) % CLASSES
    elsewhere = torch.full_like(distances[..., :1], 0.3)
    targets = patch_targets(Matches(distances, elsewhere, VIEWS * rivals + views[:, None], labels))
    assert (targets[views == 0, 0, :8, 0] > 0.95).all()
    assert (targets[5, ..., 0] < 0.3).all()


def test_a_mark_that_differs_only_in_hue_gets_patches():
    image = torch.ones(1, 3, 64, 64)
    image[..., 8:56, 8:56] = torch.tensor([0.2, 0.4, 0.6]).view(3, 1, 1)
    image[..., 26:38, 26:38] = torch.tensor([0.6, 0.6, 0.0]).view(3, 1, 1)
    reader = PatchReader(2)
    centres = reader._patches(reader.edges(image))[1][0]
    assert (centres.abs().amax(dim=1) < 0.3).sum() >= 16


def test_more_pictures_than_memory_holds_are_refused(tmp_path):
    marks = {f"part {number}": (0, 0, 220) for number in range(450)}
    store = write_toy_store(tmp_path / "store", marks, counts=[("train", 2)])
    with pytest.raises(InputError, match=r"450 classes from 8 views.*fewer classes"):
        train_bundle(store, tmp_path / "bundle", TrainingOptions("default", episodes=100))
    assert not (tmp_path / "bundle" / "manifest.json").exists()


def test_many_placements_are_thinned_to_fit(tmp_path):
    store = write_toy_store(tmp_path / "store", counts=[("train", 250)])
    assert patch_perception.fits_in_memory(store)
