"""Teaches parts to a running station on the emulated turntable, and calls it many times.

    python benchmarks/station.py [--calls 1000] [--parts 3]

It prints the wait after a part's last picture, each interface's time beyond the episode itself,
and the memory of the rig's processes along the way. The first call on each placement sees every
side, and the other nine are quick.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import numpy as np
import psutil

from activerec_ros import Client
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig import Rig
from activerec_ros.data.results import latest_records
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.emulator.bench import Bench
from activerec_ros.sim.meshes import load_mesh

ACTIVEREC = [sys.executable, "-m", "activerec_ros"]
NAMESPACE = f"benchmark_{os.getpid()}"
RIG = Rig.model_validate(
    {
        "views": {"azimuths": 12, "elevations": [20]},
        "moves": {"azimuth": 6},
        "joints": {"azimuth": {"name": "turntable", "speed": 360}},
        "settle_seconds": 0.02,
    }
)


class Station:
    def __init__(self, folder: Path) -> None:
        self.log = folder / "log"
        options = "--namespace", NAMESPACE, "--episode-log", str(self.log), "--log-megabytes", "20"
        self.process = subprocess.Popen(
            [*ACTIVEREC, "rig", "--operator", *options],
            cwd=folder,
            env=os.environ | {"XDG_STATE_HOME": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._address, self._token = self.read("Operator's page").split()[-1].split("?")

    def read(self, *words: str) -> str:
        assert self.process.stdout
        return next(line for line in self.process.stdout if any(w in line for w in words))

    def type(self, keys: str) -> None:
        print(keys, file=self.process.stdin, flush=True)

    def identify(self, **request: Any) -> Any:
        address = f"{self._address}api/identify?{self._token}"
        with urlopen(Request(address, json.dumps(request).encode())) as reply:
            return json.load(reply)

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def megabytes(self) -> list[int]:
        rig = psutil.Process(self.process.pid)
        return [process.memory_info().rss >> 20 for process in (rig, *rig.children())]

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


def teach(station: Station, name: str, put_down: Callable[[str], None]) -> None:
    station.type(f"t {name}")
    while "is taught." not in (
        line := station.read("Enter, or n", "[y/N]", "Checking", "is taught.")
    ):
        if "Checking" in line:
            began, cpu = time.monotonic(), station.cpu_seconds()
        elif "[y/N]" in line:
            station.type("y")
        else:
            put_down(name)
            station.type("")
    seconds, cpu = time.monotonic() - began, station.cpu_seconds() - cpu
    print(f"{name}: known {seconds:.1f} s after its last picture ({cpu:.1f} s of CPU)", flush=True)


def by_command(serial: str, quick: bool) -> Any:
    line = [*ACTIVEREC, "identify", "--json", "--namespace", NAMESPACE, "--serial", serial]
    return json.loads(subprocess.run(line + ["--quick"] * quick, capture_output=True).stdout)


def call(station: Station, calls: int, names: list[str], put_down: Callable[[str], None]) -> None:
    overheads, endings = defaultdict(list), Counter[str]()
    with Client(NAMESPACE) as client:
        ways: Any = {"command": by_command, "HTTP": station.identify, "Client": client.identify}
        for number in range(calls):
            if number % 10 == 0:
                put_down(name := names[number // 10 % len(names)])
            way = "command" if number % 10 == 9 else "HTTP" if number % 2 else "Client"
            began = time.monotonic()
            result = ways[way](serial=str(number), quick=number % 10 > 0)
            seconds, (record,) = time.monotonic() - began, latest_records(station.log, 1)
            assert result["serial"] == record.serial == str(number), result
            overheads[way].append(1000 * (seconds - record.seconds))
            endings[result["reason"] or ("right" if result["label"] == name else "wrong")] += 1
            endings["views"] += result["views"]
            if (number + 1) % 100 == 0:
                print(f"{number + 1} calls: {station.megabytes()} MB, {dict(endings)}")
                show(overheads)


def show(overheads: dict[str, list[float]]) -> None:
    for way, values in overheads.items():
        median, high = np.quantile(values, [0.5, 0.95])
        print(f"  {way}: {median:.0f} ms beyond the episode; {high:.0f} ms at the 95th percentile")
    print(f"  load average: {os.getloadavg()[0]:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    parser.add_argument("--parts", type=int, default=3)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_demo_parts(folder / "parts")
        files = sorted(folder.glob("parts/*/*.ply"))
        chosen = files[:: len(files) // arguments.parts][: arguments.parts]
        meshes = {file.stem: load_mesh(file) for file in chosen}
        with closing(Bench(RIG, "grbl", max(m.radius for m in meshes.values()), 112)) as bench:
            bench.webcam.lag = 0
            (folder / "rig.yaml").write_text(
                bench.rig_file().replace("latency: 0.5", "latency: 0.1, timeout: 10")
            )

            def put_down(label: str) -> None:
                bench.put_down(meshes[label], Placement.random(rng))

            with closing(Station(folder)) as station:
                for label in meshes:
                    teach(station, label, put_down)
                call(station, arguments.calls, list(meshes), put_down)


if __name__ == "__main__":
    main()
