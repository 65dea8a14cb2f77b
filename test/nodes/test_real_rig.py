"""A real rig's nodes, with the real serial driver, on the emulated turntable."""

import json
import shutil
import signal
import sys

import numpy as np
import pytest
from commands import ACTIVEREC, activerec
from deployment import MARK_HIDDEN, MARK_SHOWS, MUGS, conversation
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String

from activerec_ros.core.resources import demo_bundle
from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.runtime.topics import latched

SLOW = 8


class Deployed:
    def __init__(self, probe, workshop, bundle):
        self.probe, self.workshop, self.bundle = probe, workshop, bundle
        self.predictions = probe.record("prediction", qos=latched(100))
        self._reports = probe.record("/diagnostics", DiagnosticArray)
        self._beats = probe.record("loop/heartbeat")

    def start(self, names=RIG_NODES, **rig):
        settings = {"namespace": self.probe.namespace, "bundle": str(self.bundle)}
        graph = Graph(settings | {"rig": str(self.workshop.rig(**rig))}, "rig")
        self._beats.clear()
        for name in names:
            self.probe.run(
                name, [*ACTIVEREC, "node", name, "--ros-args", *graph.ros_arguments(name)]
            )
        self.probe.until(lambda: all([b["node"] for b in self._beats].count(n) > 3 for n in names))

    def begin(self):
        self._reports.clear()
        self.episode = self.probe.call("recognize").message

    def begin_and_move(self):
        self.workshop.place(MUGS[0], MARK_HIDDEN)
        self.begin()
        self._before = self.workshop.steppers.actual[0]
        self.probe.until(lambda: self.workshop.steppers.moving)

    def ending(self):
        def ended():
            return [
                p
                for p in self.predictions
                if p["episode"] == self.episode and p["status"] != "looking"
            ]

        return self.probe.until(ended)[0]

    def recognize(self):
        self.begin()
        return self.ending()

    def reported(self, cause):
        self.probe.until(lambda: any(cause in report.status[0].message for report in self._reports))

    def assert_halted_by(self, cause, reason):
        ending = self.ending()
        assert (ending["status"], ending["label"], ending["reason"]) == ("fault", None, reason)
        self.reported(cause)
        self.probe.until(lambda: not self.workshop.steppers.moving)
        assert abs(self.workshop.steppers.actual[0] - self._before) < 40  # one stop is 45
        assert self.workshop.board.firmware.holding

    def await_heartbeats(self):
        self._beats.clear()
        self.probe.until(lambda: len(self._beats) > 8)

    def home(self):
        """Puts the table back by hand first, since it is slow."""
        with self.workshop.board.lock:
            self.workshop.steppers.counted = np.zeros(3)
        self.await_heartbeats()
        assert self.probe.call("home").success
        self._beats.clear()
        self.probe.until(
            lambda: len(self._beats) > 8 and not any(b["busy"] for b in self._beats[-8:])
        )


@pytest.fixture
def rig(probe, workshop, captured):
    return Deployed(probe, workshop, captured / "bundle")


def test_captured_parts_are_recognised_and_logged_and_nothing_moves_unasked(rig, workshop):
    rig.start()
    assert (workshop.board.firmware.heard, rig.predictions) == (["$$"], [])
    for name in MUGS:
        workshop.place(name, MARK_HIDDEN)
        answer = rig.recognize()
        assert (answer["top"][0][0], answer["label"] in (name, None)) == (name, True)
    assert (
        {"confident"}
        <= {p["status"] for p in rig.predictions}
        <= {"looking", "confident", "unsure"}
    )
    (folder,) = (workshop.folder / "state").rglob(f"*{answer['episode']}")
    rig.probe.until(
        lambda: (
            (folder / f"{answer['views']}.png").exists()
            and answer["status"] in (folder / "manifest.json").read_text()
        )
    )
    assert len(json.loads((folder / "manifest.json").read_text())["looks"]) == answer["views"] > 1

    moves = len(workshop.board.firmware.heard), len(rig.predictions)
    result = activerec("sim", "--namespace", rig.probe.namespace, "--processes")
    assert "another simulator or rig" in result.stderr
    rig.probe.call("done")
    assert (len(workshop.board.firmware.heard), len(rig.predictions)) == moves


def test_a_jam_a_bump_a_swap_or_an_empty_table_gives_no_wrong_label(rig, workshop):
    rig.start()
    workshop.place(MUGS[0], MARK_HIDDEN)
    rig.begin()
    rig.probe.until(lambda: workshop.steppers.moving)
    workshop.place(MUGS[1])
    assert rig.ending()["label"] in (MUGS[1], None)

    workshop.place(MUGS[2], MARK_HIDDEN)
    rig.begin()
    rig.probe.until(lambda: workshop.steppers.moving)
    workshop.bump = 0.1, -0.07
    assert rig.ending()["label"] in (MUGS[2], None)

    workshop.bump, workshop.steppers.jammed = (0, 0), True
    workshop.place(MUGS[0], MARK_HIDDEN)
    assert rig.recognize()["status"] in ("unsure", "unknown")
    workshop.place(None)
    empty = rig.recognize()
    assert (empty["status"], empty["reason"], empty["views"]) == ("unknown", "no_part", 1)


def test_stop_and_a_failing_camera_or_controller_halt_the_rig(rig, workshop):
    rig.start(speed=SLOW)
    rig.begin_and_move()
    assert rig.probe.call("stop").success
    rig.assert_halted_by("stopped on request", "stopped")

    for mishap in ("silent", "frozen"):
        rig.home()
        rig.begin_and_move()
        setattr(workshop.webcam, mishap, True)
        rig.assert_halted_by(f"the camera is {mishap}", f"camera_{mishap}")
        setattr(workshop.webcam, mishap, False)

    rig.home()
    rig.begin_and_move()
    with workshop.board.lock:
        workshop.board.firmware.alarm()
    rig.assert_halted_by("ALARM:1", "motion")
    rig.begin()
    rig.assert_halted_by("position is unknown", "motion")
    rig.home()
    workshop.place(MUGS[1], MARK_SHOWS)
    rig.begin()
    rig.probe.until(lambda: rig.predictions[-1]["views"] == 1)


def test_a_dead_node_halts_the_rig_and_a_survivor_ends_the_episode(rig):
    rig.start(speed=SLOW)
    for victim in ("camera", "policy", "recognizer"):
        rig.begin_and_move()
        rig.probe.processes[victim].kill()
        rig.probe.processes[victim].communicate()
        rig.assert_halted_by(f"the {victim} node has died", "node_lost")
        rig.start([victim], speed=SLOW)
        rig.home()
    rig.begin()
    late = rig.probe.record("prediction", qos=latched(100))
    rig.probe.until(lambda: late and late[-1]["views"] == 1)
    assert {prediction["episode"] for prediction in late} == {rig.episode}


def test_stop_also_ends_an_episode_that_is_still_waiting_for_a_node(rig, workshop):
    rig.start(["camera", "recognizer", "controller"])
    rig.begin()
    rig.await_heartbeats()
    rig.probe.call("stop")
    rig.start(["policy"])
    assert (rig.ending()["status"], rig.ending()["views"]) == ("fault", 0)
    assert workshop.board.firmware.heard == ["$$"]


def test_nothing_follows_the_one_move_of_a_dead_controller(rig, workshop):
    rig.start(speed=90)
    rig.begin_and_move()
    rig.probe.processes["controller"].kill()
    assert rig.ending()["status"] == "fault"
    rig.probe.until(lambda: not workshop.steppers.moving)
    assert sum(line.startswith("$J") for line in workshop.board.firmware.heard) == 1


def test_the_command_works_from_the_keyboard_and_ctrl_c_halts_it(rig, workshop):
    options = (
        "--bundle",
        rig.bundle,
        "--rig",
        workshop.rig(SLOW),
        "--namespace",
        rig.probe.namespace,
    )
    workshop.place(MUGS[0], MARK_HIDDEN)
    with conversation("rig", *options) as (process, expect):
        expect("Ctrl-C ends")
        rig.probe.until(lambda: rig.probe.node.count_publishers("prediction") == 2)
        process.stdin.write(b"\n")
        rig.probe.until(lambda: workshop.steppers.moving and rig.predictions)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 0
        assert b"Traceback" not in process.stdout.read()
    rig.probe.until(
        lambda: rig.predictions[-1]["status"] == "fault" and not workshop.steppers.moving
    )
    assert abs(workshop.steppers.actual[0]) < 40


def test_a_typed_stop_overtakes_and_drops_the_keys_before_it(rig, workshop):
    options = (
        "--bundle",
        rig.bundle,
        "--rig",
        workshop.rig(SLOW),
        "--namespace",
        rig.probe.namespace,
    )
    workshop.place(MUGS[0], MARK_HIDDEN)
    with conversation("rig", *options) as (process, expect):
        expect("Ctrl-C ends")
        process.stdin.write(b"\n")
        rig.probe.until(lambda: workshop.steppers.moving)
        process.stdin.write(b"\nh\n" * 100 + b"s\n")
        assert "busy" not in expect(r"(?s).*FAULT: stopped")[0]
        process.stdin.write(b"?\n")
        expect("Ctrl-C ends")
        rig.probe.until(lambda: not workshop.steppers.moving)
    assert abs(workshop.steppers.actual[0]) < 40
    assert sum(line.startswith("$J") for line in workshop.board.firmware.heard) == 1


def test_by_hand_it_instructs_and_waits_for_done(rig, workshop):
    instructions = []
    rig.probe.node.create_subscription(String, "instruction", instructions.append, latched())
    rig.start(motion={"driver": "hand"})
    workshop.place(MUGS[1], azimuth := MARK_HIDDEN)
    rig.begin()

    def ended():
        return any(prediction["status"] != "looking" for prediction in rig.predictions)

    while True:
        rig.probe.until(lambda: (instructions and instructions[-1].data) or ended())
        if ended():
            break
        words = instructions[-1].data.split()
        azimuth += int(words[3]) * (1 if words[5] == "clockwise," else -1)
        workshop.place(MUGS[1], azimuth)
        instructions.clear()
        assert rig.probe.call("done").success
    assert (rig.ending()["top"][0][0], rig.ending()["views"] > 1) == (MUGS[1], True)


def test_a_bundle_of_renders_never_says_confident(rig, workshop):
    rig.bundle = shutil.copytree(rig.bundle, workshop.folder / "rendered")
    manifest = json.loads((rig.bundle / "manifest.json").read_text())
    assert manifest.pop("photographed")
    (rig.bundle / "manifest.json").write_text(json.dumps(manifest))
    rig.start()
    workshop.place(MUGS[0], MARK_SHOWS)
    answer = rig.recognize()
    assert (answer["status"], answer["label"], answer["top"][0][0]) == ("unsure", None, MUGS[0])


def test_a_bundle_for_another_rig_is_refused_by_name(workshop, captured):
    rig = workshop.rig()
    assert "views.azimuths = 12" in activerec("rig", "--bundle", demo_bundle(), "--rig", rig).stderr
    rig.write_text(rig.read_text() + "camera: {crop: {side: 0.8}}")
    arguments = Graph({"bundle": str(captured / "bundle"), "rig": str(rig)}, "rig").ros_arguments(
        "controller"
    )
    assert "camera.crop" in activerec("node", "controller", "--ros-args", *arguments).stderr
    assert workshop.board.firmware.heard == []


def test_a_rig_needs_neither_torch_nor_the_simulator():
    modules = [f"nodes.{name}" for name in (*RIG_NODES, "clients.console")] + [
        "cli.checkup",
        "data.editing",
        "data.photo_import",
    ]
    code = (
        "".join(f"import activerec_ros.{name}\n" for name in modules)
        + "import sys; print(*sys.modules)"
    )
    loaded = set(activerec("-c", code, command=[sys.executable]).stdout.split())
    assert "activerec_ros.hardware.motion_controller" in loaded
    assert not loaded & {"torch", "pybullet", "trimesh", "scipy", "loky", "cv_bridge"}
