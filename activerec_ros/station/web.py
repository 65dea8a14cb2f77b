"""What both pages share: a server in a thread, and the guard that every request passes first."""

import ipaddress
import secrets
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from activerec_ros.core.errors import InputError
from activerec_ros.station.messages import Refused

LOOPBACK = "127.0.0.1"
_MOST_BYTES = 4096
_POSTS_PER_SECOND, _GETS_PER_SECOND, _BURST_SECONDS = 5, 100, 4
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_STATUSES = {"invalid": 422, "not_taught": 422, "no_rig": 503}


def new_app(page: Path, **options: Any) -> FastAPI:
    """Serves `page.html`, `page.css` and `page.js` of that folder."""
    silent: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(docs_url=None, redoc_url=None, telemetry=silent, **options)
    for route, name in {"/": "page.html", "/page.css": "page.css", "/page.js": "page.js"}.items():
        app.add_route(route, _serving(page / name))

    @app.exception_handler(InputError)
    async def refused(_: Request, error: InputError) -> Response:
        reason = error.reason if isinstance(error, Refused) else "invalid"
        return refusal(status_of(reason), reason, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(422, "invalid", f"{first['loc'][-1]!r}: {first['msg']}")

    return app


def status_of(reason: str) -> int:
    return _STATUSES.get(reason, 409)


def refusal(status: int, reason: str, detail: str) -> Response:
    advice = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
    return JSONResponse({"reason": reason, "detail": detail}, status, advice.get(status))


def _serving(file: Path) -> Callable[[Request], Awaitable[Response]]:
    content = file.read_bytes()

    async def serve(_: Request) -> Response:
        return Response(content, media_type=_TYPES[file.suffix])

    return serve


class _Allowance:
    """A token bucket."""

    def __init__(self, per_second: float) -> None:
        self._rate, self._checked = per_second, time.monotonic()
        self.left = _BURST_SECONDS * per_second

    def take(self) -> bool:
        seconds, self._checked = time.monotonic() - self._checked, time.monotonic()
        self.left = min(self.left + self._rate * seconds, _BURST_SECONDS * self._rate)
        granted = self.left >= 1
        self.left -= granted
        return granted


class Guard:
    """Args:
    token: without one, only the server's own page may post.
    """

    def __init__(self, app: ASGIApp, host: str, token: str | None) -> None:
        self._app, self._token = app, token
        # A site can point a name of its own at this machine, but cannot change the Host header.
        local = ipaddress.ip_address(host).is_loopback
        self._hosts = {host, LOOPBACK, "localhost"} if local else None
        self._posts = defaultdict[str, _Allowance](partial(_Allowance, _POSTS_PER_SECOND))
        self._gets = defaultdict[str, _Allowance](partial(_Allowance, _GETS_PER_SECOND))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path = Request(scope), scope["path"]
        allowances = self._posts if request.method == "POST" else self._gets
        caller = request.client.host if request.client else ""

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                if path.endswith("/identify") and message["status"] == 200:
                    allowances[caller].left += 1  # the rig itself sets the pace of answers
            await send(message)

        if not self._from_own_site(request):
            answer: ASGIApp = refusal(403, "other_site", "requests from other sites are refused")
        elif not (self._has_token(request) or path in ("/page.css", "/page.js")):
            answer = refusal(401, "no_token", "use the address and token that the rig printed")
        elif not (path.endswith("/stop") or allowances[caller].take()):
            answer = refusal(429, "too_frequent", "too many requests: wait a second")
        elif (body := await _read_body(receive)) is None:
            answer = refusal(413, "too_large", f"a request may hold {_MOST_BYTES} bytes")
        else:
            MutableHeaders(scope=scope)["Content-Type"] = (
                "application/json"  # curl -d says otherwise
            )
            answer, receive = self._app, partial(_replay, [body], receive)
        await answer(scope, receive, reply)

    def _from_own_site(self, request: Request) -> bool:
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        try:
            if self._hosts and urlsplit(f"//{host}").hostname not in self._hosts:
                return False
        except ValueError:
            return False
        if origin is None:
            return bool(self._token) or request.method != "POST"
        return origin in (f"http://{host}", f"https://{host}")

    def _has_token(self, request: Request) -> bool:
        header = request.headers.get("Authorization", "").partition(" ")[2]
        offered = header or request.query_params.get("token", "")
        return not self._token or secrets.compare_digest(offered.encode(), self._token.encode())


async def _read_body(receive: Receive) -> bytes | None:
    """None if it is too large, or its sender has left."""
    body = b""
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > _MOST_BYTES:
            break
        if not message.get("more_body"):
            return body
    return None


async def _replay(bodies: list[bytes], receive: Receive) -> Message:
    return {"type": "http.request", "body": bodies.pop()} if bodies else await receive()


class WebServer:
    """Attributes:
    address: of its page, with the token.
    """

    def __init__(self, app: FastAPI, host: str, port: int, token: str | None = None) -> None:
        try:
            family, _, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            listener = socket.create_server(place, family=family)
        except OSError as error:
            raise InputError(
                f"{host} port {port} cannot be used ({error}): choose another"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = listener.getsockname()[:2]
        name = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else bound
        name = f"[{name}]" if ":" in name else name
        self.address = f"http://{name}:{port}/" + (f"?token={token}" if token else "")
        config = uvicorn.Config(
            Guard(app, bound, token),
            lifespan="off",
            ws="none",
            log_level="error",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(2)
