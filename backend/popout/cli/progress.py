"""A progress bar for long commands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(message: str) -> Iterator[Callable[[float, str], None]]:
    """Show a bar on a terminal, and give a function of the fraction done and a message."""
    console = Console(stderr=True)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    text = TextColumn("{task.description}", markup=False)
    shown = console.is_terminal or console.is_jupyter
    with Progress(*columns, text, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(message, total=1)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=message)
