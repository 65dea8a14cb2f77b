"""Each kind of drift is named for what it is, before a blank backdrop and before a marked one."""

from contextlib import closing

import cv2
import numpy as np
import pytest
from station_rig import CONNECTOR, MUG, SIZE, UNTAUGHT, Jig, add_placements, picture_from

from activerec_ros.core.bundle import Bundle
from activerec_ros.station.drift import DriftGauge
from activerec_ros.station.versions import teach


class Marked(Jig):
    """Its backdrop is grey, with a few strokes near the edges."""

    def frame(self):
        frame, backdrop = super().frame(), np.full((SIZE, SIZE, 3), 190, np.uint8)
        for start, end in [((4, 14), (50, 6)), ((118, 8), (121, 60)), ((8, 100), (30, 122))]:
            cv2.line(backdrop, start, end, (110, 110, 110), 2, cv2.LINE_AA)
        return np.where((frame > 250).all(axis=2, keepdims=True), backdrop, frame)


def shifted(picture, right, down):
    move = np.float32([[1, 0, right * SIZE], [0, 1, down * SIZE]])
    return cv2.warpAffine(picture, move, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)


def covered(picture):
    return cv2.ellipse(picture.copy(), (20, 90), (70, 34), -30, 0, 360, (170, 115, 90), -1)


CHANGES = {
    "darker": ("light", lambda picture: (0.6 * picture).astype(np.uint8)),
    "changed colour": ("light", lambda picture: (picture * [1, 0.92, 0.72]).astype(np.uint8)),
    "black": ("light", lambda picture: picture // 30),
    "out of focus": ("focus", lambda picture: cv2.GaussianBlur(picture, None, 1.8)),
    "too far left": ("camera", lambda picture: shifted(picture, -0.16, 0)),
    "too low": ("camera", lambda picture: shifted(picture, 0, 0.14)),
    "blocks": ("blocked", covered),
}


@pytest.mark.parametrize("kind", [Jig, Marked])
def test_each_change_is_named_and_no_change_is_not(kind, taught, tmp_path):
    with closing(kind(tmp_path)) as workshop:
        bundle = Bundle(taught / "bundle")
        if kind is Marked:
            store = add_placements(workshop, tmp_path / "store", [CONNECTOR, MUG])
            bundle = teach(store, tmp_path / "bundle", None)
        gauge = DriftGauge(bundle)
        for name in (None, UNTAUGHT, CONNECTOR, MUG):
            workshop.place(name)
            picture = picture_from(workshop, 0)
            assert not any(gauge.examine(picture).values()), name
    for words, (expected, change) in CHANGES.items():
        found = {kind: text for kind, text in gauge.examine(change(picture)).items() if text}
        assert (list(found), words in found.get(expected, "")) == ([expected], True), found
