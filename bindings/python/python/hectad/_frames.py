"""Data frames to native tables and back, a whole column at a time.

Import this only inside functions: the `hectad` command should not wait for pandas to load.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import _native
from ._options import Frame

# Numbers; or codes, their levels, and whether the user chose the levels' order.
ColumnValues: TypeAlias = tuple[object, list[str] | None, bool]
ColumnSelector: TypeAlias = Callable[[list[str]], list[str]]

_MAX_EXACT_INTEGER = 2**53
# The native module reads these as they are.
_NATIVE_DTYPES = {np.dtype(np.float64), np.dtype(np.int64)}


def to_table(
    frame: Frame, argument: str, select_columns: ColumnSelector | None = None
) -> _native.Table:
    """`choose` gives the names of the columns to convert, from those of all."""
    columns, values = _split_columns(frame, argument)
    if select_columns is not None:
        selected_names = select_columns([name for name, _ in columns])
        columns = [(name, column) for name, column in columns if name in selected_names]
    return _native.Table([(name, *values(column)) for name, column in columns])


def _split_columns(
    frame: Frame, argument: str
) -> tuple[list[tuple[str, Any]], Callable[[Any], ColumnValues]]:
    """The frame's columns by name, and the function that converts one."""
    if _is_polars(frame):
        series = (frame.collect() if hasattr(frame, "collect") else frame).get_columns()
        return [(item.name, item) for item in series if not item.dtype.is_nested()], _polars_values
    if _is_arrow(frame):
        import pyarrow

        table = frame if isinstance(frame, pyarrow.Table) else pyarrow.table(frame)
        return list(zip(table.column_names, table.columns)), _arrow_values
    frame = _as_pandas(frame, argument)
    index_names = [
        name for name in frame.index.names if name is not None and name not in frame.columns
    ]
    if index_names:
        frame = frame.reset_index(index_names)
    pairs = zip(map(str, frame.columns.tolist()), _arrays_or_series(frame))
    columns = [(name, item) for name, item in pairs if not _is_geometry(item.dtype)]
    if hasattr(type(frame), "to_crs"):
        columns += _extract_coordinates(frame, {name.lower() for name, _ in columns})
    return columns, _pandas_values


def _arrays_or_series(frame: Any) -> list[Any]:
    """Native columns as bare arrays, since making each a Series costs more than copying it."""
    if not hasattr(frame, "_iter_column_arrays"):
        return [series for _, series in frame.items()]
    arrays = enumerate(frame._iter_column_arrays())
    return [
        column if column.dtype in _NATIVE_DTYPES else frame.iloc[:, index]
        for index, column in arrays
    ]


def _is_polars(frame: Frame) -> bool:
    return type(frame).__module__.startswith("polars.") and hasattr(frame, "lazy")


def _is_arrow(frame: Frame) -> bool:
    return not isinstance(frame, pd.DataFrame | pd.Series) and hasattr(frame, "__arrow_c_stream__")


def _from_arrow(values: Any) -> Any:
    import pyarrow

    exact_dtypes = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    return values.to_pandas(date_as_object=False, types_mapper=exact_dtypes.get)


def _as_pandas(frame: Frame, argument: str) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    if isinstance(frame, pd.Series):
        return frame.to_frame()
    if isinstance(frame, Mapping):
        return pd.DataFrame(dict(frame))
    if _is_arrow(frame):
        import pyarrow

        table: pd.DataFrame = _from_arrow(pyarrow.table(frame))
        return table
    raise TypeError(
        f"`{argument}` must be a path, a pandas or polars frame, an Arrow table or a dict of "
        f"columns, not {type(frame).__name__}"
    )


def _is_geometry(dtype: Any) -> bool:
    return bool(dtype.kind == "O" and dtype.name == "geometry")


def _extract_coordinates(frame: Frame, existing_names: set[str]) -> list[tuple[str, Any]]:
    """A point in each shape of a GeoDataFrame, unless columns already give the positions."""
    if existing_names & {"longitude", "latitude"}:
        return []
    points = frame.geometry.representative_point()
    if frame.crs is None:
        return [] if existing_names & {"x", "y"} else [("x", points.x), ("y", points.y)]
    points = points.to_crs(4326)
    return [("longitude", points.x), ("latitude", points.y)]


def _encode_factor(codes: Any, levels: Any, is_ordered: bool = False) -> ColumnValues:
    labels = [level if type(level) is str else _format_label(level) for level in levels]
    return np.ascontiguousarray(codes, np.int32), labels, is_ordered


def _format_label(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _is_long_id(series: Any) -> bool:
    """Whether integers would lose digits as floats."""
    max_value = series.max()
    return not pd.isna(max_value) and max_value > _MAX_EXACT_INTEGER


def _arrow_values(column: Any) -> ColumnValues:
    if str(column.type) in ("double", "int64") and not column.null_count:
        return column.to_numpy(), None, False
    return _pandas_values(_from_arrow(column))


def _pandas_values(series: Any) -> ColumnValues:
    if series.dtype in _NATIVE_DTYPES:
        return np.asarray(series), None, False
    if series.dtype == object:
        series = series.convert_dtypes()
    kind = series.dtype.kind
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _encode_factor(series.cat.codes, series.cat.categories.tolist(), is_ordered=True)
    if kind == "f" or (kind in "iu" and not _is_long_id(series)):
        return series.to_numpy(np.float64, na_value=np.nan), None, False
    try:
        codes, levels = series.factorize()
    except TypeError:  # Cells that are lists or dicts.
        codes, levels = series.astype(str).factorize()
    if isinstance(levels, pd.DatetimeIndex):
        # The date is the one on the recorder's own clock.
        levels = levels.tz_localize(None).floor("s").astype(str)
    return _encode_factor(codes, levels.tolist())


def _polars_values(series: Any) -> ColumnValues:
    kind = series.dtype.base_type().__name__
    if kind in ("Float64", "Int64") and not series.null_count():
        return series.to_numpy(), None, False
    if kind == "Enum":
        return _encode_factor(
            series.to_physical().cast(int).fill_null(-1), series.dtype.categories.to_list(), True
        )
    if series.dtype.is_numeric() and not (series.dtype.is_integer() and _is_long_id(series)):
        return series.cast(float).to_numpy(), None, False
    if kind == "Datetime":
        midnights = (series == series.dt.truncate("1d")).all()
        series = series.dt.strftime("%Y-%m-%d" if midnights else "%Y-%m-%d %H:%M:%S")
    elif kind != "Boolean":
        series = series.cast(str)
    levels = series.drop_nulls().unique()
    codes = series.replace_strict(levels, np.arange(len(levels)), default=-1)
    return _encode_factor(codes, levels.to_list())


def to_frame(table: _native.Table) -> pd.DataFrame:
    columns = {
        name: _decode_column(kind, raw_bytes, levels)
        for name, kind, raw_bytes, levels in table.columns()
    }
    return pd.DataFrame(columns, copy=False)


def _decode_column(kind: str, raw_bytes: bytearray, levels: list[str] | None) -> Any:
    if levels is None:
        numbers = np.frombuffer(raw_bytes, np.float64)
        return numbers.astype(np.int64) if kind == "integer" else numbers
    values: Any
    if kind == "logical":
        values = pd.array([level.upper() == "TRUE" for level in levels], "boolean")
    else:
        values = (pd.to_datetime(levels) if kind == "date" else pd.Index(levels, dtype=str)).array
    return values.take(np.frombuffer(raw_bytes, np.int32), allow_fill=True)


def materialise_frame(sites: Frame) -> Frame:
    """A polars or pandas frame, since a stream can be read only once."""
    return sites.lazy().collect() if _is_polars(sites) else _as_pandas(sites, "sites")


def append_columns(frame: Frame, added_columns: pd.DataFrame) -> Frame:
    """The frame with more columns. One of its own that is in their way becomes `NAME_input`."""
    names = [*frame.columns, *added_columns.columns]
    new_names = {}
    for name in frame.columns:
        if str(name).lower() in added_columns.columns:
            new_names[name] = f"{name}_input"
            while new_names[name] in names:
                new_names[name] += "_"
    if not _is_polars(frame):
        return frame.rename(columns=new_names).assign(
            **{name: added_columns[name].array for name in added_columns.columns}
        )
    columns = {
        str(name): column.to_numpy(bool if column.dtype.kind == "b" else float)
        for name, column in added_columns.items()
    }
    return frame.rename(new_names).hstack(type(frame)(columns, nan_to_null=True))


def to_picklable_columns(table: _native.Table) -> list[tuple[str, object, list[str] | None, bool]]:
    """What makes the same table again."""
    return [
        (name, np.frombuffer(raw_bytes, np.float64 if levels is None else np.int32), levels, True)
        for name, _, raw_bytes, levels in table.columns()
    ]
