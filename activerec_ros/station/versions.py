"""The bundles that a station has taught from its store: one for each change, so that any change can
be undone. `station.json` is replaced last, so a crash leaves the earlier bundle in use."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.documents import MANIFEST, Document, read_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import locked, write_atomically
from activerec_ros.core.rig import Rig
from activerec_ros.core.rig_file import RigFile
from activerec_ros.data import editing
from activerec_ros.data.capture import Addition, open_for_capture
from activerec_ros.data.store import PART_SIZE, Sample, StoreManifest, ViewStore

HISTORY, _BUNDLES = "station.json", "bundles"


class Version(Document):
    change: str = ""
    folder: int | None = None
    """Its bundle's, under `bundles`; None while nothing is taught."""
    id: str | None = None
    added: tuple[int, ...] = ()
    removed: tuple[int, ...] = ()
    """Samples of the store."""


class History(Document):
    format: Literal["station history"] = "station history"
    version: Literal[1] = 1
    versions: tuple[Version, ...] = ()
    """The first is what the station began with, and the last is in use."""
    to_revert: Version | None = None
    """Its edits may be in the store, though it is not among the versions."""


def teach(store: ViewStore, out: Path, earlier: Bundle | None) -> Bundle:
    """Keeps the `earlier` bundle's networks and stop rule."""
    from activerec_ros.learn.training import TrainingOptions, train_bundle

    options = TrainingOptions(changes=("encoder=verifier",))
    if earlier:
        rule = earlier.manifest.stop
        changes = (*options.changes, f"max_views={rule.max_views}")
        options = TrainingOptions(error_rate=rule.error_rate, changes=changes)
    train_bundle(store, out, options, earlier=earlier)
    return Bundle(out)


class Versions:
    """Reads the store, and writes nothing until a change is asked for.

    Args:
        given: the bundle that the user named. If changes were made from it, they still hold.

    Attributes:
        bundle: the one in use; None while nothing is taught.
    """

    def __init__(self, store: Path, given: Bundle | None, rig: Rig) -> None:
        self.store, self.rig, self.bundle = store, rig, given
        self._saved = self._read()
        self._versions = versions = self._saved.versions
        if versions and (not given or given.id in (versions[0].id, versions[-1].id)):
            self.bundle = self._open(versions[-1])
        else:
            self._versions = ()
        if not (given or versions) and self._labels():
            raise InputError(
                f"{store} holds parts, but no bundle was given: name the one that was trained on "
                "it with --bundle, or start with nothing in another --store"
            )

    @classmethod
    def of(cls, file: RigFile, bundle: Path | str | None, store: Path | str | None) -> "Versions":
        """From the settings of those names."""
        given, rig = Bundle(bundle) if bundle else None, file.rig
        if given:
            given.require_rig(rig, file.path)
        return cls(Path(store or file.path.with_name("store")), given, rig)

    @property
    def size(self) -> int:
        manifest = self.bundle.manifest if self.bundle else self._manifest()
        return manifest.size if manifest else PART_SIZE

    @property
    def last_change(self) -> str | None:
        return self._versions[-1].change if len(self._versions) > 1 else None

    @property
    def samples(self) -> list[Sample]:
        manifest = self._manifest()
        return manifest.samples if manifest else []

    def obstacle(self) -> str:
        """Why nothing can be changed; mostly empty."""
        if self.bundle and not self.bundle.verifies:
            return "this bundle is a trained network: capture the part, and train again"
        try:
            missing = set(self.bundle.manifest.classes if self.bundle else ()) - self._labels()
        except (InputError, OSError) as error:  # the rig can still run
            return str(error)
        if missing:
            return (
                f"teaching needs the bundle's store, and {self.store} has no {min(missing)}: "
                "start the rig with --store"
            )
        return ""

    def recover(self) -> None:
        """Takes out of the store what a crash left half done."""
        if version := self._saved.to_revert:
            editing.remove(self.store, version.added)
            editing.restore(self.store, version.removed)
            self._save(self._saved.versions)

    def change(
        self, description: str, add: Sequence[Addition] = (), remove: Sequence[int] = ()
    ) -> None:
        with closing(open_for_capture(self.store, self.rig, self.size)) as writer:
            first = len(writer.samples)
            for sample, block, between in add:  # they count only once the history lists them
                hidden = {"split": "removed", "former_split": sample.split}
                writer.add(sample.model_copy(update=hidden), block, between)
            writer.commit(complete=True)
        added = tuple(range(first, first + len(add)))
        version = Version(change=description, added=added, removed=tuple(remove))
        with locked(self.store):
            self._require_unchanged()
            before = self._versions or (self._copy_of_given(),)
            self._save(self._saved.versions or before, to_revert=version)
            try:
                editing.restore(self.store, version.added)
                editing.remove(self.store, version.removed)
                bundle = None
                if self._labels():
                    bundle = teach(ViewStore(self.store), self._new_folder(), self.bundle)
                    made = {"folder": int(bundle.folder.name), "id": bundle.id}
                    version = version.model_copy(update=made)
                self._save((*before, version))
                self._versions, self.bundle = self._saved.versions, bundle
            finally:
                self.recover()

    def undo(self) -> None:
        with locked(self.store):
            self._require_unchanged()
            bundle = self._open(self._versions[-2])
            self._save(self._versions[:-1], to_revert=self._versions[-1])
            self._versions, self.bundle = self._saved.versions, bundle
            self.recover()

    def _require_unchanged(self) -> None:
        if self._read() != self._saved:
            raise InputError(f"another rig has changed {self.store}: start this one again")
        self.recover()

    def _copy_of_given(self) -> Version:
        if self.bundle is None:
            return Version()
        folder = self._new_folder()
        folder.mkdir(parents=True)
        for file in filter(Path.is_file, self.bundle.folder.iterdir()):
            shutil.copyfile(file, folder / file.name)
        return Version(folder=int(folder.name), id=self.bundle.id)

    def _new_folder(self) -> Path:
        names = (path.name for path in (self.store / _BUNDLES).glob("*"))
        return (
            self.store / _BUNDLES / str(1 + max(map(int, filter(str.isdecimal, names)), default=0))
        )

    def _open(self, version: Version) -> Bundle | None:
        if version.folder is None:
            return None
        bundle = Bundle(self.store / _BUNDLES / str(version.folder))
        bundle.require_rig(self.rig, "the rig file")
        return bundle

    def _manifest(self) -> StoreManifest | None:
        there = (self.store / MANIFEST).exists()
        return read_manifest(StoreManifest, self.store) if there else None

    def _labels(self) -> set[str]:
        return {sample.label for sample in self.samples if sample.split != "removed"}

    def _read(self) -> History:
        there = (self.store / HISTORY).exists()
        return read_manifest(History, self.store, HISTORY) if there else History()

    def _save(self, versions: tuple[Version, ...], to_revert: Version | None = None) -> None:
        history = History(versions=versions, to_revert=to_revert)
        write_atomically(self.store / HISTORY, history.model_dump_json(indent=1).encode())
        self._saved = history
