"""The station's HTTP interface. The operator's page uses nothing else."""

import asyncio
import base64
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import fastapi
import numpy as np
from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from activerec_ros.core.documents import Document
from activerec_ros.core.pixels import encode_file
from activerec_ros.station.messages import Label, Refused, Request, Result, State, no_result
from activerec_ros.station.web import new_app, status_of

_JPEG: Any = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
_STOPS_AT_ONCE = 64


class Rig(Protocol):
    """Each method blocks, and may raise `Refused`."""

    def identify(self, request: Request) -> Result: ...

    def call(self, name: str, **arguments: Any) -> Any: ...

    def answer(self, question: str, yes: bool) -> None: ...

    def stop(self) -> str: ...

    def press(self, service: str) -> str: ...


class Part(Document):
    label: Label


class Correction(Part):
    episode: str


class Answer(Document):
    question: str
    yes: bool


class Reply(Document):
    detail: str


class Refusal(Reply):
    reason: str


_REFUSALS: Any = {
    status: {"model": Refusal, "description": meaning}
    for status, meaning in {
        401: "The token is missing or wrong.",
        403: "The request came from another site.",
        409: "The rig is busy, or cannot do that now.",
        413: "The request is too large.",
        422: "The request is invalid, or names a part that is not taught.",
        429: "Too many requests. A stop is never refused for that.",
        503: "The rig does not answer.",
    }.items()
}


def station_app(rig: Rig, frame: Callable[[], np.ndarray | None]) -> FastAPI:
    app = new_app(Path(__file__).parent, title="activerec station", version="1")
    bearer = Depends(HTTPBearer(auto_error=False))  # for the description; the guard checks it
    api = APIRouter(prefix="/api", dependencies=[bearer], responses=_REFUSALS)
    stoppers = ThreadPoolExecutor(_STOPS_AT_ONCE)  # other requests may have taken every thread

    @api.post("/identify", response_model=Result)
    def identify(http: fastapi.Request, request: Request = Request()) -> Any:  # noqa: B008
        """Runs one episode, and replies when it has ended."""
        try:
            if set(http.query_params) - {"token"}:
                raise Refused("invalid", "give expect, serial and quick as JSON in the body")
            return rig.identify(request)
        except Refused as refused:
            content = {**no_result(refused, request.serial), "detail": str(refused)}
            return JSONResponse(content, status_of(refused.reason))

    @api.post("/stop")
    async def stop() -> Reply:
        """Halts the rig, and replies once it stands. It is no emergency stop."""
        return Reply(detail=await asyncio.wrap_future(stoppers.submit(rig.stop)))

    @api.post("/home")
    def home() -> Reply:
        """Finds a lost position, and moves to the home view."""
        return Reply(detail=rig.press("home"))

    @api.post("/done")
    def done() -> Reply:
        """Says that a person has followed the state's `instruction`."""
        return Reply(detail=rig.press("done"))

    @api.get("/state", response_model=State)
    def state() -> Any:
        return rig.call("state")

    @api.get("/camera", **_JPEG)
    def camera() -> Response:
        """The crop of the latest frame."""
        if (picture := frame()) is None:
            raise Refused("no_rig", "no frames come from the camera")
        return Response(encode_file(picture, ".jpg"), media_type="image/jpeg")

    @api.get("/episodes/{episode}/picture", **_JPEG)
    def picture(episode: str) -> Response:
        """Where a refused part differs from its nearest taught one, or else the last view."""
        jpeg = base64.b64decode(rig.call("picture", episode=episode))
        return Response(jpeg, media_type="image/jpeg")

    @api.post("/teach", status_code=202)
    def teach(part: Part) -> None:
        """Begins to teach a part. The state's `teaching` has the questions, and the outcome."""
        rig.call("teach", label=part.label)

    @api.post("/correct", status_code=202)
    def correct(correction: Correction) -> None:
        """Says what a recent episode really showed, and begins to learn from it."""
        rig.call("correct", **dict(correction))

    @api.post("/retire", status_code=202)
    def retire(part: Part) -> None:
        rig.call("retire", label=part.label)

    @api.post("/undo", status_code=202)
    def undo() -> None:
        """Goes back to the bundle before the latest change."""
        rig.call("undo")

    @api.post("/answer", status_code=202)
    def answer(answer: Answer) -> None:
        """Answers the open question. Unless that `warns`, yes moves the rig."""
        rig.answer(answer.question, answer.yes)

    app.include_router(api)
    return app
