import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from commands import ACTIVEREC, activerec, activerec_json

from activerec_ros.sim.demo_parts import write_demo_parts


def test_one_process_and_five_give_the_same_episodes_under_faults():
    arguments = ("sim", "--episodes", 24, "--motor-failure", 0.3, "--occlusion", 0.2, "--seed", 5)
    together, apart = activerec_json(*arguments), activerec_json(*arguments, "--processes")
    assert together == apart
    assert together["episodes"] == together["finished"] == sum(together["statuses"].values()) == 24
    assert together["faults_injected"] > 10
    assert together["accuracy"] > 0.85


def test_settings_hold_in_a_namespace_and_win_over_a_parameter_file(tmp_path):
    (tmp_path / "params.yaml").write_text(
        "/a/b/sim:\n  ros__parameters: {episodes: 5, occlusion: 1.0}"
    )
    options = "--namespace", "a/b", "--params-file", tmp_path / "params.yaml"
    result = activerec_json("sim", "--episodes", 2, "--views", 1, *options)
    assert (result["episodes"], result["faults_injected"], result["mean_views"]) == (2, 2, 1)


def test_a_guess_without_a_label_is_no_answer():
    result = activerec_json("sim", "--episodes", 12, "--views", 1, "--quick")
    assert result["answered"] == result["statuses"]["confident"] / 12 < result["accuracy"]
    assert (result["wrong"], result["untrained_named"]) == (0, None)


def test_a_label_for_an_untrained_class_is_counted_apart(tmp_path):
    write_demo_parts(tmp_path / "demo")
    (tmp_path / "parts").mkdir()
    (tmp_path / "demo" / "bolt_hex").rename(tmp_path / "parts" / "stranger")
    result = activerec("sim", "--episodes", 2, "--objects", tmp_path / "parts", "--json")
    summary = json.loads(result.stdout)
    assert (summary["answered"], summary["wrong"], summary["untrained_named"]) == (0, 0, 1)
    assert result.stderr.count("WRONG (untrained)") == 2


def test_only_test_meshes_are_shown_and_torch_is_not_loaded(tmp_path):
    folder = tmp_path / "it's: my parts"
    write_demo_parts(folder / "train")
    (folder / "test").mkdir()
    (folder / "train" / "bolt_hex").rename(folder / "test" / "bolt_hex")
    command = [sys.executable, "-X", "importtime", *ACTIVEREC[1:]]
    result = activerec("sim", "--episodes", 3, "--objects", folder, command=command)
    assert [line.split()[1] for line in result.stdout.splitlines()[1:4]] == ["bolt_hex"] * 3
    assert " torch" not in result.stderr


@pytest.mark.parametrize("options", [[], ["--processes"]])
def test_ctrl_c_ends_everything_cleanly(probe, options):
    predictions = probe.record("prediction")
    process = probe.run(
        "cli", [*ACTIVEREC, "sim", "--namespace", probe.namespace, *options], start_new_session=True
    )
    probe.until(lambda: any(prediction["views"] for prediction in predictions))
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(20) == 0
    assert "Traceback" not in process.stderr.read()
    assert len(children) == 5 * len(options)
    assert not any(Path(f"/proc/{child}").exists() for child in children)


def test_a_killed_node_is_started_again(probe):
    outcomes = probe.record("sim/outcome")
    options = "--namespace", probe.namespace, "--processes", "--speed", "20"
    parent = psutil.Process(probe.run("cli", [*ACTIVEREC, "sim", *options]).pid)
    probe.until(lambda: outcomes)
    next(child for child in parent.children() if "policy" in child.cmdline()).kill()
    probe.until(lambda: outcomes[-1]["status"] == "fault")
    probe.until(lambda: outcomes[-1]["status"] == "confident")


def test_a_second_simulator_in_the_same_namespace_leaves(probe):
    starts = probe.record("sim/loop/start")
    probe.start(["sim"])
    probe.until(lambda: starts)
    assert "another simulator" in activerec("sim", "--namespace", probe.namespace).stderr
    assert probe.processes["sim"].poll() is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bundle", "nowhere"], "nowhere does not exist"),
        (["--objects", Path(__file__).parent], "holds no meshes"),
        (["--motor-failure", "30"], "from 0 to 1"),
        (["--namespace", "a b"], "a namespace may hold"),
    ],
)
def test_bad_options_get_a_message(arguments, message):
    result = activerec("sim", *arguments)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_the_papers_agent_finds_the_lamp_although_motors_fail(tmp_path):
    options = "--bundle", "paper", "--episodes", 16, "--motor-failure", 0.2, "--json"
    summary = json.loads(activerec("sim", *options, cwd=tmp_path).stdout)
    assert (summary["finished"], summary["mean_views"], summary["untrained_named"]) == (16, 5, None)
    assert summary["faults_injected"] > 5
    assert summary["accuracy"] > 0.8  # random moves allow about 0.6
