"""Turns the values and data frames that a Python caller has into cells and rows. No library is imported for them."""

import math
from datetime import timedelta
from typing import Any

from rose.cases import Cell, Table
from rose.engines.driver import cell

_NOTHING = ("NAType", "NaTType")  # pandas' other ways to say NULL


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ in _NOTHING


def columns_and_rows(value: Any) -> tuple[Any, Any] | None:
    """Those of a `Table`, or of a data frame of pandas, Polars or Arrow."""
    if isinstance(value, Table):
        return value.columns, list(value.rows)
    if hasattr(value, "itertuples"):
        # After `groupby`, the groups' names are in the index.
        frame = value.reset_index(allow_duplicates=True) if any(value.index.names) else value
        return list(map(str, frame.columns)), list(frame.itertuples(index=False, name=None))
    if hasattr(value, "iter_rows"):
        return list(value.columns), list(value.iter_rows())
    if hasattr(value, "column_names") and hasattr(value, "to_pylist"):
        return list(value.column_names), list(zip(*(column.to_pylist() for column in value.columns), strict=True))
    return None


def cell_of(value: Any) -> Cell:
    """The cell that a driver's value would give. Raises TypeError for an object that has no text of its own."""
    if type(value) in (int, str, bytes) or (type(value) is float and math.isfinite(value)):
        return value  # type: ignore[no-any-return]
    if hasattr(value, "tolist") and not isinstance(value, memoryview):  # NumPy's
        # It would give a time in nanoseconds as an integer.
        kind = getattr(getattr(value, "dtype", None), "kind", "")
        value = (value.astype(f"{kind}8[us]") if kind in ("m", "M") else value).tolist()
    if is_null(value):
        return None
    if isinstance(value, timedelta):  # pandas writes its own in another way
        return cell(timedelta(value.days, value.seconds, value.microseconds))
    if str(value) == object.__repr__(value):
        raise TypeError(type(value).__name__)
    return cell(value)
