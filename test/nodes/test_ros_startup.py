"""What decides whether, and as what, a node starts."""

import os

import pytest
from commands import ACTIVEREC, activerec
from std_msgs.msg import String

from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import demo_bundle
from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.parameter_file import check_parameter_file


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"ROS_DISTRO": "humble"}, "Humble is too old: Jazzy and Kilted work"),
        ({"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}, "cannot keep rmw_zenoh_cpp on this machine"),
    ],
)
@pytest.mark.parametrize("command", [["sim"], ["rig"], ["node", "policy"]])
def test_a_ros_that_cannot_work_is_refused_in_one_line(variables, message, command):
    result = activerec(*command, env=os.environ | variables)
    assert (result.returncode, message in result.stderr, result.stderr.count("\n")) == (1, True, 1)


def test_a_malformed_parameter_file_is_refused_in_one_line(tmp_path):
    (tmp_path / "params.yaml").write_text("timeout: 3\n")
    result = activerec("sim", "--params-file", tmp_path / "params.yaml")
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert result.stderr.endswith("Cannot have a value before ros__parameters at line 1\n")


@pytest.mark.parametrize(
    ("node", "name", "message"),
    [
        ("/**/sim", "motor_falure", "unknown setting 'motor_falure': is it 'motor_failure'"),
        ("/**", "time_out", "is it 'timeout'"),
        ("/line/recogniser", "timeout", "unknown node 'recogniser': is it 'recognizer'"),
        ("sim", "timeout", "timeout is a setting of recognizer, not of sim"),
        ("sim", "network", "network is a setting of the command line"),
    ],
)
def test_a_setting_that_ros_would_ignore_is_refused(tmp_path, node, name, message):
    others = "/**/usb_cam: {ros__parameters: {timeout: 1}}\ncamera: {ros__parameters: {gain: 1}}\n"
    (tmp_path / "params.yaml").write_text(others)
    check_parameter_file(tmp_path / "params.yaml")
    (tmp_path / "params.yaml").write_text(f"{others}{node}: {{ros__parameters: {{{name}: 1}}}}")
    with pytest.raises(InputError, match=message):
        check_parameter_file(tmp_path / "params.yaml")


def test_a_users_dds_profile_is_kept_or_they_are_told(tmp_path, monkeypatch, caplog):
    (tmp_path / "own.xml").write_text("<profiles/>")
    Graph({})
    assert not caplog.text
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", str(tmp_path / "own.xml"))
    assert "FASTDDS_DEFAULT_PROFILES_FILE" not in Graph({"network": "custom"}).environment()
    assert Graph({}).environment()["FASTDDS_DEFAULT_PROFILES_FILE"].endswith("fastdds.xml")
    assert "own.xml" in caplog.text


def test_a_remapped_node_is_still_a_real_rigs_and_runs_without_a_home(probe, tmp_path):
    rig = demo_bundle().parents[1] / "config" / "rigs" / "sphere.yaml"
    (tmp_path / "rig.yaml").write_text(rig.read_text() + "hardware: {motion: {driver: hand}}")
    (tmp_path / "home").touch()  # root could write to any folder
    unset = "ROS_LOG_DIR", "ROS_HOME", "XDG_STATE_HOME"
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    variables |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    arguments = ["-r", f"__ns:=/{probe.namespace}", "-r", "loop/move:=moves"]
    arguments += ["-p", f"bundle:={demo_bundle()}", "-p", f"rig:={tmp_path / 'rig.yaml'}"]
    beats = probe.record("loop/heartbeat", String)
    node = probe.run(
        "node", [*ACTIVEREC, "node", "recognizer", "--ros-args", *arguments], env=variables
    )
    probe.until(lambda: beats)
    node.terminate()
    warnings = node.communicate()[1]
    assert "never say confident" in warnings
    assert "episodes are not logged" in warnings


def test_a_simulated_node_keeps_off_a_real_rigs_topics():
    result = activerec("node", "controller", "--ros-args", "-p", "simulated:=true")
    assert "must keep off a real rig's topics" in result.stderr


def test_a_launch_argument_wins_over_a_parameter_file_even_at_its_default(monkeypatch):
    pytest.importorskip("launch_ros")
    from launch import LaunchContext

    from activerec_ros.nodes.bringup import launching

    nodes, context = {}, LaunchContext()
    monkeypatch.setattr(
        launching, "Node", lambda executable, **node: nodes.update({executable: node})
    )
    context.launch_configurations["timeout"] = "10.0"
    for entity in launching.describe("sim").entities:
        entity.execute(context)
    given = nodes["recognizer"]["ros_arguments"][-1]
    assert given == """given:='{"timeout": 10.0, "simulated": true}'"""
