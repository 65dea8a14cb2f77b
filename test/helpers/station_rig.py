"""`activerec rig --operator` on the emulated turntable, and its HTTP interface."""

import http.client
import json
import re
import time
import uuid
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import numpy as np
from deployment import Workshop, conversation
from rigs import turntable, until

from activerec_ros.core.preprocess import preprocess
from activerec_ros.data.capture import captured, open_for_capture
from activerec_ros.data.circuit import Photographs
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.meshes import load_mesh

CONNECTOR, MUG, UNTAUGHT = "connector_2_pin", "mug_heart", "bolt_hex"
SIZE = 128
_NOISE = np.random.default_rng(0)  # no two placements in a test run have the same pixels


class Jig(Workshop):
    """Its parts differ plainly in shape."""

    def __init__(self, folder):
        super().__init__(folder)
        write_demo_parts(folder / "demo")
        names = CONNECTOR, MUG, UNTAUGHT
        self.meshes = {name: load_mesh(folder / "demo" / name / f"{name}.ply") for name in names}


class Station(ExitStack):
    def __init__(self, workshop, *options, **rig):
        super().__init__()
        self.workshop, self.namespace = workshop, f"station_{uuid.uuid4().hex[:8]}"
        patient = {"device": workshop.webcam.address, "timeout": 30}  # for a loaded machine
        file = workshop.rig(camera=patient, **rig)
        options = "--rig", file, "--namespace", self.namespace, "--timeout", 60, *options
        with ExitStack() as stack:
            self.process, self.expect = stack.enter_context(
                conversation("rig", "--operator", *options)
            )
            self.address = self.expect(r"Operator's page: (\S+)\n", 180)[1]
            self.token = re.search("token=(.*)", self.address)[1]
            self.until(lambda state: not state["problems"])
            self.push(stack.pop_all())

    def request(self, method, path, body=None, **headers):
        """The status, and the content."""
        connection = http.client.HTTPConnection(urlsplit(self.address).netloc, timeout=60)
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        text = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path if path[0] == "/" else f"/api/{path}", text, headers)
        reply = connection.getresponse()
        content, is_json = reply.read(), "json" in reply.headers["Content-Type"]
        return reply.status, json.loads(content) if is_json else content

    def post(self, path, **body):
        status, content = until(lambda: (r := self.request("POST", path, body))[0] != 429 and r)
        assert status < 300, content
        return content

    def state(self):
        return until(lambda: (reply := self.request("GET", "state"))[0] == 200 and reply, 60)[1]

    def until(self, condition):
        until(lambda: bool(condition(self.state())) or time.sleep(0.1), 60)

    def identify(self, name, **request):
        self.workshop.place(name)
        return self.post("identify", **request)


def picture_from(workshop, azimuth):
    """Without the wait for a motor."""
    workshop.steppers.actual = np.array([azimuth, 0.0, 0.0])
    frame = workshop.frame()
    workshop.steppers.actual = np.zeros(3)
    noise = _NOISE.integers(6, size=(*frame.shape[:2], 1), dtype=np.uint8)
    return preprocess(np.maximum(frame, noise) - noise, SIZE)


def add_placements(workshop, store, names, split="train"):
    """Puts each down once, as `capture` would store it."""
    with closing(open_for_capture(store, turntable(), SIZE)) as writer:
        for name in names:
            workshop.place(name)
            block = np.array([picture_from(workshop, a) for a in range(0, 360, 45)])
            writer.add(*captured(name, 1, 1, split, Photographs(block, {})))
        writer.commit(complete=True)
    return ViewStore(store)
