"""Fills a view store from files, each of which can be put down many times. Resumable."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from activerec_ros.core.bundle import checksum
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


@dataclass(frozen=True)
class Destination:
    folder: Path
    progress: Callable[[float], None] = lambda share: None
    workers: Workers = field(default_factory=Workers)


def fingerprint(settings: object, files: Sequence[ClassFile]) -> str:
    return checksum(repr((settings, [(f.name, f.path.stat().st_size) for f in files])).encode())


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
    make_blocks: Callable[[Batch[File]], np.ndarray],
) -> list[str]:
    """Returns one message for each file that was left out."""
    block_bytes = int(np.prod(manifest.block_shape))
    step = max(1, min(_BYTES_PER_TASK // block_bytes, _PLACEMENTS_PER_TASK))
    skipped = []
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
                for sample, block in zip(tasks[number].samples, blocks, strict=True):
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
