"""Keeps each episode's result: the latest in memory, and all of them in the episode log."""

import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import numpy as np

from activerec_ros.core.agent import Agent, Prediction
from activerec_ros.core.pixels import encode_file
from activerec_ros.data.episode_log import EpisodeLog
from activerec_ros.data.results import Record, append_record, latest_records
from activerec_ros.station.messages import Request

_KEPT = 200
"""So many episodes may pass before a slow caller has fetched its result."""
_PICTURED, _SHOWN = 20, "shown.jpg"


class Records:
    """Args:
    warn: a full disk must not keep an answer from its caller.
    """

    def __init__(self, log: EpisodeLog | None, warn: Callable[[str], None]) -> None:
        self._log, self._warn = log, warn
        self._last: np.ndarray | None = None
        earlier = latest_records(log.folder, _PICTURED) if log else []
        self._records = {record.episode: record for record in earlier}
        self.pictures: dict[str, bytes] = {}
        """By episode, a JPEG of where a refused part differs, or else of the last view."""
        for episode in self._records:
            if (folder := self.folder_of(episode)) and (folder / _SHOWN).is_file():
                self.pictures[episode] = (folder / _SHOWN).read_bytes()

    def get(self, episode: str) -> Record | None:
        return self._records.get(episode)

    def recent(self) -> list[Record]:
        return list(self._records.values())[: -_PICTURED - 1 : -1]

    def folder_of(self, episode: str) -> Path | None:
        return self._log.folder_of(episode) if self._log else None

    def begin(self, episode: str, request: Request, agent: Agent) -> None:
        self._agent, self._started, self._last = agent, time.monotonic(), None
        self._record = Record(
            time=datetime.now().astimezone(),
            episode=episode,
            bundle=agent.bundle.id,
            serial=request.serial,
            expect=request.expect,
            status="looking",
        )

    def add(
        self, prediction: Prediction, seen: tuple[int, np.ndarray] | None, cause: str
    ) -> Record | None:
        """Takes each prediction of the episode under way. The last one gives its record."""
        self._last = seen[1] if seen else self._last
        record, ended = self._record, prediction.status != "looking"
        if ended:
            record = self._records[record.episode] = self._completed(prediction, cause)
            self._keep_picture(record)
        try:
            if self._log and ended:
                append_record(self._log.folder, record)
            if self._log and (seen or ended):
                files = {_SHOWN: shown} if (shown := self.pictures.get(record.episode)) else {}
                call = record.model_dump(include={"bundle", "serial", "expect", "verdict"})
                self._log.record(record.episode, prediction, seen, cause, call, files)
        except OSError as error:
            self._warn(f"the episode is not logged: {error}")
        _trim(self._records, _KEPT)
        return record if ended else None

    def correct(self, record: Record, label: str) -> None:
        record = self._records[record.episode] = record.model_copy(update={"correction": label})
        if self._log:
            append_record(self._log.folder, record)

    def _completed(self, prediction: Prediction, cause: str) -> Record:
        expect = self._record.expect
        ending = {
            "status": prediction.status,
            "label": prediction.label,
            "verdict": expect and ("pass" if prediction.label == expect else "fail"),
            "reason": prediction.reason,
            "guess": prediction.top[0][0] if prediction.top else None,
            "confidence": prediction.confidence,
            "views": prediction.views,
            "seconds": round(time.monotonic() - self._started, 3),
            "cause": cause,
        }
        return self._record.model_copy(update=ending)

    def _keep_picture(self, record: Record) -> None:
        difference = self._agent.difference() if record.reason == "differs" else None
        picture = difference.marked() if difference else self._last
        if picture is not None:
            self.pictures[record.episode] = encode_file(picture, ".jpg")
            _trim(self.pictures, _PICTURED)


def _trim(kept: dict[str, Record] | dict[str, bytes], count: int) -> None:
    for key in list(kept)[:-count]:
        del kept[key]
