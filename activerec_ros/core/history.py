"""What a training run leaves beside its bundle, for reports. Nothing else needs it."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt

from activerec_ros.core.documents import Document, read_manifest

HISTORY = "history.json"


class History(Document):
    format: Literal["training history"] = "training history"
    version: Literal[1] = 1
    curves: dict[str, list[tuple[int, float]]] = {}
    """Each measure, against the episodes so far."""
    visits: list[list[NonNegativeInt]] = []
    """(classes, views): how often the recognizer trained on each, in the object's frame."""

    @classmethod
    def of(cls, bundle: Path) -> "History":
        return read_manifest(cls, bundle, HISTORY) if (bundle / HISTORY).exists() else cls()
