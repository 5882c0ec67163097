"""What jtool says while it works: notes go to the `jtool` logger, progress bars to stderr."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("jtool")


@contextmanager
def without_repeats(said: set[object], gist: Callable[[str], object] = str) -> Iterator[list[str]]:
    """In the block, log only the messages whose `gist` is not in `said`, and add it.

    Yields a list that gains each warning that is logged.
    """
    notes: list[str] = []

    def is_new(record: logging.LogRecord) -> bool:
        if (key := gist(record.getMessage())) in said:
            return False
        said.add(key)
        if record.levelno >= logging.WARNING:
            notes.append(record.getMessage())
        return True

    log.addFilter(is_new)
    try:
        yield notes
    finally:
        log.removeFilter(is_new)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that no name can steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """`printable`, with a space for each line end."""
    return printable(text.replace("\n", " "))


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show the main thread's progress on a terminal, and yield the function that advances it."""
    if not total or threading.current_thread() is not threading.main_thread():
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)
