"""Every case through every interface, at each size and at ten times that."""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from .cases import Case
from .interfaces import measure
from .markdown import Rows, format_cost, format_duration, format_excess, print_table
from .paths import CACHE_DIRECTORY
from .timing import BenchmarkError, TimedRun

MAX_TENFOLD_RATIO = 13
INTERFACE_LABELS = {"command": "Command", "rust": "Rust", "r": "R", "python": "Python"}


@dataclass
class CaseMeasurements:
    case: Case
    # By interface, then by size.
    runs: dict[str, dict[int, TimedRun]]

    def compute_tenfold_ratios(self, measure: str) -> Iterator[tuple[float, str, int]]:
        """What ten times the input multiplies time or memory by, with the interface and size."""
        for interface, runs in self.runs.items():
            for size in self.case.sizes:
                small_value, large_value = (
                    getattr(runs[input_size], measure) for input_size in (size, 10 * size)
                )
                yield large_value / small_value, interface, size

    def cell(self, interface: str, size: int) -> str:
        """R and Python are shown as what they add to the Rust call."""
        if interface not in self.runs:
            return "failed"
        interface_runs = self.runs[interface][size]
        if interface in ("r", "python") and "rust" in self.runs:
            return format_excess(interface_runs.seconds, self.runs["rust"][size].seconds)
        return (
            format_cost(interface_runs)
            if interface == "command"
            else format_duration(interface_runs.seconds)
        )

    def row(self, interfaces: list[str]) -> list[str]:
        largest_size = self.case.all_sizes[-1]
        worst_ratios = [
            max(self.compute_tenfold_ratios(item), default=(0,))[0]
            for item in ("seconds", "megabytes")
        ]
        return [
            self.case.name,
            f"{largest_size:,} {self.case.grows}",
            *(self.cell(interface, largest_size) for interface in interfaces),
            *(
                f"**{item:.1f}**" if item > MAX_TENFOLD_RATIO else f"{item:.1f}"
                for item in worst_ratios
            ),
        ]


def _measure(case: Case, interfaces: list[str], failures: list[str]) -> CaseMeasurements:
    runs = {}
    for interface in interfaces:
        try:
            calls = [case.build_call(size) for size in case.all_sizes]
            runs[interface] = dict(zip(case.all_sizes, measure(interface, calls)))
        except BenchmarkError as failure:
            failures.append(f"{case.name}, {INTERFACE_LABELS[interface]}: {failure}")
    return CaseMeasurements(case, runs)


def _list_superlinear_cases(measurements: list[CaseMeasurements]) -> Rows:
    for item in measurements:
        for measure_, name in [("seconds", "Time"), ("megabytes", "Memory")]:
            for times, interface, size in item.compute_tenfold_ratios(measure_):
                if times > MAX_TENFOLD_RATIO:
                    step = f"{size:,} to {10 * size:,} {item.case.grows}"
                    yield [item.case.name, INTERFACE_LABELS[interface], step, f"{name} {times:.1f}"]


def _write_every_run(measurements: list[CaseMeasurements]) -> None:
    path = CACHE_DIRECTORY / "sweep.csv"
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case", "interface", "grows", "size", "seconds", "megabytes"])
        for item in measurements:
            for interface, runs in item.runs.items():
                for size, run in runs.items():
                    table.writerow([item.case.name, interface, item.case.grows, size, *run[:2]])
    print(f"Every run is in {path}.", file=sys.stderr)


def sweep(cases: list[Case], interfaces: list[str]) -> None:
    measurements: list[CaseMeasurements] = []
    failures: list[str] = []

    def rows() -> Rows:
        for case in cases:
            measurements.append(_measure(case, interfaces, failures))
            yield measurements[-1].row(interfaces)

    names = [INTERFACE_LABELS[interface] for interface in interfaces]
    print_table(["Case", "Largest input", *names, "Tenfold time", "Tenfold memory"], rows())
    if over := list(_list_superlinear_cases(measurements)):
        print_table([f"Over the limit of {MAX_TENFOLD_RATIO}", "Through", "Input", "Tenfold"], over)
    _write_every_run(measurements)
    if failures:
        raise BenchmarkError("\n".join(failures))
