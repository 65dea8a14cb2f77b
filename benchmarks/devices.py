"""Trains every shipped recipe briefly on pictures of noise, and times it on each device.

Nothing is exported. Each time includes building the networks, and all but the first recipe on a
device find its kernels loaded. A recipe whose pretrained weights cannot be fetched is named.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from in_memory import train_in_memory

from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import shipped_configs
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.store import Sample, StoreManifest, ViewStore
from activerec_ros.data.store_writer import StoreWriter


def noise_store(folder: Path) -> ViewStore:
    """Of the test-bed's shape, and needing no renderer. A step's time does not depend on pixels."""
    manifest, rng = StoreManifest.for_photographs(load_rig("sphere"), 32), np.random.default_rng(0)
    with closing(StoreWriter(folder, manifest)) as writer:
        for number in range(72):
            split = "train" if number < 64 else "val"
            sample = Sample(label=str(number % 8), object=str(number), split=split)
            writer.add(sample, rng.integers(256, size=manifest.block_shape, dtype=np.uint8))
        writer.commit(complete=True)
    return ViewStore(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", metavar="DEVICE", nargs="+", help="such as cuda cpu")
    parser.add_argument("--recipes", nargs="+", default=list(shipped_configs("recipe")))
    parser.add_argument("--episodes", type=int, default=2048)
    arguments = parser.parse_args()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    with tempfile.TemporaryDirectory() as folder:
        store = noise_store(Path(folder) / "store")
        for name in arguments.recipes:
            changes = ["encoder=small"] if name == "default" else []
            if name.startswith("paper"):
                changes = ["recognition_epochs=2", "adversary_epochs=1"]
            for device in arguments.devices:
                started = time.monotonic()
                try:
                    _, history = train_in_memory(
                        store, name, changes, arguments.episodes, 0, device
                    )
                except InputError as error:
                    print(f"| `{name}` | {device} | not run: {error} |", flush=True)
                    continue
                losses = [curve[-1][1] for key, curve in history.curves.items() if "loss" in key]
                seconds = time.monotonic() - started
                print(f"| `{name}` | {device} | {seconds:.2f} s | losses {losses} |", flush=True)


if __name__ == "__main__":
    main()
