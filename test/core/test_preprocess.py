import numpy as np
import pytest

from activerec_ros.core.errors import InputError
from activerec_ros.core.preprocess import crop_window, preprocess
from activerec_ros.core.rig import Crop


@pytest.mark.parametrize(
    ("crop", "top", "left", "side"),
    [
        (Crop(), 0, 80, 480),
        (Crop(x=0.25, y=0.5, side=0.5), 120, 40, 240),
        (Crop(x=1, y=0, side=0.5), 0, 400, 240),
    ],
)
def test_where_a_crop_lies(crop, top, left, side):
    assert crop_window((480, 640, 3), crop) == (slice(top, top + side), slice(left, left + side))


@pytest.mark.parametrize("factor", [3, 12])
def test_a_grey_frame_is_averaged_down_to_rgb(factor):
    frame = np.random.default_rng(0).integers(0, 256, (16 * factor, 16 * factor), np.uint8)
    means = frame.reshape(16, factor, 16, factor).mean(axis=(1, 3))
    np.testing.assert_allclose(preprocess(frame, 16), np.dstack([means] * 3), atol=1.5)


@pytest.mark.parametrize("shape", [(8,), (0, 8, 3), (8, 8, 4)])
def test_what_is_no_picture_is_refused(shape):
    with pytest.raises(InputError, match="must be uint8"):
        preprocess(np.zeros(shape, np.uint8), 16)
