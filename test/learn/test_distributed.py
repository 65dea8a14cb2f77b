"""Training in several processes, started with the manual's own `torchrun` line."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import activerec

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.history import History
from activerec_ros.evaluate.scores import evaluate

MEMBER = """
import contextlib, pathlib, psutil, torch
from activerec_ros.learn.distributed import WorkerFinished, ProcessGroup

def gloo_runs():
    return any("gloo" in p.read_text() for p in pathlib.Path("/proc/self/task").glob("*/comm"))

group = ProcessGroup()
assert group.broadcast(group.rank + 7) == 7
for process in (psutil.Process(), psutil.Process().parent()):
    for connection in process.net_connections("tcp"):
        if connection.status == "LISTEN":
            print(f"[{connection.laddr.ip}]", flush=True)
layer = torch.nn.Linear(1, 1)
torch.optim.AdamW(layer.parameters())

def step():
    shared = group.data_parallel(layer)
    shared(torch.tensor([1.0 + group.rank])).backward()

step()
assert layer.weight.grad == 1.5
print(f"before {group.broadcast(True) and gloo_runs()}")
with contextlib.suppress(WorkerFinished):
    group.release_workers()
print(f"after {gloo_runs()}")
"""


def torchrun(*arguments):
    # In a network that has only loopback, a wrong address cannot be reached from outside.
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec env "$@"', "sh"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    page = (Path(__file__).parents[2] / "docs" / "speed.md").read_text()
    line = re.search(r"(?s)\n(\S+ torchrun .*?)--nproc-per-node", page)[1].replace("\\\n", " ")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    result = activerec(
        *arguments,
        command=[*isolated, *shlex.split(line), "--nproc-per-node=2"],
        env=os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""},
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def members_output(tmp_path_factory):
    (script := tmp_path_factory.mktemp("group") / "member.py").write_text(MEMBER)
    return torchrun(script)


def test_it_listens_only_on_loopback(members_output):
    assert set(re.findall(r"\[([\d.:]+)\]", members_output)) == {"127.0.0.1"}


def test_a_dismissed_group_leaves_no_thread_that_could_abort_the_exit(members_output):
    assert (members_output.count("before True"), members_output.count("after False")) == (2, 2)


@pytest.mark.parametrize(("recipe", "episodes"), [("look-ahead", 12_032), ("default", 6000)])
def test_the_processes_share_the_training(toy_store, tmp_path, recipe, episodes):
    options = "--recipe", recipe, "--episodes", episodes, "--set", "batch_size=32"
    output = torchrun("-m", "activerec_ros", "train", toy_store.folder, "--out", tmp_path, *options)
    assert output.count("trained in") == 1
    bundle = Bundle(tmp_path)
    assert bundle.manifest.training["processes"] == 2
    assert np.sum(History.of(tmp_path).visits) <= 5 * episodes / 2  # the leader's half
    assert evaluate(bundle, toy_store)["accuracy"][4] > 0.9
