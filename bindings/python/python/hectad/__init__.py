"""Occupancy estimates and trends that stay right when recorders revisit known sites.

Each function is a command of the `hectad` program, and its keywords are that command's options.
"""

from ._commands import (
    analyse,
    compare,
    diagnose,
    example_records,
    fit,
    merge_shards,
    plan,
    predict,
    read_records,
    score,
    simulate,
    study,
    validate,
    visits,
)
from ._fit import Estimate, Fit, FitWarning, load_fit
from ._native import VERSION as __version__
from ._results import Analysis, Comparison, Diagnosis, Plan, Records, Simulation, Study, Validation

__all__ = [
    "Analysis",
    "Comparison",
    "Diagnosis",
    "Estimate",
    "Fit",
    "FitWarning",
    "Plan",
    "Records",
    "Simulation",
    "Study",
    "Validation",
    "__version__",
    "analyse",
    "compare",
    "diagnose",
    "example_records",
    "fit",
    "load_fit",
    "merge_shards",
    "plan",
    "predict",
    "read_records",
    "score",
    "simulate",
    "study",
    "validate",
    "visits",
]
