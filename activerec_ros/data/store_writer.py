"""Starts and extends a view store, so that a crash loses nothing that was committed."""

import fcntl
import os
from pathlib import Path

import numpy as np

from activerec_ros.core.documents import MANIFEST, member, read_manifest, write_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import require_unused
from activerec_ros.core.rig import Rig
from activerec_ros.data.store import PICTURES, Sample, StoreManifest


def require_new_or_unfinished(folder: Path, job: str) -> None:
    if (folder / MANIFEST).is_file():
        manifest = read_manifest(StoreManifest, folder)
        if not manifest.complete and manifest.job == job:
            return
    require_unused(folder)


class StoreWriter:
    """Appends samples. Pictures reach the disk before the manifest that lists them.

    Attributes:
        manifest: as last committed.
    """

    def __init__(self, folder: Path, new: StoreManifest | None = None) -> None:
        """Goes on with the store that is there, or else starts the `new` one."""
        self._folder = folder
        if new and not (folder / MANIFEST).exists():
            require_unused(folder)
            folder.mkdir(parents=True, exist_ok=True)
            write_manifest(new, folder)
        read_manifest(StoreManifest, folder)
        self._file = member(folder, PICTURES).open("ab")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another command is writing to {folder}: let it finish") from None
        self.manifest = read_manifest(StoreManifest, folder)
        self.samples = list(self.manifest.samples)
        listed = len(self.samples) * int(np.prod(self.manifest.block_shape))
        if self._file.tell() < listed:
            raise InputError(f"{folder / PICTURES} is missing or cut short: copy it again")
        self._file.truncate(listed)

    def require_rig(self, rig: Rig, size: int, source: object) -> None:
        """For adding real pictures, or those of another store."""
        ours = self.manifest
        if ours.layout != StoreManifest.for_photographs(ours.rig, ours.size).layout:
            raise InputError(
                f"{self._folder} holds renders that share pictures between views: capture into a "
                "new store, and add this one to that with `activerec samples`"
            )
        difference = ours.rig.difference(rig) or (size != ours.size and ("size", ours.size, size))
        if difference:
            key, stored, found = difference
            raise InputError(f"{self._folder} has {key} = {stored}, but {source} has {found}")

    def add(self, sample: Sample, block: np.ndarray) -> None:
        assert block.shape == self.manifest.block_shape and block.dtype == np.uint8
        self._file.write(block.tobytes())
        self.samples.append(sample)

    def commit(self, complete: bool = False) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        update = {"samples": list(self.samples), "complete": complete}
        write_manifest(manifest := self.manifest.model_copy(update=update), self._folder)
        self.manifest = manifest

    def discard(self) -> None:
        """Frees the folder of a store that never got a sample."""
        assert not self.samples
        for name in (PICTURES, MANIFEST):
            (self._folder / name).unlink()

    def close(self) -> None:
        self._file.close()
