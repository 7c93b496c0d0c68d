"""The commands as functions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, overload

from ._bridge import Reply, Request, is_path
from ._fit import Fit, FitWarning
from ._maps import convert_maps
from ._options import (
    AnalyseOptions,
    DiagnoseOptions,
    FilePath,
    FitOptions,
    Frame,
    Model,
    Names,
    PlanOptions,
    Progress,
    ReadOptions,
    TableOptions,
    ValidateOptions,
)
from ._progress import progress_counter
from ._results import Analysis, Comparison, Diagnosis, Plan, Records, Simulation, Study, Validation
from ._sites import append_result_columns, run_table_command

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

Data: TypeAlias = Records | FilePath | Sequence[FilePath] | Frame


def _build_read_request(
    data: Data, options: Mapping[str, Any], **extra_settings: object
) -> Request:
    settings = {**options, **extra_settings}
    sites = settings.pop("sites", None)
    if isinstance(data, Records):
        request = Request.create(settings, sites=sites)
        request.records = data._reply.records
        return request
    if is_path(data) or (isinstance(data, list | tuple) and all(map(is_path, data))):
        return Request.create({**settings, "_files": data}, sites=sites)
    return Request.create(settings, data=data, sites=sites)


def _run_job(
    command: str, request: Request, client: Client | None, progress: Progress | None
) -> Reply:
    with progress_counter("counties" if command == "study" else "species") as count:
        if client is None:
            return request.send(command, progress or count)
        from ._cluster import run_on_cluster

        return run_on_cluster(client, command, request, progress or count)


def read_records(
    data: Data, *, species: Names | None = None, **options: Unpack[ReadOptions]
) -> Records:
    """Reads and cleans records or visits, from files or a data frame, to use many times.

    Columns of a portal's download that formulas will use must be named in `keep`.
    """
    return Records(_build_read_request(data, options, species=species).send("read"))


def example_records(**options: Unpack[ReadOptions]) -> Records:
    """A simulated county: twelve invented species from 2015 to 2024, with `habitat` and `region`."""
    return Records(_build_read_request(None, options, _example=True).send("read"))


def visits(
    data: Data, *, species: str | None = None, **options: Unpack[ReadOptions]
) -> pd.DataFrame:
    """The visits that the records make or, with `species`, its trials and their covariates."""
    return _build_read_request(data, options, species=species).send("visits").frame()


def fit(
    data: Data,
    *,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    species: str | None = None,
    **options: Unpack[FitOptions],
) -> Fit:
    """Estimates one species' occupancy, or its trend over several seasons.

    `data` is records or visits: paths, a data frame, or what `read_records` gave. `psi` and `p`
    are R formulas for occupancy and detection, as "~ habitat + poly(elevation, 2)". The model
    "conditional" is the usual occupancy model; the default stays right under revisits.
    """
    request = _build_read_request(data, options, psi=psi, p=p, model=model, species=species)
    reply = request.send("fit")
    if reply.records is not None:
        request = Request({"species": species}, records=reply.records)
    if "warning" in reply.fields:
        warnings.warn(reply.fields["warning"], FitWarning, stacklevel=2)
    return Fit(reply, request)


def diagnose(
    data: Data,
    *,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    species: str | None = None,
    **options: Unpack[DiagnoseOptions],
) -> Diagnosis:
    """Says why people went back, and shows every model's estimate side by side."""
    request = _build_read_request(data, options, psi=psi, p=p, model=model, species=species)
    return Diagnosis(request.send("diagnose"))


@overload
def analyse(data: Data, *, out: FilePath, shard: str, **options: Any) -> None: ...
@overload
def analyse(
    data: Data,
    *,
    out: FilePath | None = None,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    species: Names | None = None,
    shard: None = None,
    client: Client | None = None,
    progress: Progress | None = None,
    **options: Unpack[AnalyseOptions],
) -> Analysis: ...
def analyse(
    data: Data,
    *,
    out: FilePath | None = None,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    species: Names | None = None,
    shard: str | None = None,
    client: Client | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Analysis | None:
    """The main job: every species' occupancy, trend and verdict, with scores and a report.

    `out` names a directory that also gets the results. `client` spreads the species over a Dask
    cluster. `progress` is called now and then with the species done and the species in all.
    With `shard`, as "3/20", a share of the species is stored in `out` for `merge_shards`.
    `area` and `region` may be GeoDataFrames of polygons, and `raster` a dict of GeoTIFF files.
    """
    request = _build_read_request(
        data, options, out=out, shard=shard, psi=psi, p=p, model=model, species=species
    )
    with convert_maps(request.settings):
        reply = _run_job("analyse", request, client, progress)
    return Analysis(reply) if shard is None else None


@overload
def validate(data: Data, *, out: FilePath, shard: str, **options: Any) -> None: ...
@overload
def validate(
    data: Data,
    *,
    out: FilePath | None = None,
    quick: bool = False,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    shard: None = None,
    client: Client | None = None,
    progress: Progress | None = None,
    **options: Unpack[ValidateOptions],
) -> Validation: ...
def validate(
    data: Data,
    *,
    out: FilePath | None = None,
    quick: bool = False,
    psi: str | None = None,
    p: str | None = None,
    model: Model = "anchored",
    shard: str | None = None,
    client: Client | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Validation | None:
    """Measures bias, error and coverage on these records, with virtual and real species.

    `quick` runs a few of each. `out` names a directory that also gets the tables and figures.
    `client`, `shard` and `progress` are as for `analyse`.
    """
    request = _build_read_request(
        data, options, out=out, shard=shard, quick=quick, psi=psi, p=p, model=model
    )
    reply = _run_job("validate", request, client, progress)
    return Validation(reply) if shard is None else None


def merge_shards(directory: FilePath, *, threads: int | None = None) -> Analysis | Validation:
    """Writes and returns the results of the shards of `analyse` or `validate` in `directory`."""
    reply = Request({"directory": directory, "threads": threads}).send("merge")
    return Analysis(reply) if reply.fields["command"] == "analyse" else Validation(reply)


def compare(
    *fits: Fit,
    cv: Literal["sites", "blocks"] | None = None,
    folds: int | None = None,
    block_km: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    **named: Fit,
) -> Comparison:
    """Compares fits of the same data by AIC and likelihood ratio. Other keywords name the fits.

    They are cross-validated if one has no AIC, or if `cv`, `folds` or `block_km` is given; then one
    fit is enough. The result's `predict` averages their predictions.
    """
    named_fits = [
        *((f"fit {number}", model_fit) for number, model_fit in enumerate(fits, 1)),
        *named.items(),
    ]
    if not all(isinstance(model_fit, Fit) for _, model_fit in named_fits):
        raise TypeError("give each fit as an argument of its own, as in compare(a, b)")
    saved_fits = [model_fit._saved for _, model_fit in named_fits]
    request = Request({"cv": cv, "folds": folds, "block_km": block_km, "seed": seed})
    request.settings |= {"_names": [name for name, _ in named_fits], "_fits": saved_fits}
    request.settings["threads"] = threads
    reply = request.send("compare")
    if reply.fields.get("needs_records"):
        records = [model_fit._read_records() for _, model_fit in named_fits]
        request.settings["_record_lengths"] = [len(record_bytes) for record_bytes in records]
        request.records = b"".join(records)
        reply = request.send("compare")
    return Comparison(reply, saved_fits)


def predict(fit: Fit, sites: FilePath | Frame, **options: Unpack[TableOptions]) -> Frame:
    """The sites with `occupancy`, `lower`, `upper` and `outside_range` added, as `Fit.predict`."""
    return fit.predict(sites, **options)


def score(
    sites: Analysis | FilePath | Frame,
    *,
    columns: Names | None = None,
    rescale: bool = False,
    **options: Unpack[TableOptions],
) -> Frame:
    """Scores sites by how uncertain their species are, in bits.

    With `columns`, which hold one species' probabilities each, the result is `sites` with `score`
    added. Without, `sites` has `site, species, probability`, and the result a row for each site.
    With `out` it goes to that file, and nothing is returned.
    """
    scores = run_table_command if columns is None or len(columns) == 0 else append_result_columns
    table = _get_site_probabilities(sites) if isinstance(sites, Analysis) else sites
    return scores("score", table, {**options, "columns": columns, "rescale": rescale})


def plan(
    probabilities: Analysis | FilePath | Frame,
    budget: float | None = None,
    *,
    volunteers: FilePath | Frame | None = None,
    costs: FilePath | Frame | None = None,
    weights: FilePath | Frame | None = None,
    dates: FilePath | Frame | None = None,
    sites: FilePath | Frame | None = None,
    lock_in: Sequence[str | int] = (),
    lock_out: Sequence[str | int] = (),
    **options: Unpack[PlanOptions],
) -> Plan:
    """Chooses the sites, dates and volunteers of the visits that teach most within a budget.

    `probabilities` is an analysis or its directory, or has `site, species, probability, detection`.
    `volunteers` has `name, longitude, latitude, radius_km, visits` and optionally `from, to`, and
    makes `budget` optional. `costs` has `site, visit_cost, travel_cost`; without it a visit costs 1.
    `weights` has `species, weight`, or is an analysis' `assessment`. `out` names a file that also gets
    the plan, or a directory for its table, its page and each volunteer's list, GPX file and calendar.
    """
    stored_results = None
    if isinstance(probabilities, Analysis):
        stored_results = probabilities._reply.records
        probabilities = None if stored_results else _get_site_probabilities(probabilities)
    settings: dict[str, object] = {**options, "budget": budget}
    for name, ids in [("lock_in", lock_in), ("lock_out", lock_out)]:
        settings[name] = (
            [str(ids)] if isinstance(ids, str | int) else [str(site_id) for site_id in ids]
        )
    extra_tables = {"costs": costs, "weights": weights, "dates": dates, "sites": sites}
    request = Request.create(
        settings, probabilities=probabilities, volunteers=volunteers, **extra_tables
    )
    request.records = stored_results
    return Plan(request.send("plan"))


def _get_site_probabilities(analysis: Analysis) -> FilePath | Frame:
    """The analysis' own table or, if that was too large to return, its file."""
    sites_path = analysis._reply.fields.get("sites_file")
    return analysis.sites if sites_path is None else sites_path


def simulate(*, seed: int = 0, **county: float | str) -> Simulation:
    """Simulates a county. The keywords are those of `hectad simulate`, as rule="latent".

    Write `lambda_` for `lambda`. The same seed gives the same data.
    """
    reply = Request.create({"seed": seed, **county}).send("simulate")
    return Simulation(reply.frame("data"), reply.frame("truth"), reply.frame("site_truth"))


def study(
    study: FilePath,
    *,
    out: FilePath | None = None,
    models: Names | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    client: Client | None = None,
    progress: Progress | None = None,
) -> Study:
    """Measures the models' bias and coverage over many simulated counties.

    `study` is the name of a built-in one, such as "published", or a TOML file. `client` spreads
    the counties over a Dask cluster.
    """
    settings = {"study": study, "out": out, "models": models, "replicates": replicates}
    request = Request.create({**settings, "seed": seed, "threads": threads})
    return Study(_run_job("study", request, client, progress))
