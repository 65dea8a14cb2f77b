"""Trains the networks that the package ships, on a GPU if there is one."""

import argparse
import logging
from pathlib import Path

import torch

from activerec_ros.learn.verifier.export import export
from activerec_ros.learn.verifier.losses import Objective
from activerec_ros.learn.verifier.pretraining import pretrain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="gets weights.pt and the two graphs")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--groups", type=int, default=40, help="random parts in a batch")
    parser.add_argument("--start", type=Path, help="an earlier run's weights.pt, to go on from")
    parser.add_argument("--rate", type=float, default=1, help="a factor for the learning rates")
    parser.add_argument("--seed", type=int, default=0, help="give each run its own")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("activerec_ros").setLevel(logging.INFO)
    torch.manual_seed(options.seed)
    objective, weights = Objective(), options.out / "weights.pt"
    if options.start:
        objective.load_state_dict(torch.load(options.start, "cpu"))
    options.out.mkdir(parents=True, exist_ok=True)
    pretrain(objective, weights, 60 * options.minutes, options.groups, options.rate, options.seed)
    export(objective.cpu(), options.out)


if __name__ == "__main__":
    main()
