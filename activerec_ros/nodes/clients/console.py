"""The keyboard of `activerec rig`."""

import json
import sys
import threading
from collections import deque

from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.topics import RELIABLE, latched

KEYS = "Enter recognises the part, s and Enter stops, h and Enter homes, Ctrl-C ends."


class Console(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("console", ros_arguments)
        names = "recognize", "done", "home", "stop"
        self._calls = {name: self.create_client(Trigger, name) for name in names}
        self._asked, self._ready, self._typed = False, False, deque[str]()
        self._unanswered: list[Future] = []
        self.create_subscription(String, "prediction", self._on_prediction, RELIABLE)
        self.create_subscription(String, "instruction", self._on_instruction, latched())
        self._key_ready = self.create_guard_condition(self._act)
        threading.Thread(target=self._read_keys, daemon=True).start()
        self.every(0.1, self._act)

    def _read_keys(self) -> None:
        # Unbuffered, since a daemon thread that holds the buffer's lock aborts Python's exit.
        for line in open(sys.stdin.fileno(), "rb", buffering=0, closefd=False):  # noqa: SIM115
            self._typed.append(line.decode(errors="replace").strip().lower())
            self._key_ready.trigger()

    def _act(self) -> None:
        self._unanswered = [request for request in self._unanswered if not request.done()]
        if "s" in self._typed.copy() and self._calls["stop"].service_is_ready():
            while self._typed.popleft() != "s":
                pass
            self._call("stop")
            for request in self._unanswered:  # it may reach its node after the stop
                request.add_done_callback(lambda _: self._call("stop"))
            self._unanswered.clear()
        if not self._ready:
            self._ready = all(call.service_is_ready() for call in self._calls.values())
            if self._ready:
                print(KEYS, flush=True)
        elif self._typed and "s" not in self._typed.copy():
            key = self._typed.popleft()
            if key in ("", "h"):
                service = "home" if key else "done" if self._asked else "recognize"
                self._unanswered.append(self._call(service))
            else:
                print(KEYS, flush=True)

    def _call(self, service: str) -> Future:
        request = self._calls[service].call_async(Trigger.Request())
        request.add_done_callback(_show_refusal)
        return request

    def _on_instruction(self, instruction: String) -> None:
        self._asked = bool(instruction.data)
        if self._asked:
            print(f"{instruction.data}, then press Enter.", flush=True)

    def _on_prediction(self, message: String) -> None:
        prediction = json.loads(message.data)
        if prediction["status"] != "looking":
            answer = prediction["label"] or prediction["status"].upper()
            if prediction["reason"]:
                answer += f": {prediction['reason']}"
            views, episode = prediction["views"], prediction["episode"]
            print(f"{answer}  ({views} view{'s' * (views != 1)}, {episode})", flush=True)


def _show_refusal(request: Future) -> None:
    if not request.result().success:
        print(request.result().message, flush=True)
