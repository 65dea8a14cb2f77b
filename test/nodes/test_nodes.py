"""The five nodes, each in its own process."""

import json

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from activerec_ros.nodes.runtime.topics import RELIABLE, latched

KEYS = ["label", "confidence", "status", "views", "top", "reason", "episode", "stamp"]


def endings(predictions):
    return [p for p in predictions if p["status"] != "looking"]


def listening_addresses(pid):
    """Of the UDP sockets on DDS's own ports; those on ephemeral ports only send."""
    sockets = [c.laddr for c in psutil.Process(pid).net_connections("udp")]
    return {address.ip for address in sockets if address.port < 32768}


def test_each_view_gives_a_prediction_and_the_last_names_the_true_label(probe):
    predictions, truths = probe.record("prediction"), probe.record("sim/truth", qos=latched())
    frames, infos = (
        probe.record("sim/camera/image_raw", Image),
        probe.record("sim/camera/camera_info", CameraInfo),
    )
    joints = probe.record("sim/joint_states", JointState)
    probe.start()
    probe.until(lambda: len(endings(predictions)) >= 8 and frames and infos and joints)
    labels = {truth["episode"]: truth["label"] for truth in truths}
    for last in endings(predictions)[-5:]:
        episode = [p for p in predictions if p["episode"] == last["episode"]]
        assert [p["views"] for p in episode] == list(range(last["views"] + 1))
        assert all(list(p) == KEYS for p in episode)
        assert all((p["label"], p["status"]) == (None, "looking") for p in episode[:-1])
        assert (last["label"], last["status"]) == (labels[last["episode"]], "confident")
    assert joints[0].name == ["turntable", "tilt"]
    assert (frames[0].encoding, frames[0].width) == ("rgb8", infos[0].width)
    late = probe.record("prediction", qos=latched())
    assert probe.until(lambda: late)[0]["episode"]


def test_fault_rates_change_while_it_runs(probe):
    outcomes = probe.record("sim/outcome", qos=latched(1000))
    probe.start()
    probe.until(lambda: len(outcomes) >= 2)
    assert not any(outcome["faults"] for outcome in outcomes)
    assert probe.set("sim", "occlusion", 1.0)
    assert probe.set("sim", "motor_failure", 1)
    assert not probe.set("sim", "motor_failure", 1.5)
    probe.until(lambda: outcomes[-1]["faults"] == 2 * outcomes[-1]["views"] - 1 > 1)


@pytest.mark.parametrize("victim", ["camera", "policy", "controller", "recognizer", "sim"])
def test_episodes_go_on_once_a_killed_node_is_back(probe, victim):
    outcomes = probe.record("sim/outcome", qos=latched(1000))
    probe.start(timeout=1.0)
    probe.until(lambda: any(outcome["status"] == "confident" for outcome in outcomes))
    probe.processes[victim].kill()
    probe.processes[victim].communicate()
    if victim not in ("recognizer", "sim"):
        probe.until(lambda: outcomes[-1]["status"] == "fault")
    probe.start([victim], timeout=1.0)
    before = len(outcomes)
    probe.until(lambda: sum(outcome["status"] == "confident" for outcome in outcomes[before:]) >= 3)
    assert all(o["guess"] == o["label"] for o in outcomes if o["status"] == "confident")


def test_stop_halts_the_rig_and_recognize_starts_again(probe):
    predictions, reports = (
        probe.record("prediction", qos=latched()),
        probe.record("/diagnostics", DiagnosticArray),
    )
    commands = probe.record("sim/joint_trajectory", JointTrajectory)
    joints = probe.record("sim/joint_states", JointState)
    probe.start(speed=0.1)
    probe.until(lambda: commands and joints and any(joints[-1].velocity))
    assert "busy" in probe.call("recognize").message
    assert not probe.call("home").success
    assert probe.call("stop").success
    probe.until(lambda: predictions[-1]["status"] == "fault" and not any(joints[-1].velocity))
    assert predictions[-1]["reason"] == "stopped"
    assert list(joints[-1].position) != pytest.approx(
        list(commands[0].points[0].positions), abs=0.02
    )
    probe.until(lambda: any(r.status[0].message == "stopped on request" for r in reports))
    started = probe.call("recognize")
    assert started.success
    first = probe.until(lambda: [p for p in predictions if p["episode"] == started.message])[0]
    assert (first["status"], first["views"]) == ("looking", 0)


def test_repeating_the_first_request_does_not_restart_the_settling(probe):
    arrivals = probe.record("sim/loop/arrival")
    moves = probe.node.create_publisher(String, "sim/loop/move", RELIABLE)
    first = String(data=json.dumps({"episode": "e", "step": 0, "view": None}))
    probe.start(("sim", "controller"), speed=0.1)
    assert probe.until(lambda: moves.publish(first) or arrivals, seconds=20)[0]["episode"] == "e"


def test_stray_and_malformed_messages_move_nothing(probe):
    commands = probe.record("sim/joint_trajectory", JointTrajectory)
    arrivals, joints = (
        probe.record("sim/loop/arrival"),
        probe.record("sim/joint_states", JointState),
    )
    faults = probe.record("sim/loop/fault")
    moves = probe.node.create_publisher(String, "sim/loop/move", RELIABLE)
    probe.start(["sim", "controller"])
    probe.until(lambda: joints and moves.get_subscription_count())

    def send(step, view, episode="mine"):
        moves.publish(String(data=json.dumps({"episode": episode, "step": step, "view": view})))

    moves.publish(String(data="{not json"))
    repeat = probe.node.create_timer(0.2, lambda: send(0, None))
    here = probe.until(lambda: arrivals)[0]["view"]
    repeat.cancel()
    send(1, here, episode="another")
    send(2, here)
    send(1, (here + 72) % 144)
    assert "not one move" in probe.until(lambda: faults)[0]["cause"]
    assert commands == []


def test_the_simulator_keeps_off_a_real_rigs_topics_and_off_the_network(probe):
    predictions = probe.record("prediction")
    probe.start()
    probe.until(lambda: endings(predictions))
    for topic in (
        "joint_trajectory",
        "joint_states",
        "camera/image_raw",
        "loop/move",
        "loop/start",
    ):
        assert probe.node.count_publishers(topic) == probe.node.count_subscribers(topic) == 0
    for process in probe.processes.values():
        assert listening_addresses(process.pid) == {"127.0.0.1"}

    probe.node.create_publisher(String, "loop/move", RELIABLE)
    probe.until(lambda: probe.processes["sim"].poll() is not None)
    assert "a real rig is running" in probe.processes["sim"].stderr.read()
