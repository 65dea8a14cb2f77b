"""`kill -9` and a full disk lose nothing, and leave nothing that looks complete."""

import resource
import subprocess
from contextlib import suppress

import psutil
import pytest
from commands import ACTIVEREC, activerec
from deployment import conversation
from rigs import until

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.demo_parts import write_demo_parts


def kill_when_larger(line, path, size):
    with subprocess.Popen([*ACTIVEREC, *map(str, line)], stderr=subprocess.DEVNULL) as process:
        while not (path.exists() and path.stat().st_size > size):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.01)
        process.kill()


def fill_disk_at(line, path, size, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    result = activerec(*line, preexec_fn=limit, **options)
    assert "free some space" in result.stderr
    assert "Traceback" not in result.stderr
    return result.stdout


CRASHES = pytest.mark.parametrize("crash", [kill_when_larger, fill_disk_at])


@pytest.fixture(scope="module")
def rendering(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendering")
    write_demo_parts(folder / "parts")
    line = "dataset", "meshes", folder / "parts", "--size", 32, "--placements", 2, "--out"
    assert activerec(*line, folder / "whole").returncode == 0
    return line, folder / "whole"


@CRASHES
def test_dataset_resumes_to_the_same_store(rendering, tmp_path, crash):
    line, whole = rendering
    crash((*line, tmp_path), tmp_path / "pictures.bin", 1_500_000)
    with pytest.raises(InputError, match="incomplete"):
        ViewStore(tmp_path)
    assert activerec(*line, tmp_path).returncode == 0
    for name in ("manifest.json", "pictures.bin"):
        assert (tmp_path / name).read_bytes() == (whole / name).read_bytes()


@CRASHES
def test_train_resumes(toy_store, tmp_path, crash):
    line = "train", toy_store.folder, "--out", tmp_path, "--recipe", "paper", "--episodes", 1500
    crash(line, tmp_path / "checkpoint.pt", 1_000_000)
    with pytest.raises(InputError, match="is no bundle"):
        Bundle(tmp_path)
    assert activerec(*line, "--resume").returncode == 0
    assert Bundle(tmp_path).manifest.training["episodes"] == 1536
    assert not [path for path in tmp_path.iterdir() if path.suffix in (".pt", ".draft")]


@pytest.mark.parametrize("mishap", ["kill", "full of pictures", "full of manifest"])
def test_capture_keeps_every_whole_placement_and_goes_on(workshop, mishap):
    store, rig = workshop.folder / "store", workshop.rig(views={"azimuths": 2, "elevations": [20]})
    size = 64 if mishap == "full of pictures" else 16
    line = "capture", 500 * "m", "--rig", rig, "--out", store, "--size", size, "--placements"
    workshop.place("mug_heart")
    assert "placements added: 1;" in activerec(*line, 1, input="\n").stdout
    first = ViewStore(store).blocks[0].copy()
    if mishap == "kill":
        with conversation(*line, 2) as (process, _):
            process.stdin.write(b"\n")
            until(lambda: workshop.steppers.moving)
        until(lambda: not workshop.steppers.moving)
    else:
        largest = max(path.stat().st_size for path in store.iterdir())
        limit = largest + (first.nbytes // 2 if mishap == "full of pictures" else 700)
        assert "placements added: 0;" in fill_disk_at((*line, 2), store, limit, input="\n")
    assert len(ViewStore(store).samples) == 1
    assert "placements added: 1;" in activerec(*line, 2, input="\n").stdout
    assert (ViewStore(store).blocks[0] == first).all()
    assert (store / "pictures.bin").stat().st_size == 2 * first.nbytes


def test_a_killed_import_takes_its_workers_with_it(rendering, tmp_path):
    line = *ACTIVEREC, *map(str, (*rendering[0], tmp_path, "--placements", 100))
    with psutil.Popen(line, stderr=subprocess.DEVNULL) as process:
        while not ((tmp_path / "pictures.bin").exists() and process.children()):
            with pytest.raises(psutil.TimeoutExpired):
                process.wait(0.01)
        workers = process.children(recursive=True)
        process.kill()

    def running(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() != psutil.STATUS_ZOMBIE

    until(lambda: not any(map(running, workers)))


def test_a_first_write_that_was_cut_short_does_not_block_the_folder(rendering, tmp_path):
    (tmp_path / ".manifest.json.draft").write_text("{")
    assert activerec(*rendering[0], tmp_path).returncode == 0
