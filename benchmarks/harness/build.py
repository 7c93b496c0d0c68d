"""Release builds of the programs and the two packages."""

import subprocess
import sys
import tempfile
from pathlib import Path

from .paths import R_LIBRARY, ROOT


def _build(*command: object) -> None:
    subprocess.run([str(word) for word in command], cwd=ROOT, stdout=sys.stderr, check=True)


def build_programs() -> None:
    # With the bridge among them, the libraries get the features that the packages' builds ask for.
    crates = ["hectad", "hectad-bridge", "hectad-benchmarks", "hectad-caller"]
    _build("cargo", "build", "--release", "--locked", *(f"--package={item}" for item in crates))


def build_python_package() -> None:
    with tempfile.TemporaryDirectory() as wheels:
        manifest = "--manifest-path=bindings/python/Cargo.toml"
        _build("maturin", "build", "--release", "--locked", manifest, f"--out={wheels}")
        wheel = next(Path(wheels).iterdir())
        _build("pip", "install", "--quiet", "--force-reinstall", "--no-deps", wheel)


def build_r_package() -> None:
    R_LIBRARY.mkdir(parents=True, exist_ok=True)
    _build("R", "CMD", "INSTALL", "--clean", f"--library={R_LIBRARY}", "bindings/r")
