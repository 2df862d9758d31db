"""The time that each stage of a job takes, with progress bars on request."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Stages:
    """Time stages with ``with stages("Describe", total) as advance``.

    Attributes
    ----------
    show : bool
        Draw a progress bar on standard error for each stage.
    seconds : dict
        The total time of the stages of each name.
    """

    show: bool = False
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, name: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Run one stage, yielding a function that takes the number of newly finished items."""
        start = time.perf_counter()
        with _progress_bar(name, total) if self.show else _no_bar() as advance:
            yield advance
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start


@contextmanager
def _no_bar() -> Iterator[Callable[[int], None]]:
    yield lambda count: None


@contextmanager
def _progress_bar(name: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = [
        TextColumn("{task.description:<26}", markup=False),
        BarColumn(30),
        TimeElapsedColumn(),
    ]
    counter = TextColumn("{task.fields[counter]}")
    with Progress(*columns, counter, console=Console(stderr=True), refresh_per_second=4) as bar:
        task, done = bar.add_task(name, total=total, counter=""), 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            bar.update(task, completed=done, counter=f"{done:,}" + (f"/{total:,}" if total else ""))

        yield advance
        bar.update(task, total=1, completed=1)
