"""A progress bar on standard error, or a line now and then where that is no terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

_LINE_SECONDS = 30


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes the activity and the share that is done."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task, printed = bar.add_task("starting", total=1), time.monotonic()

        def report(activity: str, share: float) -> None:
            nonlocal printed
            bar.update(task, description=activity, completed=share)
            if bar.disable and time.monotonic() - printed > _LINE_SECONDS:
                printed = time.monotonic()
                console.out(f"{activity}: {share:.0%}")

        yield report
