"""Chooses the device that training runs on."""

import logging
import os
import re

import torch

from activerec_ros.core.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto", processes: int = 1) -> torch.device:
    """`auto` takes a CUDA GPU if torch can compute on one. A GPU that was asked for must work."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise InputError(f"--device takes auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if processes > 1 and ":" in name:
        raise InputError("torchrun gives each process its own GPU: use CUDA_VISIBLE_DEVICES")
    device = torch.device(name if ":" in name else f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    problem = _why_unusable(device)
    if not problem:
        torch.cuda.set_device(device)
        return device
    # A process that fell back alone would leave the others waiting for it.
    if name != "auto" or processes > 1:
        raise InputError(f"torch cannot compute on {device} ({problem}): use --device cpu")
    log.warning("Training on the CPU, since torch cannot compute on %s (%s).", device, problem)
    return torch.device("cpu")


def _why_unusable(device: torch.device) -> str | None:
    """A GPU that is too old for this torch counts as available, and fails at its first kernel."""
    if not torch.cuda.is_available():
        return "it finds no CUDA GPU"
    try:
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None
