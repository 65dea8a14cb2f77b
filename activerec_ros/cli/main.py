"""Parses the command line, runs a subcommand, and turns errors into one line."""

import argparse
import errno
import gc
import json
import logging
import os
import signal
import sys
import time

from activerec_ros.cli import (
    accept,
    capture,
    dataset,
    doctor,
    emulate,
    evaluate,
    identify,
    log,
    node,
    report,
    rig,
    samples,
    sim,
    train,
    viewpoints,
)
from activerec_ros.core.errors import InputError

_EXTRAS = {
    "ros": (
        "rclpy",
        "diagnostic_msgs",
        "sensor_msgs",
        "std_msgs",
        "std_srvs",
        "trajectory_msgs",
        "visualization_msgs",
    ),
    "cluster": ("dask", "distributed"),
    "sim": ("collada", "loky", "lxml", "pybullet", "scipy", "trimesh"),
    "train": ("jinja2", "matplotlib", "onnx", "onnxscript", "tensorboard", "timm", "torch"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="activerec",
        description="Active recognition: look, choose the next view, stop when sure.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (
        sim,
        dataset,
        train,
        evaluate,
        report,
        accept,
        doctor,
        capture,
        samples,
        rig,
        identify,
        log,
        emulate,
        viewpoints,
        node,
    ):
        command.register(commands)
    return parser


def main() -> int:
    arguments = build_parser().parse_args(
        namespace=argparse.Namespace(
            started=time.monotonic(), json=False, exit_status=0, failure_status=1, hurried=False
        )
    )
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    logger = logging.getLogger("activerec_ros")
    logger.setLevel(logging.INFO)
    logger.addHandler(_StandardError())
    logger.propagate = False
    results = sys.stdout
    if arguments.json:  # C libraries and child processes print too, so the descriptor itself moves
        results = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def fail(message: str) -> int:
        print(f"activerec: {message}", file=sys.stderr)
        return int(arguments.failure_status)

    try:
        result = arguments.run(arguments)
    except InputError as error:
        return fail(str(error))
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return fail(f"{error}{': free some space, then repeat the command' * full}")
    except ModuleNotFoundError as error:
        for extra, modules in _EXTRAS.items():
            if str(error.name).split(".")[0] in modules:
                advice = "source ROS 2, or " * (extra == "ros")
                return fail(f"{error.name} is missing: {advice}install the [{extra}] extra")
        raise
    except EOFError:
        return fail("the input ended before an answer")
    except KeyboardInterrupt:
        return 130
    if arguments.json:
        print(json.dumps(result), file=results, flush=True)
    if arguments.hurried:  # unloading Fast DDS takes a quarter of a second, and a line is waiting
        gc.collect()  # frees its shared memory
        sys.stdout.flush()
        os._exit(arguments.exit_status)
    return int(arguments.exit_status)


class _StandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)
