"""Spreads work over all cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from activerec_ros.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_in_order(
    work: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[Result | InputError]:
    """A task with bad input yields its error, and the others go on."""
    parallel = Parallel(n_jobs=-1, return_as="generator", batch_size=1, pre_dispatch="4*n_jobs")
    yield from parallel(delayed(_attempt)(work, task) for task in tasks)


def _attempt(work: Callable[[Task], Result], task: Task) -> Result | InputError:
    try:
        return work(task)
    except InputError as error:
        return error
