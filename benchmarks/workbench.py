"""Makes stores and bundles through the command line, keeping whatever is already finished."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.data.store import ViewStore

Rows = Iterator[tuple[str, object]]


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def store(self, name: str, *arguments: object, kind: str = "meshes") -> ViewStore:
        out = self.folder / name
        manifest = out / "manifest.json"
        if not (manifest.exists() and json.loads(manifest.read_bytes())["complete"]):
            _activerec("dataset", kind, *arguments, "--out", out)
        return ViewStore(out)

    def bundle(self, store: ViewStore, *changes: str, **options: object) -> Bundle:
        """`changes` are for `--set`."""
        settings = [f"{key}={Path(str(value)).name}" for key, value in options.items()]
        out = self.folder / "-".join([store.folder.name, *([*settings, *changes] or ["default"])])
        if not (out / "manifest.json").exists():
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
            flags += [f"--set={change}" for change in changes]
            _activerec("train", store.folder, "--out", out, "--resume", *flags)
        return Bundle(out, threads=0)


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "activerec_ros", *map(str, arguments)]


def simulate(bundle: Bundle, *options: object) -> dict[str, Any]:
    line = command("sim", "--bundle", bundle.folder, "--json", *options)
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def print_table(title: str, runs: Iterable[Rows]) -> None:
    """The mean of each measure over the runs, and its range."""
    measures = defaultdict(list)
    for rows in runs:
        for measure, value in rows:
            measures[measure].append(np.atleast_1d(value))
    print(f"\n| {title} | mean | range of the last | runs |\n| --- | --- | --- | --- |")
    for measure, values in measures.items():
        mean, last = ", ".join(f"{v:.2f}" for v in np.mean(values, axis=0)), np.array(values)[:, -1]
        print(
            f"| {measure} | {mean} | {last.min():.2f} to {last.max():.2f} | {len(values)} |",
            flush=True,
        )


def _activerec(*arguments: object) -> None:
    subprocess.run(command(*arguments), check=True, stdout=sys.stderr)
