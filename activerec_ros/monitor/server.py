"""The live view's page, and what it asks for."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Response

from activerec_ros.monitor.snapshot import Snapshot
from activerec_ros.station.web import new_app

Action = Callable[[str], str]
"""Takes the control's value, and returns what to tell the user. It may raise `InputError`."""
Picture = Callable[[], tuple[bytes, str]]
"""Gives a file's content and its media type."""
_LATE = "That episode had already ended. Press Stop again to end this one."


def monitor_app(
    snapshot: Callable[[], Snapshot], pictures: Mapping[str, Picture], actions: Mapping[str, Action]
) -> FastAPI:
    """Args:
    pictures: each is drawn only when a browser asks for it.
    actions: all that the page can do.
    """
    app = new_app(Path(__file__).parent, openapi_url=None)

    @app.get("/state")
    async def state() -> dict[str, Any]:
        now = snapshot()
        return {
            "time": time.time(),
            "age": now.age,
            "prediction": now.prediction and asdict(now.prediction),
            "headline": now.headline,
            "tone": now.tone,
            "purpose": now.purpose,
            "last": now.last_answer,
            "score": now.score,
            "controls": now.controls,
            "actions": list(actions),
            "pictures": list(pictures),
        }

    @app.get("/{name}")
    def picture(name: str) -> Response:
        if name not in pictures:
            raise HTTPException(404)
        content, kind = pictures[name]()
        return Response(content, media_type=kind)

    @app.post("/{name}")
    def act(name: str, value: str = "", pressed: float | None = None) -> dict[str, str]:
        """`pressed` is when the user asked, on the clock of the state's `time`."""
        if name not in actions:
            raise HTTPException(404)
        if name == "stop" and pressed and pressed < snapshot().began:
            return {"detail": _LATE}
        return {"detail": actions[name](value)}

    return app
