"""Runs the product as users do."""

import json
import subprocess
import sys

ACTIVEREC = [sys.executable, "-m", "activerec_ros"]


def activerec(*arguments, command=ACTIVEREC, **options):
    return subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def activerec_json(*arguments, **options):
    result = activerec(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)
