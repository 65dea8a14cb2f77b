"""Serves the live page to this machine, and to no other web site."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import encode_file
from activerec_ros.monitor.snapshot import Snapshot

_FILES = {
    "": ("page.html", "text/html; charset=utf-8"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Action = Callable[[str], None]
"""Takes the control's value. Raises `InputError` if it is refused."""


class PageServer(ThreadingHTTPServer):
    """Args:
    pictures: each is drawn only when a browser asks for it.
    actions: all that the page can do.
    """

    def __init__(
        self,
        port: int,
        snapshot: Callable[[], Snapshot],
        pictures: Mapping[str, Callable[[], np.ndarray]],
        actions: Mapping[str, Action],
    ) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(f"port {port} cannot be used ({error}): choose another") from None
        self.snapshot, self.pictures, self.actions = snapshot, pictures, actions
        self.address = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def state(self) -> dict[str, Any]:
        now = self.snapshot()
        return {
            "prediction": now.prediction and asdict(now.prediction),
            "headline": now.headline,
            "score": now.score,
            "controls": now.controls,
            "actions": list(self.actions),
            "pictures": list(self.pictures),
        }


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a closed tab
            super().handle()

    def do_GET(self) -> None:
        name = urlsplit(self.path).path.removeprefix("/")
        if not self._for_this_machine():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif name in _FILES:
            file, kind = _FILES[name]
            self._reply((Path(__file__).parent / file).read_bytes(), kind)
        elif name == "state":
            self._reply(json.dumps(self.server.state()).encode(), "application/json")
        elif name in self.server.pictures:
            self._reply(encode_file(self.server.pictures[name](), ".jpg"), "image/jpeg")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        action = self.server.actions.get(url.path.removeprefix("/"))
        if (
            not self._for_this_machine()
            or self.headers["Origin"] != f"http://{self.headers['Host']}"
        ):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif action is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            try:
                action(parse_qs(url.query).get("value", [""])[0])
            except InputError as error:
                self._reply(str(error).encode(), "text/plain; charset=utf-8", HTTPStatus.CONFLICT)
            else:
                self._reply(b"", "text/plain")

    def log_message(self, format: str, *args: Any) -> None:
        """Ten requests a second would bury the terminal."""

    def _for_this_machine(self) -> bool:
        """A site can point a name of its own at 127.0.0.1, but cannot change this header."""
        return self.headers.get("Host", "").split(":")[0] in ("127.0.0.1", "localhost")

    def _reply(self, content: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in (
            _HEADERS | {"Content-Type": kind, "Content-Length": len(content)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
