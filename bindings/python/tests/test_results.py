import pickle

import geopandas as gpd
import hectad
import numpy as np
import pandas as pd
import polars as pl
import pytest


def test_a_fit_has_its_figures_and_tables(visits):
    fit = hectad.fit(visits, psi="~ habitat")
    assert fit.aic == pytest.approx(2 * 3 - 2 * fit.loglik)
    assert fit.occupancy.lower < fit.occupancy.estimate < fit.occupancy.upper
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(list(fit.coefficients.se))
    assert fit.sites().psi.mean() == pytest.approx(fit.occupancy.estimate)
    assert fit.effects().probability.is_monotonic_increasing
    assert "loglik" in dir(fit) and not hasattr(fit, "change")

    new_sites = {"habitat": [0.0, 99.0, None]}
    predictions = hectad.predict(fit, new_sites)
    assert predictions.occupancy[0] == pytest.approx(1 / (1 + np.exp(-fit.coef["psi:(Intercept)"])))
    assert list(predictions.outside_range) == [False, True, False]
    assert fit.predict(pl.DataFrame(new_sites))["occupancy"].to_list()[::2] == [
        predictions.occupancy[0],
        None,
    ]

    comparison = hectad.compare(plain=hectad.fit(visits), habitat=fit)
    assert list(comparison.table.fit) == ["habitat", "plain"]
    assert list(comparison.tests.df) == [1]
    with pytest.raises(ValueError):
        hectad.compare(fit, hectad.fit(visits, model="conditional"))


def test_a_fit_outlives_its_data(visits, tmp_path):
    path = tmp_path / "visits.csv"
    visits.to_csv(path, index=False)
    fits = [hectad.fit(data, psi="cover") for data in (visits, path, hectad.read_records(path))]
    expected = fits[0].sites()
    visits.loc[:, "detected"] = 0
    path.unlink()
    for fit in fits:
        restored_fit = pickle.loads(pickle.dumps(fit))
        assert restored_fit.json == fit.json
        pd.testing.assert_frame_equal(restored_fit.sites(), expected)


def test_saved_fits_pass_to_the_command_line(visits, command, tmp_path):
    fit = hectad.fit(visits, psi="cover")
    fit.save(tmp_path / "fit.json")
    assert hectad.load_fit(tmp_path / "fit.json").json == fit.json
    visits.to_csv(tmp_path / "visits.csv", index=False)
    command("fit", tmp_path / "visits.csv", "--save", tmp_path / "plain.json")
    rows = command("compare", tmp_path / "fit.json", tmp_path / "plain.json", "--json")["rows"]
    assert fit.aic in [row["aic"] for row in rows]


def test_a_poor_fit_warns(visits):
    with pytest.warns(hectad.FitWarning):
        fit = hectad.fit(visits.assign(detected=0))
    assert fit.covariance.shape == (len(fit.coef), len(fit.coef))


def test_dynamic_fit_has_change_and_draws():
    county = hectad.example_records(season=range(2022, 2025))
    fit = hectad.fit(county, species=county.species[0])
    first_occupancy, _, last_occupancy = fit.seasons.occupancy
    assert fit.change.estimate == pytest.approx(last_occupancy / first_occupancy - 1)
    assert len(fit.draws(7)) == 7 * 3


def test_analysis_pickles_and_feeds_scores_and_plans(analysis):
    restored_analysis = pickle.loads(pickle.dumps(analysis))
    pd.testing.assert_frame_equal(restored_analysis.seasons, analysis.seasons)
    assert analysis.species.scored.dtype == "boolean" and analysis.seasons.season.dtype == "int64"
    assert list(hectad.score(analysis).score) == pytest.approx(list(analysis.scores.score))
    squares = gpd.GeoSeries.from_wkt(analysis.squares.geometry, crs=4326).to_crs(6933)
    assert list(squares.area) == pytest.approx([1e6] * 200, rel=0.02)
    locked_site = analysis.scores.site.iloc[analysis.scores.score.argmin()]
    plan = hectad.plan(analysis, 5, lock_in=locked_site)
    assert plan.n_visits == 5 and locked_site in set(plan.sites.site) and "best_from" in plan.sites


def test_dropped_rows_are_logged(records, caplog):
    hectad.read_records(records.assign(date=records.date.mask(records.index < 3)))
    assert f"3 of {len(records):,} rows dropped" in caplog.text


def test_notebooks_show_names_as_text(visits, analysis):
    html = hectad.fit(visits.replace("wood", "x<script>"), psi="cover")._repr_html_()
    assert "x&lt;script&gt;" in html and "<script>" not in html
    assert analysis.report._repr_html_().count("<") == 2


def test_latent_terms_take_a_prior_and_can_be_listed_and_plotted(records, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    fit = hectad.fit(
        records,
        species=records.species[0],
        psi="~ s(longitude, latitude)",
        p="~ s(day) + (1 | recorder)",
        prior="p:(1|recorder)=0.25",
    )
    sds = {term["name"]: term["sd"]["estimate"] for term in fit.json["variances"]}
    assert sds["p:(1|recorder)"] == 0.25
    terms = set(fit.ranef().term)
    assert {"psi:s(longitude,latitude)", "p:s(day)", "p:(1|recorder)"} <= terms
    assert terms <= {axes.get_title() for axes in fit.plot().axes}


def test_false_records_and_abundance_are_estimated():
    county = hectad.simulate(sites=3000, false_records=0.02, verified=0.4, seed=1)
    fit = hectad.fit(county.data, fp="~1")
    assert fit.false_positive.lower < 0.02 < fit.false_positive.upper
    assert fit.certainty.lower < 0.4 < fit.certainty.upper
    assert fit.abundance is None
    fit = hectad.fit(hectad.simulate(p_sd=1, seed=1).data, abundance="~1")
    assert fit.abundance.estimate > fit.occupancy.estimate
    assert fit.sites().abundance.max() > 1


def test_fits_without_aic_are_cross_validated_and_averaged(visits):
    fits = {
        "plain": hectad.fit(visits),
        "habitat": hectad.fit(visits, psi="~habitat", penalise=True),
    }
    comparison = hectad.compare(**fits)
    table = comparison.table.set_index("fit")
    assert table.index[0] == "habitat"
    assert comparison.cross_validation["folds"] == 5
    sites = pd.DataFrame({"habitat": [-1.0, 1.0]})
    expected = sum(table.weight[name] * fit.predict(sites).occupancy for name, fit in fits.items())
    assert list(comparison.predict(sites).occupancy) == pytest.approx(list(expected))
    assert comparison.predict(sites, weights=[1, 0]).equals(fits["plain"].predict(sites))
    assert hectad.compare(fits["plain"], folds=3).cross_validation["folds"] == 3
