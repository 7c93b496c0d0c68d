"""Figures and tables as docs/performance.md shows them."""

from collections.abc import Iterable, Iterator, Sequence

from .timing import TimedRun

Rows = Iterator[list[str]]


def format_number(value: float) -> str:
    """Two significant digits, but all of those before the point."""
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def format_duration(seconds: float) -> str:
    return (
        f"{format_number(seconds)} s" if seconds >= 0.1 else f"{format_number(1000 * seconds)} ms"
    )


def format_cost(run: TimedRun) -> str:
    size = run.megabytes
    memory = f"{size / 1024:.1f} GB" if size >= 1024 else f"{size:.0f} MB"
    return f"{format_duration(run.seconds)}, {memory}"


def format_ratio(peer_result: float, hectad_result: float) -> str:
    return format_number(peer_result / hectad_result)


def format_excess(seconds: float, base_seconds: float) -> str:
    """As a share, unless the base is too short for one to say much."""
    extra_seconds = seconds - base_seconds
    if extra_seconds > base_seconds or base_seconds < 0.001:
        return f"{'+' if extra_seconds >= 0 else '-'}{format_duration(abs(extra_seconds))}"
    return f"{extra_seconds / base_seconds:+.0%}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as soon as it has been measured."""
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
