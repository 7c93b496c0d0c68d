"""Making calls through the command line, Rust, R and Python."""

import dataclasses
import json
import shutil
import sys
from pathlib import Path

from .cases import Call
from .paths import BENCHMARKS, RELEASE_DIRECTORY
from .timing import TimedRun, format_flags, hectad, median, run

TIMEOUT = 60

CALLERS: dict[str, list[object]] = {
    "rust": [RELEASE_DIRECTORY / "hectad-caller"],
    "r": ["Rscript", BENCHMARKS / "callers/call.R"],
    "python": [sys.executable, BENCHMARKS / "callers/call.py"],
}
INTERFACES = ["command", *CALLERS]


def command_arguments(call: Call) -> list[object]:
    """The arguments of `hectad` that do what a function does."""
    out = f"--out={call.out or 'table.csv'}"
    commands: dict[str, list[object]] = {
        "read": ["visits", call.data, "--summary"],
        "visits": ["visits", call.data, out],
        "fit": ["fit", call.data, "--json"],
        "sites": ["fit", call.data, "--sites-out=table.csv"],
        "draws": ["fit", call.data, "--draws-out=table.csv"],
        "diagnose": ["diagnose", call.data],
        "compare": ["compare", *call.fits],
        "effects": ["predict", *call.fits, "--effects"],
        "predict": ["predict", *call.fits, call.data, out],
        "score": ["score", call.data, out],
        "plan": ["plan", call.data, out],
        "simulate": ["simulate", out],
        "study": ["study", call.options.get("study"), *([out] if call.out else [])],
        "validate": ["validate", call.data],
        "analyse": ["analyse", call.data, out],
    }
    options = {name: value for name, value in call.options.items() if name != "study"}
    return [*commands[call.function], *format_flags(options | call.reading | call.tables)]


def run_command_once(call: Call) -> TimedRun:
    # An analysis would resume from the last run's directory.
    if call.out and Path(call.out).is_dir():
        shutil.rmtree(call.out)
    return hectad(*command_arguments(call), timeout=TIMEOUT)


def _time_command(call: Call) -> TimedRun:
    runs: list[TimedRun] = []
    while not call.has_run_enough([completed_run.seconds for completed_run in runs]):
        runs.append(run_command_once(call))
    return median(runs)


def measure(interface: str, calls: list[Call], *arguments: str) -> list[TimedRun]:
    """Each call's median run. Give the smallest first, since one process makes them all."""
    if interface == "command":
        return [_time_command(call) for call in calls]
    listing = Path("calls.json")
    listing.write_text(json.dumps([dataclasses.asdict(call) for call in calls], default=str))
    completed_run = run(*CALLERS[interface], listing, *arguments, timeout=TIMEOUT * len(calls))
    lines = map(str.split, completed_run.output.splitlines())
    return [TimedRun(float(seconds), float(peak) / 1024) for seconds, peak in lines]


def measure_call(interface: str, call: Call, *arguments: str) -> TimedRun:
    return measure(interface, [call], *arguments)[0]
