"""The installed layouts, and as much of the launch file as runs without the `ros2` tools."""

import ast
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
from commands import activerec, activerec_json

from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.settings import ALL_NODES, SETTINGS

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = activerec(*command, command=[sys.executable, "-m"], **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module", params=["wheel", "colcon"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "src" / "activerec_ros"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "__pycache__")
    )
    prefix = folder / "install"
    if request.param == "colcon":
        run("colcon", "build", "--merge-install", cwd=folder)
    else:
        run("build", "--no-isolation", "--outdir", folder, source)  # by way of the source archive
        run(
            "pip",
            "install",
            "--no-deps",
            "--ignore-installed",
            "--prefix",
            prefix,
            *folder.glob("*.whl"),
        )
    shutil.rmtree(source)
    return prefix


@pytest.fixture
def installed(prefix, monkeypatch):
    packages = sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})
    monkeypatch.setenv("PYTHONPATH", packages, prepend=os.pathsep)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(prefix), prepend=os.pathsep)
    monkeypatch.chdir(prefix)
    return prefix


def test_ros_finds_the_package_and_the_demo_runs_outside_the_checkout(installed):
    from ament_index_python import get_package_share_path

    share = get_package_share_path("activerec_ros")
    assert (share / "launch" / "sim.launch.py").is_file()
    assert {"page.html", "page.js"} <= {path.name for path in installed.rglob("monitor/*")}
    assert ElementTree.parse(share / "package.xml").findtext("export/build_type") == "ament_python"
    where = "from activerec_ros.core.resources import share_folder; print(share_folder())"
    assert activerec("-c", where, command=[sys.executable]).stdout.strip() == str(share)
    assert (
        activerec_json("sim", "--episodes", 3, command=[installed / "bin" / "activerec"])[
            "finished"
        ]
        == 3
    )


def test_the_executables_run_with_the_launch_files_arguments(installed, probe):
    predictions = probe.record("prediction")
    probe.start(command=lambda name: [installed / "lib" / "activerec_ros" / name])
    probe.until(lambda: any(prediction["status"] == "confident" for prediction in predictions))


def test_the_launch_file_runs_where_ros2_is_installed(installed, probe):
    if not shutil.which("ros2"):
        pytest.skip("the ros2 tools are not installed")
    predictions = probe.record("prediction")
    command = ["ros2", "launch", "activerec_ros", "sim.launch.py", f"namespace:={probe.namespace}"]
    process = probe.run("launch", [*command, "episodes:=4", "speed:=5"])
    probe.until(lambda: process.poll() is not None)
    assert process.returncode == 0
    assert any(prediction["status"] == "confident" for prediction in predictions)


def test_a_rigs_launch_file_runs_where_ros2_is_installed(installed, probe, workshop, captured):
    if not shutil.which("ros2"):
        pytest.skip("the ros2 tools are not installed")
    predictions, beats = probe.record("prediction"), probe.record("loop/heartbeat")
    settings = {"namespace": probe.namespace, "rig": workshop.rig(), "bundle": captured / "bundle"}
    arguments = [f"{name}:={value}" for name, value in settings.items()]
    process = probe.run(
        "launch",
        ["ros2", "launch", "activerec_ros", "rig.launch.py", *arguments],
        start_new_session=True,
    )
    workshop.place("mug_heart")
    probe.until(lambda: len({beat["node"] for beat in beats}) == 4)
    probe.call("recognize")
    probe.until(lambda: any(prediction["label"] == "mug_heart" for prediction in predictions))
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=20)[1]


def test_the_launch_file_needs_nothing_that_the_systems_python_lacks():
    for path in [
        *(ROOT / "launch").glob("*.py"),
        ROOT / "activerec_ros/nodes/bringup/launching.py",
    ]:
        imports = [
            node
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom)
        ]
        ours = {
            node.module
            for node in imports
            if not node.module.startswith(("launch", "typing", "functools"))
        }
        assert {name.split(".")[-1] for name in ours} <= {
            "graph",
            "launching",
            "resources",
            "settings",
        }
    subprocess.run(
        [sys.executable, "-S", "-c", "import activerec_ros.nodes.bringup.graph"],
        cwd=ROOT,
        check=True,
    )
    assert not (ROOT / "launch" / "__init__.py").exists()
    assert sorted(ALL_NODES) == sorted(
        path.name for path in (ROOT / "resource" / "nodes").iterdir()
    )


def test_launch_arguments_parse_and_only_lan_leaves_this_machine():
    assert all(setting.parse(str(setting.default)) == setting.default for setting in SETTINGS)
    assert Graph({}).environment()["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert Graph({"network": "lan"}).environment()["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "SUBNET"
