"""How the rig itself looked while its parts were taught: the backdrop, and how sharp edges were."""

import io
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from activerec_ros.data.store import ViewStore

SCENE_FILE, SIZE = "scene.npz", 112
_PICTURES = 96
_STEADY_LEVELS = 14
_PROBE_BLUR, _EDGE_SHARE = 2.0, 0.004


class Scene(NamedTuple):
    backdrop: np.ndarray
    """(SIZE, SIZE, 3) the median picture."""
    steady: np.ndarray
    """(SIZE, SIZE) where nearly every picture showed that."""
    blur: np.ndarray
    """Of each picture; see `edge_blur`."""

    @classmethod
    def from_bytes(cls, content: bytes) -> "Scene":
        arrays = np.load(io.BytesIO(content))
        return cls(*(arrays[name] for name in cls._fields))


def write_scene(store: ViewStore, folder: Path) -> None:
    """Renders show no rig, so a bundle of those alone gets none."""
    samples = store.split("train")
    if not len(samples := samples[store.real[samples]]):
        return
    views = store.grid.views
    chosen = np.random.default_rng(0).permutation(len(samples) * views)[:_PICTURES]
    pictures = store.pictures(samples[chosen // views], chosen % views)
    small = np.array([shrunk(picture) for picture in pictures])
    backdrop = np.median(small, axis=0)
    steady = np.quantile(np.abs(small - backdrop).max(axis=3), 0.9, axis=0) < _STEADY_LEVELS
    blur = np.array([edge_blur(picture) for picture in pictures])
    np.savez(folder / SCENE_FILE, backdrop=backdrop.astype(np.uint8), steady=steady, blur=blur)


def shrunk(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA).astype(np.float32)


def edge_blur(picture: np.ndarray) -> float:
    """The width of the strongest edges, in pixels. The sharper an edge, the more a known blur
    flattens it, whatever its contrast."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    sharp, soft = (
        np.quantile(np.hypot(*np.gradient(image)), 1 - _EDGE_SHARE)
        for image in (grey, cv2.GaussianBlur(grey, None, _PROBE_BLUR))
    )
    return float(_PROBE_BLUR / np.sqrt(max((sharp / max(soft, 1e-3)) ** 2 - 1, 0.05)))
