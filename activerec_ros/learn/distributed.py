"""The processes of a `torchrun`. They share a recipe's long stages; rank 0 does the rest."""

import atexit
import importlib
import os
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from activerec_ros.learn.devices import choose_device


class WorkerFinished(Exception):
    """Raised in every process but the main one, once the shared stages are over."""


class ProcessGroup:
    """Without `torchrun` there is one process, and every method does nothing."""

    def __init__(self, device: str = "auto") -> None:
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if "RANK" in os.environ else 1
        self.rank, self.device = 0, choose_device(device, self.size)
        if self.size > 1:
            # Imported later, as optimisers do, it would hold the group in its default arguments.
            # The group's threads would then outlive it, and could abort the process at exit.
            importlib.import_module("torch.distributed.nn")
            backend = "gloo" if self.device.type == "cpu" else "cpu:gloo,cuda:nccl"
            distributed.init_process_group(backend, **_stay_local(self.size))
            self.rank = distributed.get_rank()
            atexit.register(self._leave)  # an error must not end in an abort, either

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def broadcast(self, value: Any) -> Any:
        """Returns the main process's value in every process."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def data_parallel(self, module: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the processes."""
        if self.size == 1:
            return module
        # Recipes train some parts only in some phases, and keep their own statistics in buffers.
        return DistributedDataParallel(module, broadcast_buffers=False, find_unused_parameters=True)

    def release_workers(self) -> None:
        self._leave()
        if not self.is_main:
            raise WorkerFinished

    def _leave(self) -> None:
        if self.size > 1:
            self.size = 1
            distributed.destroy_process_group()


def _stay_local(size: int) -> dict[str, Any]:
    """Keeps a group on one machine off the network. Returns options for `init_process_group`."""
    if os.environ.get("LOCAL_WORLD_SIZE") != str(size):
        return {}
    for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(variable, "lo")
    error_file = os.environ.get("TORCHELASTIC_ERROR_FILE")
    if not error_file:
        return {}
    # A TCP store listens on every interface. This folder is private to torchrun's attempt.
    store = distributed.FileStore(str(Path(error_file).parents[1] / "store"), size)  # type: ignore[attr-defined]
    return {"store": store, "rank": int(os.environ["RANK"]), "world_size": size}
