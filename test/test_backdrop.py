import torch

from activerec_ros.learn.backdrop import Backdrop, has_pattern


def scenes(wall, count):
    """A striped square in front of the wall, anywhere and in any light; and where it is."""
    images, parts = wall.repeat(count, 3, 1, 1), torch.zeros(count, 3, 64, 64, dtype=torch.bool)
    for image, part, (x, y) in zip(images, parts, torch.randint(10, 34, (count, 2)), strict=True):
        part[:, y : y + 20, x : x + 20] = True
        image[part] = 0.5
        image[:, y + 8 : y + 11, x + 4 : x + 16] = 0.2
    return images * (0.6 + 0.4 * torch.rand(count, 1, 1, 1)), parts


def test_a_patterned_wall_is_blurred_away_and_the_part_is_kept():
    torch.manual_seed(0)
    wall = 0.4 + 0.4 * torch.rand(64, 64)
    assert has_pattern(scenes(wall, 40)[0])
    assert not has_pattern(scenes(torch.linspace(0.6, 0.9, 64).expand(64, 64), 40)[0])
    backdrop = Backdrop(scenes(wall, 40)[0], torch.arange(40) % 4)
    images, parts = scenes(wall, 10)
    cleaned = backdrop(images)
    assert (
        cleaned.diff()[~parts[..., 1:]].abs().median()
        < 0.1 * images.diff()[~parts[..., 1:]].abs().median()
    )
    inside = -torch.nn.functional.max_pool2d(-parts.float(), 7, 1, 3) > 0
    assert (cleaned - images)[inside].abs().mean() < 0.002
