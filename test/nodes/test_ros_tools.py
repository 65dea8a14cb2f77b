"""What ROS users expect of any package."""

import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from commands import ACTIVEREC
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rosgraph_msgs.msg import Clock

from activerec_ros.core.resources import ARM_JOINTS, robot_model, share_folder
from activerec_ros.nodes.bringup.settings import ALL_NODES, SETTINGS
from activerec_ros.nodes.runtime.topics import latched

NUMBERS = ParameterType.PARAMETER_INTEGER, ParameterType.PARAMETER_DOUBLE


def test_every_parameter_has_a_description_and_every_number_a_range(probe):
    probe.start(ALL_NODES, speed=1.0, paused=True)  # at full speed it could starve the monitor
    for node in ALL_NODES:
        names = probe.call(f"{node}/list_parameters", ListParameters).result.names
        ours = sorted(set(names) - {"use_sim_time", "start_type_description_service"})
        assert {setting.name for setting in SETTINGS if node in setting.nodes} <= set(ours)
        for about in probe.call(
            f"{node}/describe_parameters", DescribeParameters, names=ours
        ).descriptors:
            assert about.description
            assert about.type not in NUMBERS or about.integer_range or about.floating_point_range


def test_two_simulators_run_side_by_side_each_on_its_own_clock(probe):
    outcomes, predictions, clocks = {}, {}, {}
    for side, speed in {"left": "10", "right": "20"}.items():
        outcomes[side] = probe.record(f"{side}/sim/outcome", qos=latched(1000))
        predictions[side] = probe.record(f"{side}/prediction")
        clocks[side] = probe.record(f"{side}/clock", Clock)
        options = "--namespace", f"{probe.namespace}/{side}", "--speed", speed, "--use-sim-time"
        probe.run(side, [*ACTIVEREC, "sim", *options])
    probe.until(lambda: all(len(own) >= 6 for own in outcomes.values()), 60)
    for side, own in outcomes.items():
        assert all(o["status"] == "confident" and o["guess"] == o["label"] for o in own)
        assert 0 < predictions[side][-1]["stamp"] < clocks[side][-1].clock.sec + 60
    left, right = ({p["episode"] for p in own} for own in predictions.values())
    assert not left & right


def test_the_simulator_yields_to_another_clock(probe):
    clock, ticks = probe.node.create_publisher(Clock, "clock", 1), iter(range(5000, 10**6))

    def tick():
        message = Clock()
        message.clock.sec = next(ticks)
        clock.publish(message)

    probe.node.create_timer(0.02, tick)
    predictions = probe.record("prediction")
    probe.start(use_sim_time=True)
    probe.until(lambda: sum(p["label"] is not None and p["stamp"] > 5000 for p in predictions) > 3)


def test_classification_repeats_only_answers(probe):
    messages = pytest.importorskip("vision_msgs.msg")
    heard = probe.record("classification", messages.Classification)
    predictions = probe.record("prediction")
    probe.start()
    probe.until(
        lambda: sum(bool(message.results) for message in heard) > 2 and predictions[-1]["label"]
    )
    answers = {json.dumps(p["top"]) for p in predictions if p["label"]}
    last = next(message for message in reversed(heard) if message.results)
    assert json.dumps([[result.class_id, result.score] for result in last.results]) in answers
    assert any(not message.results for message in heard)


@pytest.mark.parametrize("arm", [[], ARM_JOINTS])
def test_rviz_finds_its_frames_and_joints_in_the_robot_description(arm):
    model = robot_model(arm)
    robot = ElementTree.parse(model.urdf)
    rviz = yaml.safe_load((share_folder() / "config" / "activerec.rviz").read_text())
    fixed = rviz["Visualization Manager"]["Global Options"]["Fixed Frame"]
    assert {fixed, "table"} <= {link.get("name") for link in robot.findall("link")}
    moving = [joint.get("name") for joint in robot.findall("joint") if joint.get("type") != "fixed"]
    assert moving == model.joints


def test_a_node_that_hangs_while_it_leaves_the_network_still_ends():
    script = """
import threading
from activerec_ros.nodes.runtime import running
running._LEAVING_SECONDS = 1
with running.ros_session(["--ros-args", "-r", "__ns:=/hanging"]) as runner:
    runner.nodes.append(node := running.LoopNode("policy"))
    node.shut_down = lambda: print("shut down", flush=True)
    node.destroy_node = threading.Event().wait
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.stdout, result.returncode) == (b"shut down\n", -signal.SIGALRM)
