"""Running a program, with its time and peak memory."""

import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from .paths import HECTAD


class BenchmarkError(Exception):
    """A program failed or ran out of time."""


class TimedRun(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float = float("nan")
    output: str = ""


def run(*command: object, timeout: float = 600) -> TimedRun:
    # A child of this large process would inherit its peak memory; one of GNU time does not.
    command_arguments = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as peak:
        cpu, start = _get_children_cpu(), time.perf_counter()
        with subprocess.Popen(
            ["time", "--format=%M", f"--output={peak.name}", *command_arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        ) as process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                raise BenchmarkError(f"over {timeout:g} s: {' '.join(command_arguments)}") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise BenchmarkError(f"{' '.join(command_arguments)}\n{errors.strip()[-1000:]}")
        return TimedRun(seconds, int(peak.read()) / 1024, _get_children_cpu() - cpu, output)


def _get_children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def hectad(*arguments: object, timeout: float = 600, **options: object) -> TimedRun:
    return run(HECTAD, *arguments, *format_flags(options), timeout=timeout)


def format_flags(options: Mapping[str, object]) -> list[str]:
    """Named arguments, as the command line spells them."""
    command_arguments = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        values = value if isinstance(value, list) else [value]
        command_arguments += [flag if item is True else f"{flag}={item}" for item in values]
    return command_arguments


def median(runs: list[TimedRun]) -> TimedRun:
    return sorted(runs)[(len(runs) - 1) // 2]


def run_interleaved(*candidates: Callable[[], TimedRun], rounds: int = 3) -> list[TimedRun]:
    """Each one's median run. They take turns, so that other load falls on all alike."""
    runs = [[candidate() for candidate in candidates] for _ in range(rounds)]
    return [median(list(command_runs)) for command_runs in zip(*runs)]
