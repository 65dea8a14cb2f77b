"""The keyboard of `activerec rig`."""

import json
import queue
import sys
import threading
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.nodes.base import RELIABLE, LoopNode, latched

KEYS = "Enter recognises the part, s and Enter stops, h and Enter homes, Ctrl-C ends."
_SERVICES = {"s": "stop", "h": "home"}


class Console(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("console", ros_arguments)
        names = ("recognize", "done", *_SERVICES.values())
        self._calls = {name: self.create_client(Trigger, name) for name in names}
        self._asked, self._ready, self._typed = False, False, queue.Queue[str]()
        self.create_subscription(String, "prediction", self._on_prediction, RELIABLE)
        self.create_subscription(String, "instruction", self._on_instruction, latched())
        threading.Thread(target=self._read_keys, daemon=True).start()
        self.every(0.1, self._act)

    def _read_keys(self) -> None:
        # Unbuffered, since a daemon thread that holds the buffer's lock aborts Python's exit.
        for line in open(sys.stdin.fileno(), "rb", buffering=0, closefd=False):  # noqa: SIM115
            self._typed.put(line.decode(errors="replace").strip().lower())

    def _act(self) -> None:
        if not self._ready:
            self._ready = all(call.service_is_ready() for call in self._calls.values())
            if self._ready:
                print(KEYS, flush=True)
        elif not self._typed.empty():
            key = self._typed.get()
            if service := _SERVICES.get(key) if key else "done" if self._asked else "recognize":
                self._calls[service].call_async(Trigger.Request()).add_done_callback(_show_refusal)
            else:
                print(KEYS, flush=True)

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


def _show_refusal(future: Any) -> None:
    if not future.result().success:
        print(future.result().message, flush=True)
