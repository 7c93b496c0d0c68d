"""Species or simulated counties, spread over a dask.distributed cluster."""

import contextlib
import threading
import uuid
from typing import Any

from distributed import Client, WorkerPlugin, as_completed, get_worker

from . import _native
from ._bridge import Reply, Request
from ._options import Progress

_job_lock = threading.Lock()


class _JobOnWorker(WorkerPlugin):  # type: ignore[misc]
    """The data and settings. The scheduler sends a plugin once to each worker, also to those that
    join later, whereas scattered data would be lost with the last worker that held them."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload
        self.job: _native.Job | None = None

    def open(self, threads: int) -> _native.Job:
        with _job_lock:
            if self.job is None:
                self.job = _native.Job(self.payload, threads)
                self.payload = b""
            return self.job


def _run_steps(steps: tuple[int, int], plugin: str) -> tuple[int, list[bytes]]:
    worker: Any = get_worker()
    start, stop = steps
    return stop - start, worker.plugins[plugin].open(worker.state.nthreads).run_steps(start, stop)


def run_on_cluster(client: Client, command: str, request: Request, progress: Progress) -> Reply:
    with contextlib.closing(_native.ResultCollector(command, request.arguments())) as collector:
        total, tasks = collector.tasks()
        completed_count = total - sum(stop - start for start, stop in tasks)
        name = f"hectad-{uuid.uuid4().hex}"
        futures = []
        try:
            client.register_plugin(_JobOnWorker(collector.payload()), name=name)
            keys = [(name, order) for order in range(len(tasks))]
            futures = client.map(_run_steps, tasks, key=keys, plugin=name)
            for future in as_completed(futures, loop=client.loop):
                steps, serialised_results = future.result()
                future.release()
                collector.store_results(serialised_results)
                completed_count += steps
                progress(completed_count, total)
        finally:
            client.cancel(futures)
            # A worker that dies just now must not cost the results, or hide another error.
            with contextlib.suppress(OSError, ValueError):
                client.unregister_worker_plugin(name)
        return Reply.create(collector.finish())
