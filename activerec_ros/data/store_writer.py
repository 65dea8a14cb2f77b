"""Starts and extends a view store, so that a crash loses nothing that was committed."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from activerec_ros.core.documents import MANIFEST, member, read_manifest, write_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import lock_exclusively, require_unused
from activerec_ros.core.rig import Rig
from activerec_ros.data.store import BETWEEN, PICTURES, VERSION, Sample, StoreManifest


def require_new_or_unfinished(folder: Path, job: str) -> None:
    if (folder / MANIFEST).is_file():
        manifest = read_manifest(StoreManifest, folder)
        if not manifest.complete:
            if manifest.job == job:
                return
            raise InputError(
                f"{folder} was begun with other files or options, and is never replaced: repeat "
                "those to resume, or remove it"
            )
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
        with ExitStack() as files:
            self._pictures = files.enter_context(member(folder, PICTURES).open("ab"))
            lock_exclusively(self._pictures.fileno(), folder)
            self._between = files.enter_context(member(folder, BETWEEN).open("ab"))
            self.manifest = read_manifest(StoreManifest, folder)
            self.samples = list(self.manifest.samples)
            self._drop_unlisted(self._pictures, len(self.samples) * self.manifest.block_shape[0])
            self._drop_unlisted(self._between, sum(len(s.between) for s in self.samples))
            self._files = files.pop_all()

    def _drop_unlisted(self, file: BinaryIO, pictures: int) -> None:
        listed = pictures * int(np.prod(self.manifest.block_shape[1:]))
        if os.fstat(file.fileno()).st_size < listed:
            raise InputError(f"{file.name} is missing or cut short: copy it again")
        file.truncate(listed)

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

    def add(self, sample: Sample, block: np.ndarray, between: np.ndarray | None = None) -> None:
        """`between` is (N, size, size, 3): a picture for each of `sample.between`."""
        between = block[:0] if between is None else between
        assert (
            between.shape == (len(sample.between), *block.shape[1:]) and between.dtype == np.uint8
        )
        assert block.shape == self.manifest.block_shape and block.dtype == np.uint8
        self._pictures.write(block.tobytes())
        self._between.write(between.tobytes())
        self.samples.append(sample)

    def commit(self, complete: bool = False) -> None:
        for file in (self._pictures, self._between):
            file.flush()
            os.fsync(file.fileno())
        update = {"version": VERSION, "samples": list(self.samples), "complete": complete}
        write_manifest(manifest := self.manifest.model_copy(update=update), self._folder)
        self.manifest = manifest

    def discard(self) -> None:
        """Frees the folder of a store that never got a sample."""
        assert not self.samples
        for name in (PICTURES, BETWEEN, MANIFEST):
            (self._folder / name).unlink()

    def close(self) -> None:
        self._files.close()
