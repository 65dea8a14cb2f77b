import pytest
import torch

from activerec_ros.learn.recipes.default.detail_check import CENTRE, DetailCheck


def marks(count, size, upright_bar):
    """Crosses or single bars, in varied light; and roughly where they are."""
    images = torch.rand(count, 1, 1, 1).mul(0.3).add(0.5).repeat(1, 3, 64, 64)
    centres = torch.randint(20, 44, (count, 2))
    for image, (x, y) in zip(images, centres, strict=True):
        reach = int(torch.randint(5, 7, ()))
        image[:, y - 1 : y + 2, x - reach : x + reach] = 0.3
        if upright_bar:
            image[:, y - reach : y + reach, x - 1 : x + 2] = 0.3
    images = torch.nn.functional.interpolate(images, size) + 0.005 * torch.randn(
        count, 3, size, size
    )
    return images, (centres + torch.rand(count, 2)) / 32 - 1


@pytest.mark.parametrize("size", [64, 128, 200])
def test_one_bar_does_not_pass_for_a_cross(size):
    torch.manual_seed(0)
    check, labels = DetailCheck(classes=2), torch.zeros(100, dtype=torch.long)
    check.remember(check.describe(*marks(100, size, upright_bar=True))[:, CENTRE], labels)
    crosses, bars = (check(*marks(100, size, upright), labels) for upright in (True, False))
    assert bars.min() > 1.5 * crosses.quantile(0.97)
