"""Whole jobs that have no peer. Each function gives rows of a table."""

from pathlib import Path

from . import interfaces
from .cases import Call, Options
from .inputs import generate_input
from .markdown import Rows, format_cost
from .paths import BENCHMARKS, ROOT, find_shared_file
from .peers import ANTS, DRAGONFLIES, EIGHT_COEFFICIENTS
from .timing import format_flags, hectad, run

FLANDERS = "records/flanders-dragonflies-2009-2023.csv.gz"


def _measure_row(description: str, call: Call, interface: str = "command") -> list[str]:
    return [description, format_cost(interfaces.measure_call(interface, call))]


def real_records() -> Rows:
    dragonflies, ants = (
        find_shared_file(DRAGONFLIES),
        find_shared_file(ANTS),
    )
    jobs: list[tuple[str, Path, Options]] = [
        ("62 dragonflies in 2020", dragonflies, {"season": 2020}),
        ("62 dragonflies over 11 years", dragonflies, {}),
        ("50 dragonflies over 15 years", find_shared_file(FLANDERS), {"crs": "EPSG:31370"}),
        ("52 ants over 54 years", ants, {}),
    ]
    for description, data, read_options in jobs:
        yield _measure_row(
            f"`analyse`, {description}",
            Call("analyse", data, reading=read_options, out="results", max_seconds=10),
        )


def simulated() -> Rows:
    visits = generate_input("visits", sites=250, ragged=False)
    bootstrap = Call("fit", visits, EIGHT_COEFFICIENTS | {"bootstrap": 1000})
    yield _measure_row("1,000 bootstrap refits of 250 sites", bootstrap)

    probabilities = generate_input("probabilities", sites=100_000, species=100)
    costs = {"costs": generate_input("costs", sites=100_000)}
    plan = Call("plan", probabilities, {"budget": 100_000}, tables=costs, max_seconds=10)
    yield _measure_row(
        "A plan for 100,000 sites and 100 species, from columns in memory", plan, "rust"
    )
    yield _measure_row("The same, from CSV", plan)

    fit = Path("fit.json")
    hectad("fit", visits, *format_flags(EIGHT_COEFFICIENTS), save=fit)
    predict = Call(
        "predict", generate_input("squares", sites=1_000_000), fits=[fit], max_seconds=10
    )
    yield _measure_row("`predict` for a million rows", predict)


def page() -> Rows:
    build = ["cargo", "run", "--quiet", "--release", "--manifest-path", ROOT / "Cargo.toml"]
    page_run = run(*build, "--example", "simulated_page", "--", 500, 50_000, 45, timeout=1800)
    Path("page.html").write_text(page_run.output)
    run("npm", "ci", "--prefix", ROOT / "tests/browser")
    for line in run(
        "node", BENCHMARKS / "callers/report_page.mjs", "page.html"
    ).output.splitlines():
        action, time = line.split(": ")
        yield [f"The report of 500 species, 50,000 sites and 45 years: {action}", time]
