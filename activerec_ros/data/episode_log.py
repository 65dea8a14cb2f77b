"""Keeps the latest episodes: a folder for each, with its pictures, moves and result."""

import os
import re
import shutil
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt

from activerec_ros.core.agent import Prediction
from activerec_ros.core.documents import MANIFEST, Document
from activerec_ros.core.pixels import encode_file
from activerec_ros.core.rig import Rig

_OUR_FOLDER = re.compile(r"\d{8}-\d{6}-episode-[\w-]+")


class Look(Document):
    view: NonNegativeInt
    azimuth: float
    elevation: float
    top: tuple[tuple[str, float], ...]


class LoggedEpisode(Document):
    """Look i goes with the picture `i.png`, counted from 1."""

    format: Literal["logged episode"] = "logged episode"
    version: Literal[1] = 1
    episode: str
    result: dict[str, Any]
    cause: str
    looks: tuple[Look, ...]
    rig: Rig


def default_folder(namespace: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "activerec", "episodes", namespace.strip("/"))


class EpisodeLog:
    """Makes room by deleting the oldest episodes, and nothing else."""

    def __init__(self, folder: Path, most_bytes: int, rig: Rig) -> None:
        self._folder, self._most_bytes, self._rig = folder, most_bytes, rig
        folder.mkdir(parents=True, exist_ok=True)
        self._kept = deque(
            (path, _bytes_in(path))
            for path in sorted(folder.iterdir())
            if _OUR_FOLDER.fullmatch(path.name) and path.is_dir()
        )
        self._bytes = sum(size for _, size in self._kept)
        self._episode: str | None = None

    def record(
        self, episode: str, result: Prediction, seen: tuple[int, np.ndarray] | None, cause: str
    ) -> None:
        """After every view, so that a crash keeps what led up to it."""
        if episode != self._episode:
            name = time.strftime("%Y%m%d-%H%M%S-episode-") + re.sub(r"[^\w-]", "_", episode)[:64]
            (self._folder / name).mkdir(parents=True, exist_ok=True)
            self._kept.append((self._folder / name, 0))
            self._episode, self._looks = episode, tuple[Look, ...]()
        folder, counted = self._kept[-1]
        if seen:
            view, picture = seen
            azimuth, elevation = self._rig.views.angles[view]
            self._looks += (Look(view=view, azimuth=azimuth, elevation=elevation, top=result.top),)
            (folder / f"{len(self._looks)}.png").write_bytes(encode_file(picture))
        logged = LoggedEpisode(
            episode=episode, result=asdict(result), cause=cause, looks=self._looks, rig=self._rig
        )
        (folder / MANIFEST).write_bytes(logged.model_dump_json(indent=1).encode())
        self._kept[-1] = folder, _bytes_in(folder)
        self._bytes += self._kept[-1][1] - counted
        while self._bytes > self._most_bytes and len(self._kept) > 1:
            oldest, size = self._kept.popleft()
            self._bytes -= size
            shutil.rmtree(oldest, ignore_errors=True)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())
