"""Random effects and a spatial field, beside unmarked and TMB."""

import csv
import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path

from .markdown import Rows
from .paths import find_shared_file
from .peers import format_comparison
from .timing import BenchmarkError, TimedRun, hectad, median, run

CROSSED = {"model": "conditional", "psi": "~x1 + (1|block)", "p": "~w1 + (1|recorder)"}
MAX_LOGLIK_DIFFERENCE = 0.01


def _run_peer(*arguments: object) -> TimedRun:
    """The peer's last line has its seconds, and its log-likelihood or its error in psi."""
    # Compiling TMB's template takes minutes, which the peer's own timing leaves out.
    completed_run = run("Rscript", find_shared_file("peers/latent.R"), *arguments, timeout=1800)
    seconds, value = completed_run.output.split()[-2:]
    return completed_run._replace(seconds=float(seconds), output=value)


def _time_fit(visits: Path, options: Mapping[str, object]) -> TimedRun:
    flags = [f"--{name}={value}" for name, value in options.items()]
    return median([hectad("fit", visits, *flags, json=True) for _ in range(5)])


def _read_by_site(path: Path, column: str) -> dict[str, float]:
    with path.open() as lines:
        return {row["site"]: float(row[column]) for row in csv.DictReader(lines)}


def compare_latent_terms() -> Rows:
    visits, sites = Path("spatial.csv"), Path("spatial-sites.csv")
    generator = find_shared_file("peers/make_spatial.py")
    visits.write_text(run(sys.executable, generator, 10_000, 2).output)

    hectad_result, peer_result = _time_fit(visits, CROSSED), _run_peer(visits, "unmarked")
    difference = json.loads(hectad_result.output)["loglik"] - float(peer_result.output)
    if abs(difference) > MAX_LOGLIK_DIFFERENCE:
        raise BenchmarkError(f"the log-likelihood differs from unmarked's by {difference}")
    description = "`fit` of 40,000 visits with crossed block and recorder effects"
    yield format_comparison(description, hectad_result, "unmarked's fit", peer_result)

    field_options = CROSSED | {"psi": "~x1 + (1|block) + s(x, y)"}
    hectad_result = _time_fit(visits, field_options)
    peer_result = _run_peer(visits, "tmb", find_shared_file("peers/latent_field.cpp"))
    _time_fit(visits, field_options | {"sites-out": sites})
    actual, expected = _read_by_site(sites, "psi"), _read_by_site(visits, "true_psi")
    error = math.dist([actual[site] for site in expected], list(expected.values()))
    description = (
        f"The same with a spatial field; RMSE of psi {error / math.sqrt(len(expected)):.4f}"
    )
    yield format_comparison(
        description, hectad_result, f"TMB, with RMSE {float(peer_result.output):.4f}", peer_result
    )
