"""A trained model on disk: a manifest and three ONNX graphs. Loading runs no code from it."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from activerec_ros.core.documents import Document, member, read_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.networks import GRAPHS
from activerec_ros.core.rig import Rig
from activerec_ros.core.stopping import StopRule

_MOST_GRAPH_BYTES = 1 << 31


class BundleManifest(Document):
    format: Literal["bundle"] = "bundle"
    version: Literal[1] = 1
    classes: list[str] = Field(min_length=2)
    rig: Rig
    size: int = Field(ge=16, le=512)
    """Side of the encoder's input, in pixels."""
    radius: float | None = None
    """As in the view store that it was trained on."""
    photographed: bool = False
    """Real pictures of every class went into its thresholds, and not only renders."""
    state_size: int = Field(ge=1, le=1 << 20)
    stop: StopRule
    checksums: dict[str, str]
    """SHA-256 of each graph."""
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}


class Bundle:
    """Implements `Networks`. A graph is loaded on first use, so a node pays only for its own.

    Args:
        threads: one suits single pictures; 0 uses every core, for large batches.
    """

    def __init__(self, folder: Path | str, threads: int = 1) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(BundleManifest, self.folder)
        self.grid = ViewGrid(self.manifest.rig)
        self._threads = threads
        for name in GRAPHS:
            self._graph(name)

    def require_rig(self, rig: Rig, source: object) -> None:
        if difference := self.manifest.rig.difference(rig):
            key, trained, found = difference
            raise InputError(
                f"the bundle was trained with {key} = {trained}, but {source} has {found}: "
                "use the same rig file for both, or capture and train again"
            )

    @property
    def state_size(self) -> int:
        return self.manifest.state_size

    def encode(self, pictures: np.ndarray) -> np.ndarray:
        return self._encoder.run(pictures)[0]

    def fuse(self, features: np.ndarray, motion: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        return self._fusion.run(features, motion, state)

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self._policy.run(state, legal)[0]

    @cached_property
    def _encoder(self) -> "Graph":
        return Graph("encoder", self._graph("encoder"), self._threads)

    @cached_property
    def _fusion(self) -> "Graph":
        return Graph("fusion", self._graph("fusion"), self._threads)

    @cached_property
    def _policy(self) -> "Graph":
        return Graph("policy", self._graph("policy"), self._threads)

    def _graph(self, name: str) -> bytes:
        path = member(self.folder, f"{name}.onnx")
        whole = path.is_file() and path.stat().st_size < _MOST_GRAPH_BYTES
        content = path.read_bytes() if whole else b""
        if checksum(content) != self.manifest.checksums.get(name):
            raise InputError(f"{path} is missing or damaged: copy the whole bundle again")
        return content


class Graph:
    def __init__(self, name: str, content: bytes, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads that spin take the cores from the other graphs and nodes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph could name any file as its weights. Below this path there are none.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        options.log_severity_level = 4  # errors are raised as well
        self._name, (self._inputs, self._outputs) = name, GRAPHS[name]
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base of their own
            raise self._refusal(error) from None

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        try:
            return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))
        except Exception as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> InputError:
        return InputError(
            f"the bundle's {self._name}.onnx does not run ({' '.join(str(error).split())}): "
            "upgrade onnxruntime, or train it again"
        )


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
