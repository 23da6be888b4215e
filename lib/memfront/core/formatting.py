"""Turning a DataFrame into cells that a person reads."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from memfront.core import stats

Formats = Mapping[Any, str | Callable[[Any], str]] | str | None

WORDS = {"nll": "NLL", "holm": "(Holm)"}  # of a column's name, as a reader knows them


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` with a meaningful index turned into columns, and one row of headers."""
    unnamed = all(name is None for name in frame.index.names)
    if not (unnamed and pd.api.types.is_integer_dtype(frame.index)):
        frame = frame.reset_index()
    return frame.set_axis([_header(name) for name in frame.columns], axis="columns")


def _header(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def heading(name: str) -> str:
    return " ".join(WORDS.get(word, word) for word in name.replace("_", " ").split(" "))


def cell(value: Any, spec: str | Callable[[Any], str] | None = None) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if callable(spec):
        return spec(value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, numbers.Real):
        return str(value)
    number = float(value)
    if spec:
        return format(int(number), spec) if spec.endswith("d") else stats.rounded(number, spec)
    if number.is_integer() or abs(number) >= 1000:
        whole = value if isinstance(value, numbers.Integral) else np.round(number)
        return f"{whole:,}".removesuffix(".0")
    return f"{number:.4g}"


def cells(frame: pd.DataFrame, formats: Formats = None) -> pd.DataFrame:
    """Every cell as text. One format, rather than a mapping, applies to all float columns."""
    frame = flat(frame)
    if isinstance(formats, str):
        formats = {name: formats for name, dtype in frame.dtypes.items() if dtype.kind == "f"}
    specs = {_header(name): spec for name, spec in (formats or {}).items()}
    columns = [[cell(value, specs.get(name)) for value in values] for name, values in frame.items()]
    return pd.DataFrame(list(zip(*columns, strict=True)), columns=frame.columns, dtype=object)
