import datetime

import geopandas as gpd
import hectad
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

FRAME_CONVERTERS = {
    "narrow": lambda frame: frame.astype({"visit": "int8", "wind": "float32"}),
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "indexed": lambda frame: frame.set_index("site"),
    "reversed": lambda frame: frame.iloc[::-1],
    "dict": lambda frame: frame.to_dict("list"),
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "stream": lambda frame: pa.Table.from_pandas(frame).to_reader(max_chunksize=100),
}


@pytest.mark.parametrize("kind", FRAME_CONVERTERS)
def test_every_kind_of_frame_gives_the_files_fit(visits, tmp_path, kind):
    visits["wind"] = np.where(np.arange(len(visits)) % 17, np.arange(len(visits)) % 5, np.nan)
    visits["sky"] = [
        ["sun", "Rain", None, "sun ", "", "Rain", "sun"][row % 7] for row in range(len(visits))
    ]
    visits["date"] = pd.Timestamp("2020-05-01") + pd.to_timedelta(visits.visit * 3, "D")
    visits["detected"] = visits.detected == 1
    visits.to_csv(tmp_path / "visits.csv", index=False)
    formulas = {"psi": "cover", "p": "wind + sky + day", "model": "conditional"}
    expected = hectad.fit(tmp_path / "visits.csv", **formulas)
    assert expected.n_visits < len(visits)
    assert hectad.fit(FRAME_CONVERTERS[kind](visits), **formulas).json == expected.json


def test_categories_keep_their_order(visits):
    levels = ["wood", "unused", "heath", "Fen"]
    terms = ["psi:(Intercept)", "psi:coverheath", "psi:coverFen", "p:(Intercept)"]
    for frame in [
        visits.astype({"cover": pd.CategoricalDtype(levels)}),
        pl.from_pandas(visits).cast({"cover": pl.Enum(levels)}),
    ]:
        assert list(hectad.fit(frame, psi="cover").coef) == terms


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_long_ids_stay_distinct_and_dates_stay_local(kind):
    late_timestamp = pd.Timestamp("2020-12-31 23:30", tz="America/Lima")
    frame = pd.DataFrame({"site": [2**60, 2**60 + 1], "date": late_timestamp, "detected": [1, 0]})
    actual = hectad.visits(kind(frame))
    assert list(actual.site) == [str(2**60), str(2**60 + 1)]
    assert list(actual.date.dt.date) == [datetime.date(2020, 12, 31)] * 2


def test_site_names_are_cleaned_as_a_files_are():
    frame = {"site": ["Pond A", "Pond A", "pond a "], "visit": [1, 2, 3], "detected": [0, 1, 0]}
    assert list(hectad.visits(frame).site) == ["Pond A"] * 3
    with pytest.raises(ValueError, match="number the visits"):
        hectad.visits({**frame, "visit": ["early", "mid", "late"]})


def test_point_geometries_supply_coordinates(records):
    plain_frame = records.drop(columns="site")
    points = gpd.points_from_xy(plain_frame.longitude, plain_frame.latitude, crs=4326)
    layer = gpd.GeoDataFrame(plain_frame.drop(columns=["longitude", "latitude"]), geometry=points)
    pd.testing.assert_frame_equal(hectad.visits(layer.to_crs(3857)), hectad.visits(plain_frame))


def test_scores_keep_the_frame():
    columns = {"frog": [0.5, 1.0], "newt": [0.5, 0.5], "score": ["mine", "too"]}
    points = gpd.points_from_xy([0, 1], [50, 51], crs=4326)
    layer = gpd.GeoDataFrame(columns, geometry=points, index=[7, 3])
    scored_layer = hectad.score(layer, columns=["frog", "newt"])
    assert scored_layer.score.to_dict() == {7: 2.0, 3: 1.0}
    assert list(scored_layer.score_input) == list(layer.score) == ["mine", "too"]
    assert scored_layer.geometry.equals(layer.geometry) and scored_layer.crs == layer.crs
    scored_layer = hectad.score(pl.DataFrame(columns), columns="frog", rescale=True)
    assert scored_layer["score"].to_list() == [1.0, 0.01]


def test_a_table_of_sites_is_joined_by_id(visits, tmp_path):
    sites = visits[["site", "habitat"]].drop_duplicates().sample(frac=1, random_state=1)
    key_columns, expected = (
        visits[["site", "visit", "detected"]],
        hectad.fit(visits, psi="habitat").coef,
    )
    key_columns.to_csv(tmp_path / "visits.csv", index=False)
    sites.to_csv(tmp_path / "sites.csv", index=False)
    for data in (key_columns, tmp_path / "visits.csv"):
        for table in (sites, tmp_path / "sites.csv"):
            assert hectad.fit(data, sites=table, psi="habitat").coef == expected


def test_predictions_find_their_columns_however_spelt(visits):
    fit = hectad.fit(visits, psi="habitat + cover")
    plain_frame = pd.DataFrame({"habitat": [0.0, 1.0], "cover": ["wood", "Fen"]})
    respelt_frame = plain_frame.rename(columns={"habitat": "Habitat ", "cover": "CO_VER"}).assign(
        id=["a", "b"]
    )
    assert fit.predict(respelt_frame).occupancy.equals(fit.predict(plain_frame).occupancy)
    assert len(hectad.fit(visits).predict(plain_frame)) == 2
    with pytest.raises(ValueError, match="cover.*wood.*id"):
        fit.predict({"habitat": [0.0], "wood": [1], "id": ["a"]})


def test_input_errors_name_their_cause(visits, records):
    with pytest.raises(TypeError, match="`data` must be a path, a pandas"):
        hectad.fit(np.zeros((3, 3)))
    with pytest.raises(ValueError, match="two columns are called `site`"):
        hectad.fit(pd.concat([visits, visits.site], axis=1))
    with pytest.raises(ValueError, match="no rows"):
        hectad.fit(visits.iloc[:0])
    with pytest.raises(ValueError, match="`base_visits`.*whole number"):
        hectad.fit(visits, base_visits=-1)
    with pytest.raises(ValueError, match="`season` comes too late"):
        hectad.analyse(hectad.read_records(records), season=2020)
    with pytest.raises(ValueError, match="row 2.*frog"):
        hectad.score({"frog": [0.5, None]}, columns="frog")
