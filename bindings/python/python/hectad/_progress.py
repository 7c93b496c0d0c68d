"""The count that a long run shows when no `progress` function is given."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ._options import Progress

_DISPLAY_DELAY_SECONDS = 2


@contextmanager
def progress_counter(steps: str) -> Iterator[Progress]:
    """Counts on one line of a terminal or a notebook, and writes nothing to a log."""
    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    start, displayed_line = time.monotonic(), ""

    def show(completed_count: int, total_count: int) -> None:
        nonlocal displayed_line
        line = f"{completed_count:,} of {total_count:,} {steps}"
        if (
            is_interactive
            and line != displayed_line
            and time.monotonic() - start > _DISPLAY_DELAY_SECONDS
        ):
            displayed_line = line
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if displayed_line:
            print(f"\r{' ' * len(displayed_line)}\r", end="", file=sys.stderr, flush=True)
