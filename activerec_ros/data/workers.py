"""Spreads work over this machine's cores, or over a Dask cluster."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from typing import Any, TypeVar

import loky

from activerec_ros.core.errors import InputError

log = logging.getLogger(__name__)
Task = TypeVar("Task")
Result = TypeVar("Result")
_TASKS_AHEAD, _WAITING_BYTES = (2, 64), 1 << 30
"""For each worker, and in all. Results wait in memory while an earlier task is still running."""
_CONNECT_SECONDS, _WATCH_SECONDS = 10, 0.2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Workers(ExitStack):
    """Args:
    scheduler: the address of a Dask scheduler, whose workers see the same files as we do.
    """

    def __init__(self, scheduler: str | None = None) -> None:
        super().__init__()
        self._cluster: Any = None
        self._deaths: tuple[type[Exception], ...] = (BrokenExecutor,)
        if scheduler:
            import distributed

            try:
                client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
            except (OSError, ValueError):
                raise InputError(f"no Dask scheduler answers at {scheduler}") from None
            self._cluster, self._deaths = self.enter_context(client), (distributed.KilledWorker,)
            if not self._cluster.nthreads():
                log.warning("Waiting for a worker to join the scheduler at %s.", scheduler)

    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], result_bytes: int = 1
    ) -> Iterator[Result | InputError]:
        """In order. A task with bad input yields its error, and the others go on."""
        running: deque[Future[Result | InputError]] = deque()
        try:
            for number, task in enumerate(tasks):
                try:
                    pool, window = self._pool(), self._window(result_bytes)
                    for ahead in tasks[number + len(running) : number + window]:
                        running.append(pool.submit(_attempt, work, ahead))
                    result = running.popleft().result()
                except self._deaths:
                    running.clear()
                    result = self._alone(work, task)
                yield result
        finally:
            if running and not self._cluster:
                loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)

    def _window(self, result_bytes: int) -> int:
        """How many tasks run or wait. A cluster's workers may come and go."""
        cores = sum(self._cluster.nthreads().values()) if self._cluster else loky.cpu_count()
        least, most = (max(cores, 1) * count for count in _TASKS_AHEAD)
        return max(least, min(most, _WAITING_BYTES // result_bytes))

    def _alone(self, work: Callable[[Task], Result], task: Task) -> Result | InputError:
        """A dying worker takes others' tasks with it, so only a second death blames this one."""
        try:
            return self._pool().submit(_attempt, work, task).result()
        except self._deaths:
            return InputError(f"{task} crashed its worker twice: is there too little memory?")

    def _pool(self) -> Executor:
        if self._cluster:
            return self._cluster.get_executor(pure=False)
        return loky.get_reusable_executor(
            env=_ONE_THREAD, initializer=_end_with, initargs=(os.getpid(),)
        )


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _attempt(work: Callable[[Task], Result], task: Task) -> Result | InputError:
    try:
        return work(task)
    except InputError as error:
        return error
    except OSError as error:
        return InputError(str(error))
