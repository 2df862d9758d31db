"""Produce items on another thread while the caller works on the earlier ones."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing


def read_ahead[T](
    items: Generator[T], size: Callable[[T], int], capacity: int
) -> Generator[list[T]]:
    """Yield, in order, all the items that are ready each time that the caller asks.

    The producer pauses once the waiting items' sizes reach ``capacity``. Its error is raised after
    the items before it, and it stops when this generator is closed.
    """
    changed = threading.Condition()
    ready: list[T] = []
    errors: list[BaseException] = []
    load, wanted, finished = 0, True, False

    def produce() -> None:
        nonlocal load, finished
        try:
            with closing(items):
                for item in items:
                    with changed:
                        ready.append(item)
                        load += size(item)
                        changed.notify()
                        while wanted and load >= capacity:
                            changed.wait()
                        if not wanted:
                            return
        except BaseException as error:
            errors.append(error)
        finally:
            with changed:
                finished = True
                changed.notify()

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        while True:
            with changed:
                while not (ready or finished):
                    changed.wait()
                batch, ready, load = ready, [], 0
                changed.notify()
            if not batch:
                break
            yield batch
    finally:
        with changed:
            wanted = False
            changed.notify()
        producer.join()
    if errors:
        raise errors[0]
