"""Measures hectad's speed and memory, and prints the tables of docs/performance.md."""

import argparse
import contextlib
import itertools
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

from . import build, cases, jobs, latent, national, peers
from .interfaces import INTERFACES
from .markdown import Rows, print_table
from .paths import CACHE_DIRECTORY, R_LIBRARY, MissingInputError
from .sweep import sweep
from .timing import BenchmarkError

HECTAD_ONLY_HEADER = ["Work", "hectad"]
COMPARISON_HEADER = [*HECTAD_ONLY_HEADER, "Beside", "Times faster"]
TMB_HEADER = ["Simulated visits", "TMB", "hectad, from columns in memory", "Times faster"]
TMB_HEADER += ["Without checking and arranging the columns", "`anchored` over `conditional`"]
PACKAGES_HEADER = ["Simulated visits", "The Rust call", "pandas", "polars", "Arrow", "R"]
PACKAGES_HEADER += ["unmarked's `occu`", "R is faster by"]


class Part(NamedTuple):
    title: str
    header: list[str]
    rows: list[Callable[[], Rows]]
    is_default: bool = True


PARTS = {
    "tmb": Part("One season, beside TMB", TMB_HEADER, [peers.tmb]),
    "packages": Part(
        "What the R and Python packages add to a fit", PACKAGES_HEADER, [peers.packages]
    ),
    "peers": Part(
        "Commands beside other programs",
        COMPARISON_HEADER,
        [peers.million_visits, peers.study, peers.reading, peers.scores],
    ),
    "models": Part("Two more models at 50,000 visits", COMPARISON_HEADER, [peers.extended_models]),
    "latent": Part("Random effects and a field", COMPARISON_HEADER, [latent.compare_latent_terms]),
    "jobs": Part("Whole jobs", HECTAD_ONLY_HEADER, [jobs.simulated, jobs.real_records]),
    "sweep": Part("Every function through every interface, and at ten times the size", [], []),
    "colext": Part(
        "Several seasons beside unmarked (7 GB)", COMPARISON_HEADER, [peers.colext], False
    ),
    "jags": Part(
        "A trend beside JAGS, which needs rjags",
        COMPARISON_HEADER,
        [peers.compare_with_jags],
        False,
    ),
    "scheme": Part(
        "A national scheme", HECTAD_ONLY_HEADER, [national.measure_national_scheme], False
    ),
    "page": Part(
        "The report in Chromium, which needs Node", HECTAD_ONLY_HEADER, [jobs.page], False
    ),
}


def parse_arguments() -> argparse.Namespace:
    listing = [
        f"  {name:10}{part.title}{'' if part.is_default else ' (only if named)'}"
        for name, part in PARTS.items()
    ]
    parser = argparse.ArgumentParser(
        prog="benchmarks/run",
        description=__doc__,
        epilog="\n".join(["parts:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--cases", default="", metavar="REGEX", help="sweep only these cases")
    parser.add_argument(
        "--through",
        nargs="+",
        choices=INTERFACES,
        default=INTERFACES,
        help="sweep only these interfaces",
    )
    parser.add_argument("--no-build", action="store_true", help="time the last builds")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"there is no part `{name}`; the parts are {', '.join(PARTS)}")
    options.parts = options.parts or [name for name, part in PARTS.items() if part.is_default]
    return options


def build_for(options: argparse.Namespace) -> None:
    build.build_programs()
    for interface, package in [
        ("python", build.build_python_package),
        ("r", build.build_r_package),
    ]:
        if "packages" in options.parts or (
            "sweep" in options.parts and interface in options.through
        ):
            package()


def run_part(name: str, options: argparse.Namespace) -> None:
    part = PARTS[name]
    print(f"## {part.title}\n")
    # Inputs are made afresh, and take up to 3 GB.
    with tempfile.TemporaryDirectory(dir=CACHE_DIRECTORY) as directory, contextlib.chdir(directory):
        if name == "sweep":
            selected_cases = [case for case in cases.load() if re.search(options.cases, case.name)]
            sweep(selected_cases, options.through)
        else:
            print_table(part.header, itertools.chain.from_iterable(rows() for rows in part.rows))


def main() -> int:
    options, status = parse_arguments(), 0
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    os.environ["R_LIBS"] = os.pathsep.join([str(R_LIBRARY), os.environ.get("R_LIBS", "")])
    if not options.no_build:
        build_for(options)
    for name in options.parts:
        start = time.monotonic()
        try:
            run_part(name, options)
        except MissingInputError as missing:
            print(f"\n`{name}` is incomplete: {missing}.\n", file=sys.stderr)
        except BenchmarkError as failure:
            print(f"\n`{name}` failed: {failure}\n", file=sys.stderr)
            status = 1
        print(f"`{name}` took {time.monotonic() - start:.0f} s.\n", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
