"""A trained model on disk: a manifest, ONNX graphs and arrays. Loading runs no code from it."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from activerec_ros.core.documents import Document, member, read_manifest
from activerec_ros.core.episode import Recognizer
from activerec_ros.core.errors import InputError
from activerec_ros.core.familiarity import FAMILIARITY, Familiarity
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.names import composed
from activerec_ros.core.networks import NETWORKS, Classifier, OnnxNetworks
from activerec_ros.core.rig import Rig
from activerec_ros.core.stopping import StopRule

_MOST_BYTES_READ = 1 << 31
ACCEPTANCE = "acceptance.json"


class BundleManifest(Document):
    format: Literal["bundle"] = "bundle"
    version: Literal[1, 2] = 2
    kind: Literal["classifier", "verifier"] = "classifier"
    """Three trained networks, or the taught views of `activerec_ros.parts`."""
    classes: list[str] = Field(min_length=1)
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
    """SHA-256 of each file; a graph's name lacks its suffix."""
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}

    @field_validator("classes")
    @classmethod
    def _spelt_as_in_stores(cls, classes: list[str]) -> list[str]:
        names = list(map(composed, classes))
        return names if len(set(names)) == len(set(classes)) else classes


class Acceptance(Document):
    """Lies beside the manifest once the bundle has passed an acceptance test on real pictures."""

    format: Literal["acceptance"] = "acceptance"
    version: Literal[1] = 1
    bundle: str
    placements: int
    wrong_at_most: float


class Bundle(OnnxNetworks):
    """Its files are loaded on first use, so that a node pays only for its own."""

    def __init__(self, folder: Path | str, threads: int = 1) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(BundleManifest, self.folder)
        self.grid = ViewGrid(self.manifest.rig)
        self.verifies = self.manifest.kind == "verifier"
        super().__init__(self.read, self.manifest.state_size, threads)
        for name in ("describe", "compare") if self.verifies else NETWORKS:
            self.checked(f"{name}.onnx")
        if FAMILIARITY in self.manifest.checksums:
            self.familiarity = Familiarity.from_bytes(self.read(FAMILIARITY))

    @cached_property
    def id(self) -> str:
        """Of all that decides its answers, so a copy has the same."""
        manifest = self.manifest
        deciding = manifest.classes, manifest.checksums, manifest.stop.model_dump()
        return checksum(json.dumps(deciding, sort_keys=True).encode())[:12]

    @cached_property
    def acceptance(self) -> Acceptance | None:
        if not (self.folder / ACCEPTANCE).exists():
            return None
        passed = read_manifest(Acceptance, self.folder, ACCEPTANCE)
        return passed if passed.bundle == self.id else None

    @property
    def trusted(self) -> bool:
        """Whether it may give labels on a real rig."""
        return self.manifest.photographed or self.acceptance is not None

    def require_rig(self, rig: Rig, source: object) -> None:
        if difference := self.manifest.rig.difference(rig):
            key, trained, found = difference
            raise InputError(
                f"the bundle was trained with {key} = {trained}, but {source} has {found}: "
                "use the same rig file for both, or capture and train again"
            )

    @cached_property
    def recognizer(self) -> Recognizer:
        if self.verifies:
            from activerec_ros.parts.recognizer import Verifier

            return Verifier(self)
        return Classifier(self, self.grid)

    def score_moves(self, state: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """A verifier's state is the score of each move."""
        return state if self.verifies else super().score_moves(state, legal)

    def checked(self, name: str) -> Path:
        path = member(self.folder, name)
        expected = self.manifest.checksums.get(name.removesuffix(".onnx"))
        if not path.is_file() or file_checksum(path) != expected:
            raise InputError(f"{path} is missing or damaged: copy the whole bundle again")
        return path

    def read(self, name: str) -> bytes:
        path = member(self.folder, name)
        if path.is_file() and path.stat().st_size >= _MOST_BYTES_READ:
            raise InputError(f"{path} is larger than 2 GiB: copy the whole bundle again")
        return self.checked(name).read_bytes()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
