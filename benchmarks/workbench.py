"""Makes stores and bundles through the command line, keeping whatever is already finished."""

import json
import subprocess
import sys
from pathlib import Path

from activerec_ros.core.bundle import Bundle
from activerec_ros.data.store import ViewStore


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def store(self, name: str, meshes: Path, *options: object) -> ViewStore:
        out = self.folder / name
        manifest = out / "manifest.json"
        if not (manifest.exists() and json.loads(manifest.read_bytes())["complete"]):
            _activerec("dataset", "meshes", meshes, "--out", out, *options)
        return ViewStore(out)

    def bundle(self, store: ViewStore, **options: object) -> Bundle:
        settings = "-".join(f"{key}={Path(str(value)).name}" for key, value in options.items())
        out = self.folder / f"{store.folder.name}-{settings}"
        if not (out / "manifest.json").exists():
            flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
            _activerec("train", store.folder, "--out", out, "--resume", *flags)
        return Bundle(out, threads=0)


def _activerec(*arguments: object) -> None:
    command = [sys.executable, "-m", "activerec_ros", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)
