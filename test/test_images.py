import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from activerec_ros.core.errors import InputError
from activerec_ros.core.preprocess import preprocess
from activerec_ros.nodes.images import to_array, to_message

RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)


@pytest.mark.parametrize(
    ("encoding", "channels"),
    [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("rgba8", [0, 1, 2, 0]), ("bgra8", [2, 1, 0, 0])],
)
def test_encodings_with_padded_rows_give_the_same_picture(encoding, channels):
    rows = np.pad(RGB[..., channels].reshape(5, -1), ((0, 0), (0, 3)))
    image = Image(
        height=5,
        width=7,
        encoding=encoding,
        step=rows.shape[1],
        data=array.array("B", rows.tobytes()),
    )
    assert (preprocess(to_array(image), 5) == RGB[:, 1:6]).all()


def test_an_image_that_is_cut_short_is_refused():
    image = to_message(RGB)
    assert (to_array(image) == RGB).all()
    image.height += 1
    with pytest.raises(InputError, match="do not match"):
        to_array(image)
