"""The keyboard of `activerec rig`."""

import json
import os
import sys
import threading
import time
from collections import deque
from typing import Any

from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.calls import SERVICE, Call, read_response, request_for
from activerec_ros.nodes.runtime.topics import RELIABLE, latched
from activerec_ros.station.messages import Refused, Teaching

KEYS = """Type one of these, then Enter:
  t NAME  teaches a part       w NAME  that was wrong, it is NAME
  r NAME  retires a part       u       undoes the latest change
Enter recognises the part, s and Enter stops, h and Enter homes, Ctrl-C ends."""
_CHANGES = {"t": "teach", "r": "retire"}
_BOUNCE_SECONDS = 0.3
_PIPE_BYTES = 2**16


class Console(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("console", ros_arguments)
        names = "recognize", "done", "home", "stop"
        self._calls = {name: self.create_client(Trigger, name) for name in names}
        self._calls[SERVICE] = self.create_client(Call, SERVICE)
        self._asked, self._ready, self._typed = False, False, deque[str]()
        self._unanswered: list[Future] = []
        self._teaching, self._shown_at, self._episode = Teaching(), 0.0, ""
        self.create_subscription(String, "prediction", self._on_prediction, RELIABLE)
        self.create_subscription(String, "instruction", self._on_instruction, latched())
        self.listen("station/teaching", Teaching, self._on_teaching, latched())
        self._key_ready = self.create_guard_condition(self._act)
        threading.Thread(target=self._read_keys, daemon=True).start()
        self.every(0.1, self._act)

    def _read_keys(self) -> None:
        """All lines that wait are taken at once, so that a stop among them comes first."""
        rest = b""
        # Unbuffered, since a daemon thread that holds the buffer's lock aborts Python's exit.
        while typed := os.read(sys.stdin.fileno(), _PIPE_BYTES) or (rest and b"\n"):
            *lines, rest = (rest + typed).split(b"\n")
            texts = [line.decode(errors="replace").strip() for line in lines]
            self._typed.extend([text[:1].lower() + text[1:] for text in texts])
            self._key_ready.trigger()

    def _act(self) -> None:
        self._unanswered = [request for request in self._unanswered if not request.done()]
        if "s" in self._typed.copy() and self._calls["stop"].service_is_ready():
            while self._typed.popleft() != "s":
                pass
            self._trigger("stop")
            for request in self._unanswered:  # it may reach its node after the stop
                request.add_done_callback(lambda _: self._trigger("stop"))
            self._unanswered.clear()
        if not self._ready:
            self._ready = all(call.service_is_ready() for call in self._calls.values())
            if self._ready:
                print(KEYS, flush=True)
        elif self._typed and "s" not in self._typed.copy():
            key, _, name = self._typed.popleft().partition(" ")
            if request := self._obey(key, name.strip()):
                self._unanswered.append(request)

    def _obey(self, key: str, name: str) -> Future | None:
        question = self._teaching.question
        if key == "h" and not name:
            return self._trigger("home")
        if self._asked and not key:
            return self._trigger("done")
        if question and not name and key in ("", "y", "yes", "n", "no"):
            if sys.stdin.isatty() and time.monotonic() < self._shown_at + _BOUNCE_SECONDS:
                return None  # typed before anybody could have read the question
            yes = key.startswith("y") or not (key or question.warns)
            return self._call("answer", question=question.id, yes=yes)
        if not key:
            return self._trigger("recognize")
        if key in _CHANGES and name:
            return self._call(_CHANGES[key], label=name)
        if key == "w" and name:
            return self._call("correct", episode=self._episode, label=name)
        if key == "u" and not name:
            return self._call("undo")
        print(KEYS, flush=True)
        return None

    def _trigger(self, service: str) -> Future:
        request = self._calls[service].call_async(Trigger.Request())
        request.add_done_callback(_show_failure)
        return request

    def _call(self, name: str, **arguments: Any) -> Future:
        request = self._calls[SERVICE].call_async(request_for(name, **arguments))
        request.add_done_callback(_show_refusal)
        return request

    def _on_instruction(self, instruction: String) -> None:
        self._asked = bool(instruction.data)
        if self._asked:
            print(f"{instruction.data}, then press Enter.", flush=True)

    def _on_teaching(self, teaching: Teaching) -> None:
        self._teaching, self._shown_at = teaching, time.monotonic()
        if question := teaching.question:
            keys = (
                f"{question.yes}? [y/N]" if question.warns else "Then press Enter, or n to cancel."
            )
            print(f"{question.text} {keys}", flush=True)
        else:
            print(teaching.outcome or f"{teaching.activity} ...", flush=True)

    def _on_prediction(self, message: String) -> None:
        prediction = json.loads(message.data)
        if prediction["status"] != "looking":
            answer = prediction["label"] or prediction["status"].upper()
            if prediction["reason"]:
                answer += f": {prediction['reason']}"
            views, self._episode = prediction["views"], prediction["episode"]
            print(f"{answer}  ({views} view{'s' * (views != 1)}, {self._episode})", flush=True)


def _show_failure(request: Future) -> None:
    if not request.result().success:
        print(request.result().message, flush=True)


def _show_refusal(request: Future) -> None:
    try:
        read_response(request.result())
    except Refused as refusal:
        print(refusal, flush=True)
