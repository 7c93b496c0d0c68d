"""Simulated inputs. Each maker takes its sizes and returns a table."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .timing import hectad


def _labels(prefix: str, numbers: Any) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)


def visits(
    sites: int, visits: int = 5, ragged: bool = False, levels: int = 0, first_site_visits: int = 0
) -> pl.DataFrame:
    """Three covariates of sites and three of visits; with `levels`, also a factor of each."""
    rng = np.random.default_rng(1)
    counts = np.full(sites, visits)
    if ragged:
        counts = np.minimum(1 + rng.gamma(0.5, 6.5, sites).astype(int), 60)
    counts[0] = first_site_visits or counts[0]
    site = np.repeat(np.arange(sites), counts)
    x, w = rng.normal(size=(3, sites)).round(4), rng.normal(size=(3, len(site))).round(4)
    psi, p = -0.5 + np.dot([0.8, -0.5, 0.3], x), -0.6 + np.dot([0.6, -0.4, 0.2], w)
    factors = {}
    if levels:
        county, observer = np.arange(sites) % levels, rng.integers(levels, size=len(site))
        psi += rng.normal(0, 0.5, levels)[county]
        p += rng.normal(0, 0.3, levels)[observer]
        factors = {"county": _labels("c", county[site]), "observer": _labels("o", observer)}
    detected = (rng.logistic(size=sites) < psi)[site] & (rng.logistic(size=len(site)) < p)
    visit = np.arange(len(site)) - (counts.cumsum() - counts)[site]
    return pl.DataFrame(
        {"site": site + 1, "visit": visit + 1, "detected": detected.astype(int)}
        | {f"x{k + 1}": x[k, site] for k in range(3)}
        | {f"w{k + 1}": w[k] for k in range(3)}
        | factors
    )


def extended_visits(sites: int, model: str) -> pl.DataFrame:
    """The covariates of `visits`, with outcomes from the model "occuFP" or "occuRN"."""
    table, rng = visits(sites), np.random.default_rng(2)
    state = -0.5 + table.select("x1", "x2", "x3").to_numpy() @ [0.8, -0.5, 0.3]
    p = 1 / (1 + np.exp(0.6 - table.select("w1", "w2", "w3").to_numpy() @ [0.6, -0.4, 0.2]))
    site, draws = table["site"].to_numpy() - 1, rng.random(len(table))
    if model == "occuRN":
        # Halving the logarithm keeps the counts well below unmarked's default limit of 25.
        counts = rng.poisson(np.exp(state[table["visit"].to_numpy() == 1] / 2))[site]
        return table.with_columns(detected=(draws > (1 - p) ** counts).astype(int))
    is_occupied = rng.logistic(size=sites)[site] < state
    detected = draws < np.where(is_occupied, p, 0.02)
    certain = detected & is_occupied & (rng.random(len(table)) < 1 / 3)
    return table.with_columns(detected=detected.astype(int), certain=certain.astype(int))


def simulate(**county: object) -> pl.DataFrame:
    return pl.read_csv(hectad("simulate", seed=1, timeout=600, **county).output.encode())


def lists(**sizes: object) -> pl.DataFrame:
    """Presence-only lists by named recorders, who return to some of the occupied sites."""
    recorder_options = {
        "rule": "latent",
        "base_visits": 1,
        "revisits": 1,
        "lambda": 2,
        "recorders": 50,
    }
    return simulate(p=0.4, psi=0.35, habitat_effect=1, **(recorder_options | sizes))


def taxon_groups(groups: int, **sizes: object) -> pl.DataFrame:
    """The same lists for each group, under other names of species and recorders."""
    table = lists(**sizes)
    return pl.concat(
        table.with_columns(
            species=pl.col("species") + f"{chr(97 + group // 26)}{chr(97 + group % 26)}a",
            recorder=pl.col("recorder") + f"g{group}",
            taxon_group=pl.lit(f"group {group}"),
        )
        for group in range(groups)
    )


def records(rows: int) -> pl.DataFrame:
    """Records of 1,000 species with coordinates, in no order: four to a visit, forty to a place."""
    rng = np.random.default_rng(1)
    visits, sites = rows // 4, rows // 40
    visit = rng.integers(visits, size=rows)
    site = rng.integers(sites, size=visits)[visit]
    words = ["".join(word) for word in rng.choice(list("abcdefghiklmnoprstuv"), (2000, 6))]
    names = pl.Series([f"A{genus} {kind}us" for genus, kind in zip(words[::2], words[1::2])])
    commonness = 1 / np.arange(1, 1001)
    return pl.DataFrame(
        {
            "species": names.gather(rng.choice(1000, rows, p=commonness / commonness.sum())),
            "date": (np.datetime64("2000-01-01") + rng.integers(8000, size=visits))[visit],
            "latitude": rng.uniform(55, 62, sites).round(5)[site],
            "longitude": rng.uniform(11, 19, sites).round(5)[site],
            "occurrenceStatus": pl.Series(["ABSENT", "PRESENT"]).gather(
                rng.binomial(1, 0.99, rows)
            ),
        }
    )


def squares(sites: int) -> pl.DataFrame:
    """Places with the site covariates of `visits`, and three species' probabilities."""
    rng = np.random.default_rng(2)
    return pl.DataFrame(
        {"site": _labels("site", np.arange(sites))}
        | {"longitude": rng.uniform(11, 19, sites).round(5)}
        | {"latitude": rng.uniform(55, 62, sites).round(5)}
        | {name: rng.normal(size=sites).round(4) for name in ("x1", "x2", "x3")}
        | {"county": _labels("c", rng.integers(100, size=sites))}
        | {name: rng.random(sites).round(6) for name in ("frog", "toad", "newt")}
    )


def wide(sites: int, species: int) -> pl.DataFrame:
    """A column of probabilities for each species."""
    rng = np.random.default_rng(1)
    return pl.DataFrame({f"s{k + 1}": rng.random(sites).round(6) for k in range(species)})


def probabilities(sites: int, species: int) -> pl.DataFrame:
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "site": _labels("site", np.tile(np.arange(sites), species)),
            "species": _labels("Species ", np.repeat(np.arange(species), sites)),
            "probability": rng.random(sites * species).round(6),
            "detection": rng.uniform(0.02, 0.6, sites * species).round(6),
        }
    )


def costs(sites: int) -> pl.DataFrame:
    rng = np.random.default_rng(2)
    return pl.DataFrame(
        {
            "site": _labels("site", np.arange(sites)),
            "visit_cost": rng.uniform(0.5, 3, sites).round(6),
            "travel_cost": rng.uniform(0, 20, sites).round(6),
        }
    )


TABLE_GENERATORS: dict[str, Callable[..., pl.DataFrame]] = {
    maker.__name__: maker
    for maker in (
        visits,
        extended_visits,
        simulate,
        lists,
        taxon_groups,
        records,
        squares,
        wide,
        probabilities,
        costs,
    )
}


def generate_input(maker: str, extension: str = "csv", /, **settings: object) -> Path:
    """The table as a file in the working directory, made once."""
    name = "-".join([maker, *(f"{key}{value}" for key, value in sorted(settings.items()))])
    path = Path(f"{name}.{extension}")
    if path.exists():
        return path
    match extension:
        case "csv":
            TABLE_GENERATORS[maker](**settings).write_csv(path)
        case "csv.gz":
            path.write_bytes(
                gzip.compress(generate_input(maker, "csv", **settings).read_bytes(), 1)
            )
        case "parquet":
            TABLE_GENERATORS[maker](**settings).write_parquet(path)
        case "xlsx":
            TABLE_GENERATORS[maker](**settings).write_excel(path)
        case _:
            # Any command that keeps a table's columns turns it into a map layer.
            hectad("score", generate_input(maker, "csv", **settings), columns="frog", out=path)
    return path
