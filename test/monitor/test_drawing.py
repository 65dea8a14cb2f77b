"""What the live view says, without a rig."""

from xml.etree import ElementTree

import numpy as np
from rigs import turntable

from activerec_ros.core.agent import Prediction
from activerec_ros.core.grid import ViewGrid
from activerec_ros.monitor.drawing import FAILED, draw
from activerec_ros.monitor.snapshot import Ending, Look, Snapshot

GRID = ViewGrid(turntable())


def ended(truth=None, **prediction):
    return Snapshot(
        prediction=Prediction(**prediction), last=Ending(Prediction(**prediction), truth)
    )


def test_a_wrong_answer_is_red_a_stop_is_no_fault_and_labels_stay_text():
    wrong = draw(ended("nut", label="<部品>", status="confident"), GRID, 4)
    assert wrong.texts[0][::2][:2] == ("wrong: <部品>", FAILED)
    assert "wrong: <部品>" in ElementTree.fromstring(wrong.svg()).itertext()
    assert (wrong.pixels()[:50, 360:660] == FAILED).all(axis=2).any()
    stopped = ended(status="fault", reason="stopped")
    assert (stopped.headline, stopped.tone) == ("stopped", "plain")


def test_the_last_answer_stays_and_each_move_has_its_reason():
    def looking(*top):
        last = ended(label="nut", status="confident").last
        return Snapshot(True, prediction=Prediction(), last=last, looks=(Look(0, top, False),))

    assert looking(("a", 0.6), ("b", 0.4)).purpose == "moving to tell a from b"
    assert looking(("a", 1.0), ("b", 0.0)).purpose == "moving to see another side of a"
    assert "second look" in looking(("a", 0.5), ("b", 0.0)).purpose
    assert looking(("a", 1.0)).last_answer == "last answer: nut"


def test_a_belief_that_was_not_reported_is_not_drawn_as_zero():
    looks = Look(0, (("a", 0.9),), False), Look(1, (("b", 0.9),), False)
    foot_of_chart = draw(Snapshot(looks=looks), GRID, 4).canvas[305:325, 360:650]
    assert np.max(foot_of_chart) < 100
