"""Paths work wherever frames do."""

import geopandas as gpd
import hectad
import pandas as pd
import pytest
import shapely


def test_predictions_and_scores_from_files(visits, tmp_path):
    sites = pd.DataFrame({"site": ["a", "b"], "habitat": [0.5, -1.5], "frog": [0.5, 0.25]})
    path, output_path = tmp_path / "sites.csv", tmp_path / "out.parquet"
    sites.to_csv(path, index=False, sep=";", decimal=",")
    fit = hectad.fit(visits, psi="habitat")
    for operation in (
        fit.predict,
        lambda sites, **more: hectad.score(sites, columns="frog", **more),
    ):
        expected = operation(sites)
        pd.testing.assert_frame_equal(operation(path), expected)
        assert operation(path, out=output_path) is None
        assert pd.read_parquet(output_path).to_dict() == expected.to_dict()
        with pytest.raises(ValueError, match="reads or writes that file too"):
            operation(path, out=path)
        with pytest.raises(ValueError, match="`out` needs the sites as a path"):
            operation(sites, out=output_path)


def test_plan_reads_directory_and_writes_map_layer(records, tmp_path):
    results = hectad.analyse(records, out=tmp_path / "results")
    costs = results.scores[["site"]].assign(visit_cost=2, travel_cost=1)
    costs.to_csv(tmp_path / "costs.csv", index=False)
    expected = hectad.plan(results, 12, costs=costs).sites
    hectad.plan(tmp_path / "results", 12, costs=tmp_path / "costs.csv", out=tmp_path / "plan.gpkg")
    layer = gpd.read_file(tmp_path / "plan.gpkg")
    assert sorted(layer.site) == sorted(expected.site) and set(layer.geom_type) == {"Polygon"}
    assert hectad.plan(tmp_path / "results", 12, costs=costs).cost == expected.cost.sum()


def test_volunteers_get_their_own_visits_and_files(analysis, tmp_path):
    home = analysis.squares.iloc[0]
    people = {
        "name": ["Ann", "Bo"],
        "longitude": [home.longitude, home.longitude + 20],
        "latitude": [home.latitude, home.latitude],
        "radius_km": [5, 5],
        "visits": [3, 2],
    }
    plan = hectad.plan(analysis, volunteers=people, weights=analysis.assessment, out=tmp_path / "p")
    assert list(plan.volunteers.n_visits) == [3, 0] and set(plan.sites.volunteer) == {"Ann"}
    assert plan.rounds.n_visits.sum() == 3 and plan.gain > plan.random_gain
    assert "No visits for Bo: no site is within reach" in repr(plan)
    files = sorted(path.name for path in (tmp_path / "p" / "volunteers").iterdir())
    assert files == ["ann.csv", "ann.gpx", "ann.html", "ann.ics"]
    richness_plan = hectad.plan(analysis, 4, method="richness")
    assert richness_plan.gain == pytest.approx(richness_plan.richness_gain)


def test_an_atlas_takes_polygons_and_a_raster(tmp_path):
    halves = [shapely.box(-1.3, 52.3, -1.1, 52.4), shapely.box(-1.1, 52.3, -0.9, 52.4)]
    regions = gpd.GeoDataFrame({"name": ["West", "East"]}, geometry=halves, crs=4326).to_crs(27700)
    records = hectad.example_records(season=2024)
    results = hectad.analyse(records, out=tmp_path, species="Fictula riparia", area=regions)
    occupancy = results.area.fictula_riparia_occupancy_2024
    assert len(occupancy) == pytest.approx(regions.area.sum() / 1e6, rel=0.1)
    assert occupancy.mean() == pytest.approx(results.species.area_occupancy[0], rel=0.01)
    layer = gpd.read_file(tmp_path / "area.gpkg")
    assert list(layer.fictula_riparia_occupancy_2024) == list(occupancy)

    raster = {"wet": tmp_path / "maps" / "fictula-riparia.tif"}
    results = hectad.analyse(
        records, species="Exempla verna", area=regions, region=regions, raster=raster
    )
    assert list(results.area.wet) == pytest.approx(list(occupancy), abs=0.01)
    assert set(results.seasons.region) == {"all", "West", "East"}


def test_a_list_of_sensitive_species(records, analysis, tmp_path, caplog):
    name = analysis.sites.species[0]
    (tmp_path / "list.txt").write_text(f"Vulpes vulpes\n{name}\n")
    results = hectad.analyse(records, sensitive_list=tmp_path / "list.txt")
    assert name in set(results.species.species) - set(results.sites.species)
    assert f"taken as sensitive: {name}" in caplog.text


def test_tilde_expands_to_home_directory(visits, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    visits.to_csv(tmp_path / "visits.csv", index=False)
    hectad.fit(["~/visits.csv"], psi="~habitat").save("~/fit.json")
    assert "psi:habitat" in hectad.load_fit(tmp_path / "fit.json").coef
