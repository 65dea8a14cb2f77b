import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

MEMBER = """
import psutil
from activerec_ros.learn.distributed import ProcessGroup
group = ProcessGroup()
assert group.broadcast(group.rank + 7) == 7
for process in (psutil.Process(), psutil.Process().parent()):
    for connection in process.net_connections("tcp"):
        if connection.status == "LISTEN":
            print(f"[{connection.laddr.ip}]", flush=True)
group.broadcast(None)
"""


def test_torchrun_as_documented_listens_only_on_loopback(tmp_path):
    isolated = ["unshare", "-rn", "sh", "-c"]
    if subprocess.run([*isolated, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    page = (Path(__file__).parents[2] / "docs" / "speed.md").read_text()
    command = re.search(r"(?s)\n(\S+ torchrun .*?)--nproc-per-node", page)[1]
    (tmp_path / "member.py").write_text(MEMBER)
    result = subprocess.run(
        [*isolated, f"ip link set lo up && {command} --nproc-per-node 2 {tmp_path}/member.py"],
        env=os.environ
        | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "CUDA_VISIBLE_DEVICES": "",
        },
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert result.returncode == 0, result.stderr
    assert set(re.findall(r"\[([\d.:]+)\]", result.stdout)) == {"127.0.0.1"}
