"""Two worker processes on loopback give one machine's results, to the byte."""

import os
import signal

import hectad
import pytest
from distributed import Client, LocalCluster


@pytest.fixture
def client():
    """A new cluster for each test, since Dask does not always replace a killed worker."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def make_worker_killer(client, count):
    """A progress function that kills some workers when the run is half done."""
    client.wait_for_workers(2, timeout=120)
    worker_pids = list(client.run(os.getpid).values())[:count]

    def progress(completed_count, total):
        while worker_pids and completed_count >= total // 2:
            os.kill(worker_pids.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    return progress, worker_pids


@pytest.mark.parametrize("kills", [0, 1, 2])
def test_analyse(client, read_visible_files, tmp_path, kills):
    records = hectad.simulate(species=24, sites=600, seasons=4, seed=3).data
    local_result = hectad.analyse(records, draws=3, out=tmp_path / "alone")
    progress, worker_pids = make_worker_killer(client, kills)
    cluster_result = hectad.analyse(
        records, draws=3, out=tmp_path / "spread", client=client, progress=progress
    )
    assert not worker_pids
    assert read_visible_files(tmp_path / "spread") == read_visible_files(tmp_path / "alone")
    assert cluster_result.sites.equals(local_result.sites)


@pytest.mark.parametrize("kills", [0, 1])
def test_validate(client, read_visible_files, tmp_path, kills):
    records = hectad.example_records(season=[2023, 2024])
    options = {"quick": True, "replicates": 2}
    local_result = hectad.validate(records, out=tmp_path / "alone", **options)
    progress, worker_pids = make_worker_killer(client, kills)
    out = tmp_path / "spread" if kills else None
    cluster_result = hectad.validate(records, out=out, client=client, progress=progress, **options)
    assert not worker_pids
    assert cluster_result.measurements.equals(local_result.measurements)
    assert out is None or read_visible_files(out) == read_visible_files(tmp_path / "alone")


@pytest.mark.parametrize(
    ("command", "options"), [(hectad.analyse, {}), (hectad.validate, {"quick": True})]
)
def test_shards(client, read_visible_files, tmp_path, command, options):
    records, out = hectad.example_records(season=2024), tmp_path / "shards"
    local_result = command(records, out=tmp_path / "alone", **options)
    assert command(records, out=out, shard="1/2", **options) is None
    with pytest.raises(ValueError, match="no result yet"):
        hectad.merge_shards(out)
    command(records, out=out, shard="2/2", **options)
    assert type(hectad.merge_shards(out)) is type(local_result)
    assert read_visible_files(out) == read_visible_files(tmp_path / "alone")
    with pytest.raises(ValueError, match="needs `out`"):
        command(records, shard="1/2")
    with pytest.raises(ValueError, match="only one"):
        command(records, out=out, shard="1/2", client=client)


@pytest.mark.parametrize("kills", [0, 1])
def test_study(client, read_visible_files, tmp_path, kills):
    hectad.study("published", replicates=40, out=tmp_path / "alone")
    progress, worker_pids = make_worker_killer(client, kills)
    hectad.study(
        "published", replicates=40, out=tmp_path / "spread", client=client, progress=progress
    )
    assert not worker_pids
    assert read_visible_files(tmp_path / "spread") == read_visible_files(tmp_path / "alone")


def test_an_interrupted_analysis_resumes(client, records, read_visible_files, tmp_path):
    def stop(completed_count, total):
        if completed_count == 5:
            raise KeyboardInterrupt

    (tmp_path / "list.txt").write_text(records.species[0])
    options = {"sensitive_list": tmp_path / "list.txt", "out": tmp_path / "spread"}
    # The traceback is kept, as a notebook keeps it.
    with pytest.raises(KeyboardInterrupt) as _kept:
        hectad.analyse(records, client=client, progress=stop, **options)
    counts = []
    hectad.analyse(records, client=client, progress=lambda done, _: counts.append(done), **options)
    assert counts == list(range(6, 13))
    hectad.analyse(records, **options | {"out": tmp_path / "alone"})
    assert read_visible_files(tmp_path / "spread") == read_visible_files(tmp_path / "alone")


def test_both_workers_run_tasks_and_retain_no_state(client, records):
    client.wait_for_workers(2, timeout=120)
    counts = lambda: client.run(lambda dask_worker: dask_worker.state.executed_count)
    initial_counts = counts()
    hectad.analyse(records, client=client)
    assert all(count > initial_counts[worker] for worker, count in counts().items())
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "hectad" not in str(plugins)


def test_conflicting_output_directory_is_rejected_early(client, records, tmp_path):
    for name in ("species.csv", "cells.csv"):
        (tmp_path / name).write_text("mine")
    options = {"out": tmp_path, "client": client, "progress": lambda *_: pytest.fail("it ran")}
    with pytest.raises(ValueError, match="species.csv"):
        hectad.analyse(records, **options)
    with pytest.raises(ValueError, match="cells.csv"):
        hectad.study("published", **options)
