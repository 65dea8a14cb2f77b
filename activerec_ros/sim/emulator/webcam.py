"""A webcam that watches the emulated table, and streams to OpenCV as a network camera does."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from activerec_ros.core.pixels import encode_file

_FRAME_SECONDS = 1 / 25
_NOISE_LEVELS = 3


class Webcam:
    """Attributes:
    lag: frames that wait in its buffers.
    frozen: it sends its last frame again and again.
    silent: it sends nothing.
    """

    def __init__(self, scene: Callable[[], np.ndarray], port: int = 0) -> None:
        self.lag, self.frozen, self.silent = 2, False, False
        self._scene, self._jpeg = scene, b""
        self._new_frame, self._closing = threading.Condition(), threading.Event()
        stream = self._stream

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(OSError):  # the viewer has left
                    stream(self)

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}/video.mjpg"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        self._sensor = threading.Thread(target=self._expose, daemon=True)
        self._sensor.start()

    def close(self) -> None:
        self._closing.set()
        self._sensor.join()
        self._server.shutdown()
        self._server.server_close()

    def _expose(self) -> None:
        rng, buffers, due = np.random.default_rng(), deque[bytes](), time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            due = time.monotonic() + _FRAME_SECONDS
            frame = self._scene()
            noise = rng.integers(2 * _NOISE_LEVELS, size=(*frame.shape[:2], 1), dtype=np.uint8)
            buffers.append(encode_file(np.maximum(frame, noise) - noise, ".jpg"))
            while len(buffers) > self.lag:
                jpeg = buffers.popleft()
                with self._new_frame:
                    self._jpeg = self._jpeg if self.frozen else jpeg
                    self._new_frame.notify_all()

    def _stream(self, request: BaseHTTPRequestHandler) -> None:
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        while not self._closing.is_set():
            with self._new_frame:
                fresh, jpeg = self._new_frame.wait(0.2), self._jpeg
            if fresh and not self.silent:
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                request.wfile.write(head.encode() + jpeg + b"\r\n")
