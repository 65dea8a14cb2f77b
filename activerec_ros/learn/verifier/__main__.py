"""Trains the networks that the package ships. It goes on after an interruption."""

import argparse
import logging
import multiprocessing
from pathlib import Path

import torch

from activerec_ros.learn.verifier.export import export
from activerec_ros.learn.verifier.losses import Comparing, Finding
from activerec_ros.learn.verifier.pretraining import pretrain, render_stock
from activerec_ros.learn.verifier.rendering import whole_pictures, windows

_FIRST_WINDOWS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="gets the pictures, weights and graphs")
    parser.add_argument("--scale", type=float, default=1, help="of the pictures and the time")
    options = parser.parse_args()
    work, scale = options.work, options.scale
    logging.basicConfig(format="%(message)s")
    logging.getLogger("activerec_ros").setLevel(logging.INFO)
    torch.set_num_threads(max(torch.get_num_threads() - 1, 1))  # one core renders

    finding, comparing = Finding(), Comparing()
    render_stock(whole_pictures, work / "whole", round(3000 * scale))
    render_stock(windows, work / "windows", round(_FIRST_WINDOWS * scale))
    arguments = windows, work / "windows", round(12_000 * scale)
    multiprocessing.get_context("spawn").Process(
        None, render_stock, args=arguments, daemon=True
    ).start()
    pretrain(finding, work / "whole", work / "finding.pt", 8, 75 * 60 * scale)
    pretrain(comparing, work / "windows", work / "comparing.pt", 16, 160 * 60 * scale)
    export(finding, comparing, work)


if __name__ == "__main__":
    main()
