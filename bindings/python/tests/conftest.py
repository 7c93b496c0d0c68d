import json
import os
import subprocess
import sysconfig
from pathlib import Path

import hectad
import pytest


@pytest.fixture(scope="session")
def shared():
    if "HECTAD_SHARED" not in os.environ:
        pytest.skip("HECTAD_SHARED is not set")
    return Path(os.environ["HECTAD_SHARED"])


@pytest.fixture(scope="session")
def command():
    """Runs the installed `hectad` command."""

    def run(*arguments, status=0):
        program = Path(sysconfig.get_path("scripts"), "hectad")
        completed_process = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, check=False, encoding="utf-8"
        )
        assert completed_process.returncode == status, completed_process.stderr
        if status:
            return completed_process.stderr
        return (
            json.loads(completed_process.stdout)
            if "--json" in arguments
            else completed_process.stdout
        )

    return run


@pytest.fixture
def visits():
    data = hectad.simulate(sites=300, p=0.5, rule="latent", habitat_effect=1, seed=1).data
    data["cover"] = [["wood", "Fen", "heath"][hash_ % 3] for hash_ in data.site.factorize()[0]]
    return data


@pytest.fixture(scope="session")
def records():
    return hectad.simulate(species=12, sites=200, seasons=3, seed=2).data


@pytest.fixture(scope="session")
def analysis(records):
    return hectad.analyse(records)


@pytest.fixture(scope="session")
def read_visible_files():
    def read(directory):
        paths = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
        visible_paths = [path for path in paths if not any(part[0] == "." for part in path.parts)]
        assert len(visible_paths) > 2
        return {path: (directory / path).read_bytes() for path in visible_paths}

    return read
