"""`call.py CALLS.json [pandas|polars|arrow]` makes the calls of harness/cases.py through Python.

For each it prints the median seconds, and the process's peak kB so far.
"""

import json
import logging
import shutil
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hectad
import pandas as pd


def read_frame(path: str, library: str) -> object:
    frame = pd.read_csv(path, engine="pyarrow")
    if library == "pandas":
        # The reader leaves each date a Python object, which users' frames seldom hold.
        return frame.astype({"date": "datetime64[s]"}) if "date" in frame else frame
    import polars
    import pyarrow

    return polars.from_pandas(frame) if library == "polars" else pyarrow.table(frame)


def prepare_call(call: dict[str, Any], library: str) -> Callable[[], object]:
    """The call, with its frames and fits in memory."""
    data = call["data"]
    if data and not call["from_file"]:
        data = read_frame(data, library)
    fits = [hectad.load_fit(path) for path in call["fits"]]
    options = call["options"] | call["reading"] | ({"out": call["out"]} if call["out"] else {})
    options |= {name: read_frame(path, library) for name, path in call["tables"].items()}
    functions: dict[str, Callable[[], object]] = {
        "read": lambda: hectad.read_records(data, **options),
        "visits": lambda: hectad.visits(data, **options),
        "fit": lambda: hectad.fit(data, **options),
        "sites": lambda: hectad.fit(data, **options).sites(),
        "draws": lambda: hectad.fit(data, **options).draws(),
        "diagnose": lambda: hectad.diagnose(data, **options),
        "compare": lambda: hectad.compare(*fits),
        "effects": lambda: fits[0].effects(),
        "predict": lambda: hectad.predict(fits[0], data, **options),
        "score": lambda: hectad.score(data, **options),
        "plan": lambda: hectad.plan(data, **options),
        "simulate": lambda: hectad.simulate(**options),
        "study": lambda: hectad.study(**options),
        "validate": lambda: hectad.validate(data, **options),
        "analyse": lambda: hectad.analyse(data, **options),
    }
    return functions[call["function"]]


def has_run_enough(call: dict[str, Any], times: list[float]) -> bool:
    elapsed_seconds = sum(times)
    has_enough_runs = len(times) >= call["runs"] and elapsed_seconds >= call["seconds"]
    return bool(has_enough_runs or elapsed_seconds >= call["max_seconds"])


def read_peak_kilobytes() -> str:
    words = Path("/proc/self/status").read_text().split()
    return words[words.index("VmHWM:") + 1]


def main(listing: str, library: str = "pandas") -> None:
    logging.disable()
    warnings.simplefilter("ignore", hectad.FitWarning)
    for call in json.loads(Path(listing).read_text()):
        run_call = prepare_call(call, library)
        times: list[float] = []
        while not has_run_enough(call, times):
            # An analysis would resume from the last run's directory.
            if call["out"] and Path(call["out"]).is_dir():
                shutil.rmtree(call["out"])
            start = time.perf_counter()
            run_call()
            times.append(time.perf_counter() - start)
        print(statistics.median_low(times), read_peak_kilobytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
