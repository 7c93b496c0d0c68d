"""hectad beside other programs that do the same work. Each function gives rows of a table."""

import json
from functools import partial
from pathlib import Path

from . import interfaces
from .cases import Call
from .inputs import generate_input
from .markdown import Rows, format_cost, format_duration, format_excess, format_ratio
from .paths import BENCHMARKS, RELEASE_DIRECTORY, find_shared_file
from .timing import BenchmarkError, TimedRun, hectad, median, run, run_interleaved

EIGHT_COEFFICIENTS = {"model": "conditional", "psi": "~x1 + x2 + x3", "p": "~w1 + w2 + w3"}
ANTS = "records/uk-ants-1970-2023.csv.gz"
DRAGONFLIES = "records/sweden-dragonflies-2010-2020.csv.gz"


def run_self_timed(*command: object) -> TimedRun:
    """A run of a program whose first line starts with the seconds that its work took."""
    completed_run = run(*command)
    seconds, *other_fields = completed_run.output.splitlines()[0].split()
    return completed_run._replace(seconds=float(seconds), output=" ".join(other_fields))


def run_peer(script: str, *arguments: object) -> TimedRun:
    return run_self_timed("Rscript", BENCHMARKS / "peers" / script, *arguments)


def check_agreement(hectad_result: float, peer_result: float) -> None:
    if abs(hectad_result - peer_result) > 1e-5 * abs(peer_result):
        raise BenchmarkError(f"hectad gives {hectad_result}, and the other program {peer_result}")


def _run_fit_speed(visits: Path, model: str) -> TimedRun:
    """Its output is the seconds of arranging the columns, and the log-likelihood."""
    completed_run = run(RELEASE_DIRECTORY / "fit_speed", visits, model)
    preparation_seconds, total, loglik = completed_run.output.split()[:3]
    return completed_run._replace(seconds=float(total), output=f"{preparation_seconds} {loglik}")


def tmb() -> Rows:
    run(
        "Rscript",
        BENCHMARKS / "peers/single_season.R",
        "compile",
        find_shared_file("peers/long_form.cpp"),
    )
    for label, sites, ragged in [
        ("1,250", 250, False),
        ("50,000", 10_000, False),
        ("About 39,000, ragged", 10_000, True),
        ("1,000,000", 200_000, False),
    ]:
        visits = generate_input("visits", sites=sites, ragged=ragged)
        peer_result, hectad_result, anchored_result = run_interleaved(
            partial(run_peer, "single_season.R", "tmb", visits),
            partial(_run_fit_speed, visits, "conditional"),
            partial(_run_fit_speed, visits, "anchored"),
        )
        preparation_seconds, loglik = map(float, hectad_result.output.split())
        check_agreement(loglik, float(peer_result.output))
        yield [
            label,
            format_duration(peer_result.seconds),
            format_duration(hectad_result.seconds),
            format_ratio(peer_result.seconds, hectad_result.seconds),
            format_ratio(peer_result.seconds, hectad_result.seconds - preparation_seconds),
            format_ratio(anchored_result.seconds, hectad_result.seconds),
        ]


def packages() -> Rows:
    for sites in (250, 10_000):
        visits = generate_input("visits", sites=sites, ragged=False)
        call = Call("fit", visits, EIGHT_COEFFICIENTS, seconds=0.5)
        unmarked = run_peer("single_season.R", "unmarked", visits)
        rust, r, *pythons = run_interleaved(
            *(partial(interfaces.measure_call, name, call) for name in ("rust", "r")),
            *(
                partial(interfaces.measure_call, "python", call, name)
                for name in ("pandas", "polars", "arrow")
            ),
            rounds=5,
        )
        yield [
            f"{5 * sites:,}",
            format_duration(rust.seconds),
            *(format_excess(item.seconds, rust.seconds) for item in (*pythons, r)),
            format_duration(unmarked.seconds),
            format_ratio(unmarked.seconds, r.seconds),
        ]


def format_comparison(
    description: str, hectad_result: TimedRun, name: str, peer_result: TimedRun
) -> list[str]:
    return [
        description,
        format_cost(hectad_result),
        f"{name}: {format_cost(peer_result)}",
        format_ratio(peer_result.seconds, hectad_result.seconds),
    ]


def million_visits() -> Rows:
    visits = generate_input("visits", sites=200_000, ragged=False)
    hectad_result = interfaces.measure_call(
        "command", Call("fit", visits, EIGHT_COEFFICIENTS, max_seconds=10)
    )
    peer_result = run_peer("single_season.R", "unmarked", visits)
    check_agreement(json.loads(hectad_result.output)["loglik"], float(peer_result.output))
    yield format_comparison(
        "`fit` of a million visits, reading included", hectad_result, "unmarked's fit", peer_result
    )


def extended_models() -> Rows:
    for name, label in [("occuFP", "False and certain records"), ("occuRN", "Abundance")]:
        visits = generate_input("extended_visits", sites=10_000, model=name)
        peer_result = run_peer("single_season.R", name, visits)
        hectad_result = _run_fit_speed(visits, name)
        preparation_seconds, loglik = map(float, hectad_result.output.split())
        check_agreement(loglik, float(peer_result.output))
        seconds = hectad_result.seconds - preparation_seconds
        yield [
            label,
            format_duration(seconds),
            f"`{name}`: {format_duration(peer_result.seconds)}",
            format_ratio(peer_result.seconds, seconds),
        ]


def study() -> Rows:
    hectad_result, peer_result = run_interleaved(
        partial(hectad, "study", "published", models="conditional,joint,flex"),
        partial(run_peer, "study_optim.R"),
    )
    yield format_comparison(
        "The published study's 7,240 fits", hectad_result, "R's `optim` on merged rows", peer_result
    )


def reading() -> Rows:
    records = generate_input("records", rows=10_000_000)
    hectad_result, peer_result = run_interleaved(
        partial(hectad, "visits", records, json=True),
        partial(run_peer, "records_to_visits.R", records),
    )
    check_agreement(json.loads(hectad_result.output)["n_visits"], float(peer_result.output))
    yield format_comparison(
        "Ten million records to visits", hectad_result, "data.table on every core", peer_result
    )


def scores() -> Rows:
    wide_path = generate_input("wide", sites=1_000_000, species=100)
    call = Call("score", wide_path, {"columns": [f"s{k + 1}" for k in range(100)]}, max_seconds=10)
    rounds = [
        (interfaces.run_command_once(call), run_peer("scores.R", wide_path)) for _ in range(3)
    ]
    hectad_result, peer_result = (median(list(runs)) for runs in zip(*rounds))
    total = median(
        [completed_run._replace(seconds=float(completed_run.output)) for _, completed_run in rounds]
    )
    memory_run = interfaces.measure_call("rust", call)
    yield format_comparison(
        "Scores of a million sites and 100 species, in memory", memory_run, "R", peer_result
    )
    yield format_comparison("The same, from CSV to CSV", hectad_result, "data.table", total)


def colext() -> Rows:
    trials = Path("trials.csv")
    hectad("visits", find_shared_file(DRAGONFLIES), species="Aeshna cyanea", out=trials)
    peer_result = run_self_timed("Rscript", find_shared_file("peers/dynamic.R"), trials)
    rates = {"psi": "~1", "gamma": "~factor(season)", "epsilon": "~factor(season)"}
    options = rates | {"model": "conditional", "p": "~log(list_length) + day + I(day^2)"}
    hectad_result = interfaces.measure_call("command", Call("fit", trials, options, max_seconds=10))
    loglik_deficit = json.loads(hectad_result.output)["loglik"] - float(peer_result.output)
    name = (
        f"unmarked's `colext`, which stops {loglik_deficit:.0f} short of the maximum log-likelihood"
    )
    yield format_comparison(
        "`fit` of one dragonfly over 11 years, with yearly rates", hectad_result, name, peer_result
    )


def compare_with_jags() -> Rows:
    """The models differ, and 200 iterations are far too few for inference, so this is a lower bound."""
    ants, trials = find_shared_file(ANTS), Path("trials.csv")
    hectad("visits", ants, species="Lasius niger", out=trials)
    completed_run = run(
        "Rscript", find_shared_file("peers/trend_jags.R"), trials, 200, timeout=1800
    )
    peer_result = completed_run._replace(seconds=float(completed_run.output.split()[-2]))
    hectad_result = median([hectad("fit", ants, species="Lasius niger") for _ in range(3)])
    description = "`fit` of one ant over 54 years, with the default model"
    yield format_comparison(
        description, hectad_result, "200 iterations of one JAGS chain", peer_result
    )
