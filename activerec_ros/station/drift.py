"""Says how a rig's picture has changed since teaching, and how to put it right."""

from collections import defaultdict, deque
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.parts.networks import Description
from activerec_ros.parts.recognizer import Verifier
from activerec_ros.parts.scene import SCENE_FILE, SIZE, Scene, edge_blur, shrunk
from activerec_ros.parts.settings import SETTINGS
from activerec_ros.station.messages import Drift

Findings = dict[str, str]
"""For each kind of drift that a picture can tell of, what is wrong; empty if nothing is."""
_GAIN, _PART_GAIN, _TINT = 1.25, 1.4, 1.2
"""Ratios of brightness that count: on the backdrop, on a part, and between two colours."""
_BLUR = 1.7
_SHIFT, _PART_SHIFT = 0.025, 0.08
"""Shares of the picture that count: for the backdrop, and for a part, which is put down by hand."""
_ZOOMS = 1.0, 0.93, 1.07, 0.86, 1.15
_SAME_LEVELS, _OTHER_LEVELS, _WHITE, _BLACK = 14, 45, 245, 20
_COVERED = 0.08
_IN_A_ROW = 3
_BLOCKED = "something blocks the view: take it away"


class DriftGauge:
    """The backdrop tells most. Where it is blank, a taught part on the table has to."""

    def __init__(self, bundle: Bundle) -> None:
        verifier = bundle.recognizer
        assert isinstance(verifier, Verifier)
        self._library, self._scene = verifier.library, Scene.from_bytes(bundle.read(SCENE_FILE))
        views = np.linspace(0, len(self._library.area) - 1, 64).astype(int)
        parts = np.any([_mask(self._library.description(view)) for view in views], axis=0)
        self._clear, self._backdrop = self._scene.steady & ~parts, self._scene.backdrop.astype("f")

    @classmethod
    def of(cls, bundle: Bundle | None) -> "DriftGauge | None":
        return cls(bundle) if bundle and SCENE_FILE in bundle.manifest.checksums else None

    def examine(self, picture: np.ndarray) -> Findings:
        seen, library = shrunk(picture), self._library
        if seen.max() < _BLACK < self._backdrop.max():
            return {"light": "the picture is black: switch the lamp on, or uncover the lens"}
        part = library.networks.describe(picture)
        cosines = library.descriptors @ part.descriptor
        similar = np.argsort(-cosines)[:6]
        whole = part.area > library.area.min() / 2
        known = whole and cosines.max() > 1 - SETTINGS.lookalike_gap
        moved = self._backdrop_shift(seen)
        if moved:  # so the backdrop cannot be compared place by place
            return {"camera": moved, "blocked": ""} | self._focus(picture, whole)
        found = self._compare_backdrop(seen, part)
        if part.blocked > SETTINGS.blocked_area + library.blocked.max():
            found["blocked"] = _BLOCKED
        if found["blocked"]:
            return {"blocked": _BLOCKED}
        if known and "light" not in found:
            taught = library.brightness[similar] + 1
            gain = part.brightness / np.clip(part.brightness, taught.min(), taught.max())
            found["light"] = _light("part", gain, _PART_GAIN)
        if moved is not None:
            found["camera"] = ""
        elif known:
            found["camera"] = self._part_shift(part, similar)
        return found | self._focus(picture, whole)

    def _focus(self, picture: np.ndarray, has_part: bool) -> Findings:
        if not has_part:
            return {}
        blur = edge_blur(picture)
        ratio = blur / np.median(self._scene.blur)
        blurred = ratio > _BLUR and blur > 1.2 * self._scene.blur.max()
        text = (
            f"the picture is out of focus, with edges {ratio:.1f} times as wide as when it was "
            "taught: clean the lens, and turn the focus until this goes"
        )
        return {"focus": text if blurred else ""}

    def _compare_backdrop(self, seen: np.ndarray, part: Description) -> Findings:
        """Says nothing of the light if too little of it shows, or it is too white to brighten."""
        if self._clear.mean() < 0.05:
            return {"blocked": ""}
        now, then = seen[self._clear], self._backdrop[self._clear]
        same = np.abs(now - then).max(axis=1) < _SAME_LEVELS
        gains = np.ones(3) if same.mean() > 0.3 else np.median((now + 5) / (then + 5), axis=0)
        off = np.abs(now - ((then + 5) * gains - 5).clip(0, 255)).max(axis=1)
        beside = ~_mask(part)[self._clear]  # a large part, or one off centre, is no obstacle
        other = off > _OTHER_LEVELS * min(gains.mean(), 1)
        covered = (other & beside).mean() > _COVERED or other.mean() > 4 * _COVERED
        light = _light("picture", gains.mean(), _GAIN)
        if not light and gains.max() > _TINT * gains.min():
            light = "the light has changed colour: restore the lamp, or the white balance"
        if not light and ((off > 2 * _SAME_LEVELS) & beside).mean() > 0.25:
            light = "the light falls differently from when it was taught: put the lamp back"
        telling = light or np.median(then) < _WHITE
        return {"blocked": _BLOCKED * bool(covered)} | ({"light": light} if telling else {})

    def _backdrop_shift(self, seen: np.ndarray) -> str | None:
        """None if it has no pattern to go by, or that is nowhere to be found."""
        inner = cv2.erode(self._clear.astype(np.uint8), np.ones((5, 5))) > 0
        then, now = _pattern(self._backdrop) * inner, _pattern(seen)
        if (np.abs(then) > 0.03).mean() < 0.004:
            return None
        fits, reach = [], SIZE // 4
        offsets = np.arange(-reach, reach + 1) / SIZE
        for zoom in _ZOOMS:
            back = cv2.getRotationMatrix2D((SIZE / 2 - 0.5,) * 2, 0, 1 / zoom)
            padded = np.pad(cv2.warpAffine(now, back, (SIZE, SIZE)), reach)
            energy = cv2.matchTemplate(padded**2, inner.astype("f"), cv2.TM_CCORR).clip(1e-3)
            match = cv2.matchTemplate(padded, then, cv2.TM_CCORR) / np.sqrt(
                energy * (then**2).sum()
            )
            # Along a straight edge every shift fits, so the least one has to win.
            match -= 0.5 * (np.hypot(offsets, offsets[:, None]) + abs(zoom - 1))
            row, column = np.unravel_index(match.argmax(), match.shape)
            fits.append((match[row, column], offsets[column], offsets[row], zoom))
        score, right, down, zoom = max(fits)
        if score < 0.45:
            return None
        if way := _way(float(right), float(down), _SHIFT):
            return f"the camera has moved, and the picture lies {way}: move it back until this goes"
        size = "larger" if zoom > 1 else "smaller"
        return (
            f"the camera has moved, and things look {abs(zoom - 1):.0%} {size}" if zoom != 1 else ""
        )

    def _part_shift(self, part: Description, similar: np.ndarray) -> str:
        taught = np.array([_centre(self._library.description(view)) for view in similar])
        right, down = min((_centre(part) - taught).tolist(), key=np.linalg.norm)
        way = _way(right, down, _PART_SHIFT)
        return way and (
            f"the camera has moved, or the part is off centre. It lies {way}: centre the part, "
            "then move the camera back until this goes"
        )


class DriftWatch:
    """Examines pictures in a thread of its own. A passing hand is no drift, so a finding counts
    once several pictures in a row have it."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._bundle: Bundle | None = None
        self._gauge: DriftGauge | None = None
        self._examined: np.ndarray | None = None
        self._job: Future[None] | None = None
        self._history = defaultdict[str, deque[str]](lambda: deque(maxlen=_IN_A_ROW))
        self.drift: list[Drift] = []

    def offer(self, bundle: Bundle | None, picture: np.ndarray) -> None:
        if self._job is None or self._job.done():
            self._job = self._pool.submit(self._examine, bundle, picture)
            self._job.add_done_callback(Future.result)  # logs an error, and the line goes on

    def _examine(self, bundle: Bundle | None, picture: np.ndarray) -> None:
        if bundle is not self._bundle:
            self._bundle, self._gauge = bundle, DriftGauge.of(bundle)
            self._history.clear()
            self._examined = None
        if self._gauge is None:
            self.drift = []
            return
        if self._examined is None or _changed(self._examined, picture):  # an idle rig costs little
            self._examined, self._findings = picture, self._gauge.examine(picture)
        for kind, text in self._findings.items():
            self._history[kind].append(text)
        self.drift = [
            Drift.model_validate({"kind": kind, "text": texts[-1]})
            for kind, texts in self._history.items()
            if sum(map(bool, texts)) == _IN_A_ROW
        ]


def _changed(one: np.ndarray, other: np.ndarray) -> bool:
    return bool((np.abs(shrunk(one) - shrunk(other)) > 8).mean() > 0.001)


def _light(subject: str, gain: float, limit: float) -> str:
    if 1 / limit < gain < limit:
        return ""
    return (
        f"the light has changed, and the {subject} is {abs(gain - 1):.0%} "
        f"{'brighter' if gain > 1 else 'darker'} than when it was taught: adjust the lamp or the "
        "exposure until this goes"
    )


def _way(right: float, down: float, limit: float) -> str:
    axes = (right, "far left", "far right"), (down, "high", "low")
    ways = [f"{abs(s):.0%} too {names[int(s > 0)]}" for s, *names in axes if abs(s) > limit]
    return " and ".join(ways)


def _pattern(picture: np.ndarray) -> np.ndarray:
    """Detail that the light's strength does not change."""
    logs = np.log(picture.mean(axis=2) + 20)
    return cv2.GaussianBlur(logs, None, 0.8) - cv2.GaussianBlur(logs, None, 2)


def _mask(part: Description) -> np.ndarray:
    """With a margin."""
    mask = (part.in_picture(part.mask, SIZE) > 0.25).astype(np.uint8)
    return cv2.dilate(mask, np.ones((5, 5))) > 0


def _centre(part: Description) -> np.ndarray:
    """Across and down, as shares of the picture."""
    return part.window[:2] + part.window[2] * (part.centre[::-1] + 0.5) / len(part.mask)
