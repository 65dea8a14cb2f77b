"""The live view, in a real browser and on its topics."""

import http.client
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from browser import open_page
from commands import ACTIVEREC
from playwright.sync_api import expect
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from activerec_ros.core.resources import demo_bundle
from activerec_ros.monitor.drawing import FAILED
from activerec_ros.nodes.adapters.images import to_array
from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.runtime.topics import latched

MARKUP = "<img src=x onerror=document.title='run'>"


def start_monitor(probe, kind="sim", **settings):
    graph = Graph({"namespace": probe.namespace} | settings, kind)
    line = [*ACTIVEREC, "node", "monitor", "--ros-args", *graph.ros_arguments("monitor")]
    process = probe.run("monitor", line, stdout=subprocess.PIPE)
    return process.stdout.readline().split()[-1]


def request(address, method, path, **headers):
    connection = http.client.HTTPConnection(address.split("/")[2], timeout=20)
    connection.request(method, path, headers=headers)
    return connection.getresponse().status


def test_the_page_shows_and_steers_the_simulator(probe, tmp_path):
    manifest = shutil.copytree(demo_bundle(), tmp_path / "bundle") / "manifest.json"
    text = manifest.read_text()
    for family in ("mug", "bolt", "connector"):
        text = text.replace(f'"{family}_', f'"{MARKUP}{family}_')
    manifest.write_text(text)
    options = "--namespace", probe.namespace, "--bundle", tmp_path / "bundle", "--speed", "5"
    process = probe.run("cli", [*ACTIVEREC, "sim", "--monitor", *options], stdout=subprocess.PIPE)
    address = next(line for line in process.stdout if line.startswith("Live view")).split()[-1]
    scenes, outcomes = probe.record("sim/truth", qos=latched()), probe.record("sim/outcome")
    with open_page() as (page, requests, errors):
        page.goto(address)
        page.click("#paused")
        expect(page.locator("#paused")).to_have_text("Resume", timeout=30_000)
        expect(page.locator("#headline")).to_contain_text(MARKUP, timeout=30_000)
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        page.fill("#occlusion", "1")
        expect(page.locator("#occlusion + output")).to_have_text("100%", timeout=30_000)
        held = probe.until(lambda: scenes)[-1]["episode"]
        page.click("#next")
        probe.until(lambda: outcomes and outcomes[-1]["faults"])
        assert outcomes[-1]["faults"] == outcomes[-1]["views"]
        assert scenes[-1]["episode"] != held
        assert page.title() == "activerec"
        assert all(url.startswith((address, "data:")) for url in requests)
        assert not errors


def test_the_drawing_and_the_markers_show_failed_moves(probe):
    images = probe.record("monitor/image", Image)
    markers = probe.record("monitor/markers", MarkerArray)
    joints = probe.record("monitor/joint_states", JointState)
    start_monitor(probe)
    probe.start(motor_failure=1.0, unreported=1.0, speed=2.0)

    def drawn():
        drawing = to_array(images[-1]) if images else np.zeros((400, 900, 3))
        return (drawing[:, 670:] == FAILED).all(axis=2).any() and drawing[
            20:340, 20:340
        ].max() > 250

    probe.until(drawn, 90)

    def first_move_failed(array):  # an unreported failure is marked a moment after its view
        return [colour.r == 1 for colour in array.markers[1].colors[:2]] == [False, True]

    viewpoints, _, _ = probe.until(lambda: [*filter(first_move_failed, markers)])[0].markers
    assert len(viewpoints.points) == 144
    assert probe.until(lambda: joints)[0].name == ["turntable", "tilt"]


def test_on_a_real_rig_it_can_only_stop_and_only_from_its_own_page(probe, tmp_path):
    rig = demo_bundle().parents[1] / "config" / "rigs" / "sphere.yaml"
    (tmp_path / "rig.yaml").write_text(rig.read_text() + "hardware: {motion: {driver: hand}}")
    stops = []
    probe.node.create_service(Trigger, "stop", lambda _, reply: stops.append(1) or reply)
    address = start_monitor(probe, "rig", rig=tmp_path / "rig.yaml", bundle=demo_bundle())
    own = {"Origin": address.rstrip("/")}
    for path in ("/next", "/paused?value=false", "/recognize", "/home", "/motor_failure?value=1"):
        assert request(address, "POST", path, **own) == 404
    for headers in (
        {},
        {"Origin": "http://site.test"},
        {"Origin": "http://site.test", "Host": "site.test"},
    ):
        assert request(address, "POST", "/stop", **headers) == 403
    assert request(address, "GET", "/state", Host="site.test") == 403
    assert request(address, "GET", "/stop") == request(address, "GET", "/../server.py") == 404
    probe.until(lambda: probe.node.count_clients("stop"))
    assert not stops
    with open_page() as (page, _, _):
        page.goto(address)
        page.click("#stop")
        probe.until(lambda: stops)
        assert page.locator("button:visible, input:visible").count() == 1


@pytest.mark.parametrize("port", ["70000", "x"])
def test_a_bad_port_is_refused(port):
    result = subprocess.run([*ACTIVEREC, "sim", "--port", port], capture_output=True, text=True)
    assert "from 0 to 65535" in result.stderr


def test_stop_keeps_its_place_its_episode_and_the_score_and_a_hung_rig_shows(probe):
    predictions = probe.record("prediction", qos=latched())
    address = start_monitor(probe)
    with open_page() as (page, _, _):
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(address)
        probe.start(speed=0.1, paused=True, timeout=60.0)  # only now, or the episode may be missed
        expect(page.locator("#purpose")).to_contain_text("moving to", timeout=60_000)
        place = page.locator("#stop").bounding_box()
        page.click("#stop")
        expect(page.locator("#headline")).to_have_text("stopped", timeout=30_000)
        assert (page.locator("#stop").bounding_box(), page.inner_text("#score")) == (place, "")

        pressed, episode = time.time(), probe.call("recognize").message
        expect(page.locator("#headline")).to_have_text("looking", timeout=30_000)
        assert request(address, "POST", f"/stop?pressed={pressed}", Origin=address[:-1]) == 200
        probe.until(lambda: predictions and predictions[-1]["episode"] == episode)
        assert "busy" in probe.call("recognize").message

        probe.processes["recognizer"].send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#headline")).to_contain_text(
                "no news from the rig", timeout=30_000
            )
        finally:
            probe.processes["recognizer"].send_signal(signal.SIGCONT)
