"""What lets two placements suffice."""

import torch

from activerec_ros.learn.patch_reader import PatchReader
from activerec_ros.learn.patch_targets import Matches, patch_targets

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
