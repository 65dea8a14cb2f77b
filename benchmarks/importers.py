"""How each importer's CPU time grows with an input ten times as large.

    python benchmarks/importers.py [CASE ...]

It makes its own files, and does all work in this process. A ratio of 10 is linear growth.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import trimesh

from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.editing import add_store
from activerec_ros.data.feature_import import import_features
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.panorama_import import PanoramaSettings, import_panoramas
from activerec_ros.data.photo_import import import_photos
from activerec_ros.data.photo_listing import photos_by_table
from activerec_ros.data.store import ViewStore
from activerec_ros.data.workers import Workers

Import = Callable[[], object]
PLACEMENTS = 2
"""Few, so that drawing does not hide the time to read a file."""


class OwnProcess(Workers):
    def map(self, work, tasks, result_bytes=1):
        return map(work, tasks)


def copies(first: Path, count: int) -> None:
    for number in range(1, count):
        shutil.copy(first, first.with_stem(str(number)))


def picture(width: int, height: int, seed: int = 0) -> np.ndarray:
    noise = np.random.default_rng(seed).integers(256, size=(48, 64, 3), dtype=np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def meshes(source: Path, out: Destination, count=1, faces=20_000, suffix="stl") -> Import:
    ring = trimesh.creation.torus(30, 10, major_sections=faces // 200, minor_sections=100)
    ring.export(source / f"0.{suffix}")
    copies(source / f"0.{suffix}", count)
    return partial(
        import_meshes, source, out, RenderSettings(load_rig("turntable"), 64, PLACEMENTS)
    )


def photos(source: Path, out: Destination, shoots=4, width=320, stops=36, deep=False) -> Import:
    rows, suffix = ["file,label,index"], "tif" if deep else "jpg"
    for shoot in range(shoots):
        pixels = picture(width, width * 3 // 4, shoot)
        first = source / f"{shoot}/0.{suffix}"
        first.parent.mkdir()
        cv2.imwrite(str(first), 16 * pixels[..., 0].astype(np.uint16) if deep else pixels)
        copies(first, stops)
        rows += [f"{shoot}/{stop}.{suffix},part {shoot},{stop}" for stop in range(stops)]
    (source / "list.csv").write_text("\n".join(rows))
    rig = load_rig("turntable")
    return lambda: import_photos(photos_by_table(source, source / "list.csv"), out.folder, rig)


def panoramas(source: Path, out: Destination, count=1, width=2048) -> Import:
    cv2.imwrite(str(source / "0.jpg"), picture(width, width // 2))
    copies(source / "0.jpg", count)
    return partial(
        import_panoramas, source, out, PanoramaSettings(load_rig("panorama"), placements=PLACEMENTS)
    )


def features(source: Path, out: Destination, count: int) -> Import:
    np.save(source / "0.npy", np.ones((32, 512), np.float32))
    copies(source / "0.npy", count)
    return partial(import_features, source, out, load_rig("panorama"))


def samples(source: Path, out: Destination, shoots: int) -> Import:
    photos(source, out, shoots, stops=12)()
    return partial(add_store, out.folder, ViewStore(shutil.copytree(out.folder, source / "again")))


CASES = {
    "meshes": (meshes, "count", 1),
    **{
        f"{suffix}-faces": (partial(meshes, suffix=suffix), "faces", 20_000)
        for suffix in ("stl", "obj", "ply", "glb", "dae", "3mf")
    },
    "photo-shoots": (photos, "shoots", 8),
    "photo-pixels": (
        lambda *to, area: photos(*to, 1, int((area * 4 / 3) ** 0.5)),
        "area",
        1_200_000,
    ),
    "deep-photo-shoots": (partial(photos, deep=True), "shoots", 8),
    "panoramas": (panoramas, "count", 1),
    "panorama-pixels": (
        lambda *to, area: panoramas(*to, 1, 2 * int((area / 2) ** 0.5)),
        "area",
        2**22,
    ),
    "features": (features, "count", 500),
    "samples-add": (samples, "shoots", 24),
}
"""How to prepare it, what grows, and the usual amount of that."""


def cpu_seconds(prepare: Callable[..., Import], **amount: int) -> float:
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as out:
        run = prepare(Path(source), Destination(Path(out), workers=OwnProcess()), **amount)
        started = time.process_time()
        run()
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASE", nargs="*", help=", ".join(CASES))
    cv2.setNumThreads(1)
    cpu_seconds(meshes, faces=1000)  # loads the libraries
    print(
        "| case | usual input | CPU seconds | ten times as large | ratio |\n" + "| --- " * 5 + "|"
    )
    for name in parser.parse_args().cases or CASES:
        prepare, what, usual = CASES[name]
        small, large = (cpu_seconds(prepare, **{what: times * usual}) for times in (1, 10))
        row = f"| {name} | {what} {usual:,} | {small:.2f} | {large:.2f} | {large / small:.1f} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
