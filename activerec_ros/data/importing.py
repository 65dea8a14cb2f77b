"""Fills a view store from files, each of which can be put down many times. Resumable."""

import hashlib
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.listing import ClassFile
from activerec_ros.core.placement import Placement
from activerec_ros.data.splits import SAMPLES_PER_CLASS, plan_splits
from activerec_ros.data.store import Sample, Source, StoreManifest
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.data.workers import Workers

log = logging.getLogger(__name__)
File = TypeVar("File", bound=ClassFile)
_PLACEMENTS_PER_TASK, _BYTES_PER_TASK = 10, 1 << 24
_BYTES_PER_READ = 1 << 20
_COMMIT_SECONDS, _SAMPLES_PER_COMMIT_SECOND = 10, 2000
"""A commit rewrites the whole manifest, so they get rarer as it grows."""


@dataclass(frozen=True)
class Batch(Generic[File]):
    """Some samples of one file."""

    file: File
    samples: list[Sample]

    def __str__(self) -> str:
        return str(self.file.path)

    @property
    def placements(self) -> list[Placement]:
        return [sample.placement or Placement() for sample in self.samples]


class Blocks(NamedTuple):
    """What a worker made of a batch."""

    pictures: np.ndarray
    remark: str = ""
    """For the user, who does not see a worker's log."""


@dataclass(frozen=True)
class Destination:
    folder: Path
    progress: Callable[[float], None] = lambda share: None
    workers: Workers = field(default_factory=Workers)


def fingerprint(settings: object, source: Path, paths: Iterable[Path]) -> str:
    """Of the files' names and contents, since an edit may keep the size and even the date."""
    digest = hashlib.sha256(repr(settings).encode())
    for path in paths:
        digest.update(os.fsencode(path.relative_to(source.absolute())))
        with suppress(OSError), path.open("rb") as file:  # the import names what it cannot read
            for chunk in iter(partial(file.read, _BYTES_PER_READ), b""):
                digest.update(chunk)
    return digest.hexdigest()


def plan_samples(
    files: Sequence[File],
    placements: int | None,
    place: Callable[[np.random.Generator], Placement | None],
    seed: int,
    source: Source = "render",
    per_class: int = SAMPLES_PER_CLASS,
) -> Iterator[Batch[File]]:
    rng, trained = np.random.default_rng(seed), Counter[str]()
    plan = plan_splits(files, placements, rng, per_class)
    for file in files:
        samples = []
        for split in plan[file.name]:
            draws = rng
            if split == "train":
                # Every class trains on the same placements. Those then say nothing of the class,
                # and training can see exactly where two classes differ.
                trained[file.label] += 1
                draws = np.random.default_rng([seed, trained[file.label]])
            samples.append(
                Sample(
                    label=file.label,
                    object=file.name,
                    split=split,
                    placement=place(draws),
                    source=source,
                )
            )
        yield Batch(file, samples)


def fill_store(
    out: Destination,
    manifest: StoreManifest,
    plan: Iterator[Batch[File]],
    make_blocks: Callable[[Batch[File]], Blocks],
) -> list[str]:
    """Returns one message for each file that was left out."""
    block_bytes = int(np.prod(manifest.block_shape))
    step = max(1, min(_BYTES_PER_TASK // block_bytes, _PLACEMENTS_PER_TASK))
    skipped, remarks = [], {""}
    with closing(StoreWriter(out.folder, manifest)) as writer:
        stored = Counter(sample.object for sample in writer.samples)
        if stored:
            log.info("Resuming after %d samples.", stored.total())
        tasks = [
            Batch(whole.file, whole.samples[start : start + step])
            for whole in plan
            for start in range(stored[whole.file.name], len(whole.samples), step)
        ]
        committed = time.monotonic()
        for number, blocks in enumerate(out.workers.map(make_blocks, tasks, step * block_bytes)):
            if isinstance(blocks, InputError):
                skipped.append(str(blocks))
            else:
                if blocks.remark not in remarks:
                    log.warning(blocks.remark)
                    remarks.add(blocks.remark)
                for sample, block in zip(tasks[number].samples, blocks.pictures, strict=True):
                    writer.add(sample, block)
            out.progress((number + 1) / len(tasks))
            pause = _COMMIT_SECONDS + len(writer.samples) // _SAMPLES_PER_COMMIT_SECOND
            if time.monotonic() - committed > pause:
                writer.commit()
                committed = time.monotonic()
        if not writer.samples:
            writer.discard()
            raise InputError(f"no file could be read. {skipped[0]}")
        writer.commit(complete=True)
    return list(dict.fromkeys(skipped))
