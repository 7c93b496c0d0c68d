"""A simulated national scheme: 24 million records of 5,000 species over 45 years, in 200,000 squares.

One file holds all the taxon groups, and each group has its own analysis.
"""

import statistics
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .markdown import Rows, format_cost, format_duration
from .timing import TimedRun, hectad

GROUP_COUNT, SPECIES_PER_GROUP, RECORDS_PER_GROUP = 25, 200, 960_000
SEASON_COUNT, FIRST_SEASON = 45, 1980
COLUMN_COUNT, ROW_COUNT = 400, 500
VISITS_PER_DRAW = 50_000
# Species are dealt to shards in order of their records, so a shard is a systematic sample.
SHARD_COUNT, SAMPLED_GROUP_COUNT = 40, 8
# This group is analysed in full, to measure what writing its results takes.
COMPLETE_GROUP = 7


def _expit(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(1 / (1 + np.exp(-logits)))


def _simulate_group(group: int) -> pl.DataFrame:
    """Visits favour some squares and grow eightfold. Species range from ubiquitous to very scarce."""
    rng = np.random.default_rng(group)
    site_count, species = COLUMN_COUNT * ROW_COUNT, SPECIES_PER_GROUP
    rows, columns = np.divmod(np.arange(site_count), COLUMN_COUNT)
    popularity = rng.lognormal(0, 1.8, site_count)
    effort = np.geomspace(1, 8, SEASON_COUNT)
    waves = rng.normal(0, 1 / 60, (2, 24))
    patterns = np.cos(
        np.outer(columns, waves[0]) + np.outer(rows, waves[1]) + rng.uniform(0, 7, 24)
    )
    loadings = rng.normal(0, 0.5, (24, species))
    levels, trends = rng.normal(-5.5, 2.7, species), rng.normal(0, 0.02, species)
    peak_days = rng.normal(190, 30, species)
    thresholds = rng.random((site_count, species), np.float32)
    genus = f"Simul{chr(97 + group)}ta"
    names = pl.Series(
        [f"{genus} {chr(97 + i // 26)}{chr(97 + i % 26)}ensis" for i in range(species)]
    )
    chunks, record_count = [], 0
    while record_count < RECORDS_PER_GROUP:
        site = rng.choice(site_count, VISITS_PER_DRAW, p=popularity / popularity.sum())
        season = rng.choice(SEASON_COUNT, VISITS_PER_DRAW, p=effort / effort.sum())
        day = rng.normal(190, 40, VISITS_PER_DRAW).clip(0, 364).astype(int)
        state_logits = levels + patterns[site] @ loadings + np.outer(season - 22, trends)
        skill = rng.normal(-0.5, 1, (VISITS_PER_DRAW, 1))
        detection = _expit(skill - 0.5 * ((day[:, None] - peak_days) / 30) ** 2)
        is_occupied = thresholds[site] < _expit(state_logits)
        visit, species_indices = np.nonzero(is_occupied & (rng.random(detection.shape) < detection))
        dates = (FIRST_SEASON - 1970 + season).astype("datetime64[Y]").astype("datetime64[D]") + day
        chunks.append(
            pl.DataFrame(
                {
                    "species": names.gather(species_indices),
                    "date": dates[visit],
                    # Inland, on the 1 km grid of EPSG:3035.
                    "x": 4_100_500 + 1000 * columns[site[visit]],
                    "y": 2_800_500 + 1000 * rows[site[visit]],
                }
            )
        )
        record_count += len(visit)
    return (
        pl.concat(chunks).head(RECORDS_PER_GROUP).with_columns(taxon_group=pl.lit(f"group {group}"))
    )


def measure_national_scheme() -> Rows:
    path = Path("scheme.csv")
    with path.open("wb") as file:
        for group in range(GROUP_COUNT):
            _simulate_group(group).write_csv(file, include_header=group == 0)
    read_options = {"crs": "EPSG:3035", "grid": "1km"}
    read = hectad("visits", path, summary=True, timeout=600, **read_options)
    yield [f"Reading {GROUP_COUNT * RECORDS_PER_GROUP:,} records", format_cost(read)]

    def run_shard(group: int, shard: str) -> TimedRun:
        options = {"taxon_group": f"group {group}", "shard": shard, "out": f"group-{group}"}
        return hectad("analyse", path, timeout=1800, **options, **read_options)

    # A shard past the last species fits none, so it times reading and the study area alone.
    setup = run_shard(0, f"{SPECIES_PER_GROUP + 1}/{SPECIES_PER_GROUP + 1}")
    yield ["Reading one group and finding its study area", format_cost(setup)]
    shards = np.random.default_rng(1).choice(SHARD_COUNT, SAMPLED_GROUP_COUNT, replace=False) + 1
    fits = [run_shard(group, f"{shard}/{SHARD_COUNT}") for group, shard in enumerate(shards)]
    sample = TimedRun(sum(run.seconds for run in fits), max(run.megabytes for run in fits))
    sample_size = len(fits) * SPECIES_PER_GROUP // SHARD_COUNT
    yield [f"Fitting a sample of {sample_size} species", format_cost(sample)]
    totals = [
        GROUP_COUNT * (setup.cpu_seconds + SHARD_COUNT * (run.cpu_seconds - setup.cpu_seconds))
        for run in fits
    ]
    standard_error = statistics.stdev(totals) / len(totals) ** 0.5
    estimate = f"{format_duration(statistics.mean(totals))} ± {format_duration(standard_error)}"
    yield ["Fitting all species, in processor time, with its standard error", estimate]

    complete_fit = run_shard(COMPLETE_GROUP, "1/1")
    yield ["Fitting every species of one group", format_cost(complete_fit)]
    merge = hectad("merge", f"group-{COMPLETE_GROUP}", timeout=1800)
    yield ["Writing that group's results", format_cost(merge)]
