"""The types of the keyword arguments. `hectad COMMAND --help` says what each means."""

import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

FilePath: TypeAlias = str | os.PathLike[str]
Frame: TypeAlias = Any
"""A pandas, GeoPandas or polars frame, an Arrow table, or a dict of columns."""
Names: TypeAlias = str | Sequence[str]
Seasons: TypeAlias = int | str | Sequence[int]
Model: TypeAlias = Literal["anchored", "conditional", "joint", "flex", "flex-means"]
Progress: TypeAlias = Callable[[int, int], object]


class ReadOptions(TypedDict, total=False):
    season: Seasons | None
    season_start: str | None
    grid: str | None
    sites: FilePath | Frame | None
    column: Mapping[str, str] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None
    encoding: str | None
    sheet: str | None
    crs: int | str | None
    from_: datetime.date | str | None
    to: datetime.date | str | None
    bbox: Sequence[float] | str | None
    portal: FilePath | None
    taxon_group: str | None
    synonyms: FilePath | None
    names: Literal["scientific", "vernacular"] | None
    all_protocols: bool
    occasion_days: int | None
    keep: Names | None
    threads: int | None


class TableOptions(TypedDict, total=False):
    out: FilePath | None
    layer: str | None
    sheet: str | None
    encoding: str | None
    decimal: Literal["point", "comma"] | None
    threads: int | None


class PlanOptions(TableOptions, total=False):
    objective: Literal["map", "trend", "records"]
    method: Literal["gain", "score", "richness", "geographic", "environmental", "random"]
    species: Names | None
    rounds: int | None
    no_balance: bool
    spacing: float | None
    year: int | None
    sensitive: Names | None
    sensitive_list: FilePath | None
    max_visits: int | None
    seed: int | None


class ModelOptions(ReadOptions, total=False):
    gamma: str | None
    epsilon: str | None
    fp: str | None
    b: str | None
    abundance: str | None
    extra: str | None
    base_visits: int | None
    counts: Literal["poisson", "negbin"]
    nodes: int | None
    penalise: bool
    prior: Names | None
    separate_years: bool
    covariate: Names | None
    region: FilePath | Frame | None
    target_weight: str | None
    profile: bool
    bootstrap: int | None
    seed: int | None


class FitOptions(ModelOptions, total=False):
    gof: bool
    change: Seasons | None


class ValidateOptions(ModelOptions, total=False):
    replicates: int | None
    scenarios: Names | None
    species: Names | None
    change: Seasons | None


class DiagnoseOptions(ModelOptions, total=False):
    visit_reason: str | None


class AnalyseOptions(DiagnoseOptions, total=False):
    min_records: int | None
    min_sites: int | None
    draws: int | None
    change: Seasons | None
    sensitive: Names | None
    sensitive_list: FilePath | None
    coarsen: str | None
    area: FilePath | Frame | None
    region_column: str | None
    raster: Mapping[str, FilePath] | Names | None
    map_season: Seasons | None
    full_layer: bool
