"""Python and the command line give the same results and messages."""

import inspect
import json
import re

import hectad
import pandas as pd
import pytest
from hectad import _options


@pytest.mark.filterwarnings("ignore::hectad.FitWarning")
def test_reference_cases(shared, command):
    cases = sorted((shared / "reference/cases").iterdir())
    cases = [case for case in cases if not case.name.startswith(("fp_", "rn_", "pen_"))]
    assert len(cases) > 25
    for case in cases:
        expected = json.loads((case / "expected.json").read_text())
        options = {
            key: expected[key] for key in ("psi", "p", "gamma", "epsilon") if key in expected
        }
        options |= {"model": "conditional"} | ({"nodes": 1} if "random" in case.name else {})
        arguments = [f"--{name}={value}" for name, value in options.items()]
        cli_output = command("fit", case / "visits.csv", "--json", *arguments)
        file_fit = hectad.fit(case / "visits.csv", **options)
        assert len(file_fit.notes) == len(cli_output["notes"])
        cli_output["notes"] = file_fit.notes
        assert file_fit.json == cli_output, case.name
        frame = pd.read_csv(case / "visits.csv")
        fit = hectad.fit(frame, **options)
        assert fit.json == cli_output, case.name
        if expected.get("verdict") == "interior":
            assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-3), case.name


def test_analyse_writes_the_same_directory(records, command, read_visible_files, tmp_path):
    records.to_csv(tmp_path / "records.csv", index=False)
    command("analyse", tmp_path / "records.csv", "--draws", 5, "--out", tmp_path / "command")
    results = hectad.analyse(tmp_path / "records.csv", draws=5, out=tmp_path / "python")
    assert read_visible_files(tmp_path / "python") == read_visible_files(tmp_path / "command")
    assert results.report == (tmp_path / "command/report.html").read_text("utf-8")
    written_sites = pd.read_csv(tmp_path / "command/sites.csv")
    pd.testing.assert_frame_equal(results.sites, written_sites)
    pd.testing.assert_frame_equal(hectad.analyse(records).species, results.species)


def test_other_commands_match_the_command_line(visits, analysis, command, tmp_path):
    path, sites = tmp_path / "visits.csv", tmp_path / "sites.csv"
    visits.to_csv(path, index=False)
    assert hectad.diagnose(visits).json == command("diagnose", path, "--json")
    cli_output = command("fit", path, "--psi", "cover").replace("hectad diagnose", "diagnose()")
    assert f"{hectad.fit(visits, psi='cover')}\n" == cli_output

    study = hectad.study("published", models="flex", replicates=3, seed=4)
    arguments = "study published --models flex --replicates 3 --seed 4 --json"
    assert study.json == command(*arguments.split())

    simulated_visits = hectad.simulate(sites=20, rule="latent", lambda_=2, seed=5).data
    arguments = "simulate --sites 20 --rule latent --lambda 2 --seed 5"
    assert simulated_visits.to_csv(index=False, lineterminator="\n") == command(*arguments.split())

    analysis.sites.to_csv(sites, index=False)
    plan = hectad.plan(analysis.sites, 10)
    cli_output = command("plan", sites, "--budget", 10, "--json")
    assert list(plan.sites.site) == [row["site"] for row in cli_output["sites"]]
    assert plan.gain == cli_output["gain"]


@pytest.mark.parametrize(
    "option", [{"psi": "~ habitt"}, {"p": "~ 100%s"}, {"change": "1990..1991"}]
)
def test_errors_have_the_same_message(visits, command, tmp_path, option):
    path = tmp_path / "visits.csv"
    visits.to_csv(path, index=False)
    with pytest.raises(ValueError) as raised:
        hectad.fit(path, **option)
    arguments = [f"--{name}={value}" for name, value in option.items()]
    cli_output = re.sub(r"--(\w+)", r"`\1`", command("fit", path, *arguments, status=2))
    assert cli_output.endswith(f"error: {raised.value}\n")


def test_validate_matches_the_command_line(visits, command, tmp_path):
    visits.to_csv(tmp_path / "visits.csv", index=False)
    validation = hectad.validate(visits, quick=True, seed=3)
    cli_output = command("validate", tmp_path / "visits.csv", "--quick", "--seed", 3, "--json")
    assert validation.json == cli_output
    assert list(validation.cells.rmse) == [cell["rmse"] for cell in cli_output["cells"]]


def test_predictions_follow_a_season_column():
    fit = hectad.fit(hectad.simulate(sites=300, seasons=3, trend=-0.5, seed=1).data)
    predictions = fit.predict({"season": [2011, 2013]})
    assert predictions.occupancy[0] > predictions.occupancy[1]


def test_messages_name_arguments(records, analysis):
    with pytest.raises(ValueError, match="choose one with `species`$"):
        hectad.fit(records)
    summary = repr(hectad.fit(records, species=analysis.species.species[0]))
    assert "`diagnose()`" in summary and " --" not in summary


@pytest.mark.parametrize(
    ("function", "arguments", "options_type"),
    [
        (hectad.read_records, [], _options.ReadOptions),
        (hectad.fit, [], _options.FitOptions),
        (hectad.diagnose, [], _options.DiagnoseOptions),
        (hectad.analyse, [], _options.AnalyseOptions),
        (hectad.validate, [], _options.ValidateOptions),
        (hectad.score, [], _options.TableOptions),
        (hectad.plan, [1], _options.PlanOptions),
    ],
)
def test_every_option_has_a_type(function, arguments, options_type):
    with pytest.raises(ValueError, match="there is no argument `nonsense`") as raised:
        function("unread.csv", *arguments, nonsense=1)
    known_options = set(re.split(r"options are |, ", str(raised.value))[1:])
    names = [*options_type.__annotations__, *inspect.signature(function).parameters]
    assert {name.rstrip("_") for name in names} - {
        "data",
        "options",
        "client",
        "progress",
    } == known_options
