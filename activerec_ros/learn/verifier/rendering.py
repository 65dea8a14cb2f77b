"""Renders groups of shots with their ground truth, on the CPU or on a GPU."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.verifier import pixels
from activerec_ros.learn.verifier.geometry import compiled
from activerec_ros.learn.verifier.networks import EDGES
from activerec_ros.learn.verifier.records import GROUP, RESOLUTIONS
from activerec_ros.learn.verifier.textures import textures

SIZE, _THREADS = RESOLUTIONS[0], (8, 8, 1)


class Shots(NamedTuple):
    """Each tensor has a row for each shot. Maps have a quarter of the pictures' side."""

    radiance: Tensor
    changes: Tensor
    """Maps of CHANGED, RESHAPED and MASK."""
    edges: Tensor
    distance: Tensor
    camera: Tensor
    """(N, 4, 3): the eye, and the vectors forward, right and down."""
    azimuth: Tensor
    style: Tensor
    tone: Tensor
    resolution: Tensor


class Renderer:
    def __init__(self, device: torch.device) -> None:
        self._device, self._upload = device, np.ascontiguousarray
        if device.type == "cuda":
            from numba import cuda

            self._upload = lambda array: cuda.to_device(np.ascontiguousarray(array))  # type: ignore[assignment]
        self._textures = tuple(map(self._upload, textures()))

    def __call__(self, groups: np.ndarray) -> Shots:
        scene = *(self._upload(groups[name]) for name in GROUP.names or ()), *self._textures
        shots, side = groups["shots"].ravel(), SIZE // 2
        camera = np.stack([shots[name] for name in ("eye", "forward", "right", "down")], axis=1)
        columns = camera, *(shots[name].copy() for name in Shots._fields[-4:])
        facts = [torch.from_numpy(column).to(self._device) for column in columns]
        truth = self._fill(pixels.measure, scene, len(shots), pixels.TRUTH_CHANNELS, side)
        edges = self._fill(pixels.draw_edges, self._array(truth), len(shots), EDGES, side)
        return Shots(
            self._fill(pixels.paint, scene, len(shots), 3, SIZE),
            functional.avg_pool2d(truth[:, : pixels.DISTANCE], 2),
            functional.avg_pool2d(edges, 2),
            -functional.max_pool2d(-truth[:, pixels.DISTANCE, None], 2),
            *facts,
        )

    def _array(self, tensor: Tensor) -> Any:
        if not tensor.is_cuda:
            return tensor.numpy()
        from numba import cuda

        return cuda.as_cuda_array(tensor, sync=False)

    def _fill(self, pixel: Any, source: Any, count: int, channels: int, side: int) -> Tensor:
        out = torch.empty(count, channels, side, side, device=self._device)
        blocks = side // _THREADS[0], side // _THREADS[1], count
        run = _kernel(pixel)[blocks, _THREADS] if out.is_cuda else _loop(pixel)
        run(source, self._array(out))
        return out.nan_to_num_()


@cache
def _loop(pixel: Any) -> Callable[..., None]:
    def run(source: Any, out: Any) -> None:
        for n, row, column in np.ndindex(out.shape[0], out.shape[2], out.shape[3]):
            pixel(source, out, n, row, column)

    return compiled(run)


@cache
def _kernel(pixel: Any) -> Any:
    from numba import cuda

    def run(source: Any, out: Any) -> None:
        column, row, n = cuda.grid(3)
        pixel(source, out, n, row, column)

    return cuda.jit(run, fastmath=True)
