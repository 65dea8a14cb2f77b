"""Keeps the latest episodes: a folder for each, with its pictures, moves and result."""

import re
import shutil
import time
from collections import deque
from collections.abc import Mapping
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
    bundle: str | None = None
    serial: str | None = None
    expect: str | None = None
    verdict: str | None = None


class EpisodeLog:
    """Makes room by deleting the oldest episodes, and nothing else."""

    def __init__(self, folder: Path, most_bytes: int, rig: Rig) -> None:
        self.folder, self._most_bytes, self._rig = folder, most_bytes, rig
        folder.mkdir(parents=True, exist_ok=True)
        self._kept = deque(
            (path, _bytes_in(path))
            for path in sorted(folder.iterdir())
            if _OUR_FOLDER.fullmatch(path.name) and path.is_dir()
        )
        self._bytes = sum(size for _, size in self._kept)
        self._episode: str | None = None

    def folder_of(self, episode: str) -> Path | None:
        ending = f"-episode-{_file_name(episode)}"
        return next((path for path, _ in reversed(self._kept) if path.name.endswith(ending)), None)

    def record(
        self,
        episode: str,
        result: Prediction,
        seen: tuple[int, np.ndarray] | None,
        cause: str,
        call: Mapping[str, Any] | None = None,
        files: Mapping[str, bytes] | None = None,
    ) -> None:
        """After every view, so that a crash keeps what led up to it.

        Args:
            call: further fields of the manifest.
            files: to keep beside the pictures.
        """
        if episode != self._episode:
            name = time.strftime("%Y%m%d-%H%M%S-episode-") + _file_name(episode)
            (self.folder / name).mkdir(parents=True, exist_ok=True)
            self._kept.append((self.folder / name, 0))
            self._episode, self._looks = episode, tuple[Look, ...]()
        folder, counted = self._kept[-1]
        if seen:
            view, picture = seen
            azimuth, elevation = self._rig.views.angles[view]
            self._looks += (Look(view=view, azimuth=azimuth, elevation=elevation, top=result.top),)
            (folder / f"{len(self._looks)}.png").write_bytes(encode_file(picture))
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        logged = LoggedEpisode(
            episode=episode,
            result=asdict(result),
            cause=cause,
            looks=self._looks,
            rig=self._rig,
            **call or {},
        )
        (folder / MANIFEST).write_bytes(logged.model_dump_json(indent=1).encode())
        self._kept[-1] = folder, _bytes_in(folder)
        self._bytes += self._kept[-1][1] - counted
        while self._bytes > self._most_bytes and len(self._kept) > 1:
            oldest, size = self._kept.popleft()
            self._bytes -= size
            shutil.rmtree(oldest, ignore_errors=True)


def _file_name(episode: str) -> str:
    return re.sub(r"[^\w-]", "_", episode)[:64]


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())
