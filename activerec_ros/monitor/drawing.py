"""Draws a snapshot: the frame, the best guesses, the belief after each view, and the path."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.monitor.lettering import Drawing, Text
from activerec_ros.monitor.snapshot import Snapshot

WIDTH, HEIGHT = 960, 360
_PAPER, _PANEL, _INK, _FAINT = (20, 24, 31), (43, 50, 62), (235, 238, 243), (140, 150, 165)
FAILED = (255, 92, 87)
_GUESSES = (86, 180, 233), (240, 180, 70), (190, 140, 230)
_TONES = {"plain": _INK, "good": (92, 214, 140), "doubtful": _GUESSES[1], "bad": FAILED}
_SIDE, _MARGIN = 320, 20
_MIDDLE, _MIDDLE_WIDTH, _RIGHT = 364, 280, 676
_SILENT_SECONDS = 2


def draw(snapshot: Snapshot, grid: ViewGrid, view_limit: int) -> Drawing:
    canvas = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    cv2.rectangle(canvas, (0, 0), (WIDTH, HEIGHT), _PAPER, cv2.FILLED)
    window = canvas[_MARGIN : _MARGIN + _SIDE, _MARGIN : _MARGIN + _SIDE]
    window[:] = _PANEL if snapshot.frame is None else cv2.resize(snapshot.frame, (_SIDE, _SIDE))
    headline, colour = snapshot.headline, _TONES[snapshot.tone]
    if snapshot.age > _SILENT_SECONDS:
        headline, colour = f"no news for {snapshot.age:.0f} s", FAILED
    texts = [
        Text(headline, (_MIDDLE, 42), colour, int(np.clip(500 // len(headline), 12, 24))),
        Text(f"truth: {snapshot.truth}" if snapshot.truth else "", (_RIGHT, 34), _FAINT),
        Text(snapshot.score, (_RIGHT, 56), _FAINT),
        *_guesses(canvas, snapshot),
        *_beliefs(canvas, snapshot, max(view_limit, len(snapshot.looks), 2)),
        *_path(canvas, snapshot, grid),
    ]
    return Drawing(canvas, texts)


def _guesses(canvas: np.ndarray, snapshot: Snapshot) -> Iterator[Text]:
    top = snapshot.looks[-1].top if snapshot.looks else ()
    for row, ((label, belief), colour) in enumerate(zip(top, _GUESSES, strict=False)):
        y, right = 76 + 38 * row, _MIDDLE + _MIDDLE_WIDTH
        yield Text(label, (_MIDDLE, y), _INK, width=_MIDDLE_WIDTH - 56)
        yield Text(f"{belief:.0%}", (right - 44, y), _INK)
        for share, fill in ((1, _PANEL), (belief, colour)):
            end = _MIDDLE + round(_MIDDLE_WIDTH * share)
            cv2.rectangle(canvas, (_MIDDLE, y + 7), (end, y + 14), fill, cv2.FILLED)


def _beliefs(canvas: np.ndarray, snapshot: Snapshot, views: int) -> Iterator[Text]:
    """Of the classes that lead now; with a gap where one was not among the best three."""
    top, bottom, left, width = 222, 316, _MIDDLE + 6, _MIDDLE_WIDTH - 12
    yield Text("belief after each view", (_MIDDLE, top - 16), _FAINT)
    for y in (top, bottom):
        cv2.line(canvas, (_MIDDLE, y), (_MIDDLE + _MIDDLE_WIDTH, y), _PANEL)
    xs = np.linspace(left, left + width, views).astype(int).tolist()
    for number in range(0, views, 1 + views // 13):
        yield Text(str(number + 1), (xs[number] - 5, bottom + 22), _FAINT, 12)
    leaders = snapshot.looks[-1].top if snapshot.looks else ()
    for (label, _), colour in reversed(list(zip(leaders, _GUESSES, strict=False))):
        beliefs = (dict(look.top).get(label) for look in snapshot.looks)
        points = [
            None if belief is None else (x, round(bottom + (top - bottom) * belief))
            for x, belief in zip(xs, beliefs, strict=False)
        ]
        for start, end in filter(all, pairwise(points)):
            cv2.line(canvas, start, end, colour, 2, cv2.LINE_AA)
        for point in filter(None, points):
            cv2.circle(canvas, point, 4, colour, cv2.FILLED, cv2.LINE_AA)


def _path(canvas: np.ndarray, snapshot: Snapshot, grid: ViewGrid) -> Iterator[Text]:
    """Azimuth across and elevation up. A move past the last azimuth wraps round."""
    top = 72
    area = canvas[top:322, _RIGHT : WIDTH - _MARGIN]
    size = np.array(area.shape[1::-1])
    points = ((grid.cells + 0.5) / (grid.cells.max(axis=0) + 1))[:, ::-1] * size
    points = points.astype(int)
    for point in points.tolist():
        cv2.circle(area, point, 2, _PANEL if len(points) > 200 else _FAINT, cv2.FILLED, cv2.LINE_AA)
    for before, after in pairwise(snapshot.looks):
        start, end = points[before.view], points[after.view]
        jump = np.array([size[0] * round((end - start)[0] / size[0]), 0])
        colour = FAILED if after.after_failed_move else _GUESSES[0]
        for a, b in ((start, end - jump), (start + jump, end)):
            cv2.line(area, a.tolist(), b.tolist(), colour, 2, cv2.LINE_AA)
    latest = {look.view: (number, look) for number, look in enumerate(snapshot.looks, 1)}
    for number, look in latest.values():
        x, y = points[look.view].tolist()
        colour = FAILED if look.after_failed_move else _GUESSES[0]
        cv2.circle(area, (x, y), 10, colour, cv2.FILLED, cv2.LINE_AA)
        yield Text(str(number), (_RIGHT + x - 4 * len(str(number)), top + y + 4), _PAPER, 12)
    yield Text("path; red after a failed move", (_RIGHT, 338), _FAINT)
