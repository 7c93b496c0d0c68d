"""Where the benchmarks' files and programs are."""

import os
from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent.parent
ROOT = BENCHMARKS.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
RELEASE_DIRECTORY = TARGET / "release"
HECTAD = Path(os.environ.get("HECTAD_COMMAND", RELEASE_DIRECTORY / "hectad"))
CACHE_DIRECTORY = TARGET / "benchmarks"
R_LIBRARY = CACHE_DIRECTORY / "r"


class MissingInputError(Exception):
    """A part cannot run on this machine."""


def find_shared_file(name: str) -> Path:
    """Another program or a set of real records, which the repository does not hold."""
    directory = os.environ.get("HECTAD_SHARED")
    if directory is None or not (Path(directory) / name).is_file():
        raise MissingInputError(f"it needs {name} in the directory that HECTAD_SHARED names")
    return Path(directory, name).resolve()
