"""Turn a sheet's columns into numbers, names and contexts."""

import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bandits.core import MAX_ARMS, Arms, Array
from bandits.envs.scaling import Scaling, scaled
from bandits.errors import InputError
from bandits.memory import require_memory
from bandits.tables.reading import Name, Sheet, find_column
from bandits.tables.spelling import GAPS, folded, is_date, is_gap, measurement, tidy, to_number

MAX_CATEGORIES, MAX_FEATURES, MAX_MAGNITUDE = 1_000, 20_000, 1e100
# With fewer rows than this, values that are all different say nothing about a column.
FEW_ROWS = 30
_ID_NAME = re.compile(r"|(?i:index|unnamed: 0.*|(.*[_ .])?id)|.*[a-z]I[dD]")
_TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}


@dataclass(frozen=True)
class FeatureChoice:
    """`features` is all other columns if null. Those in `categorical` are read as text whatever they hold."""

    features: list[Name] | None = None
    ignore: list[Name] | None = None
    categorical: list[Name] | None = None
    scaling: Scaling = "standard"


def _distinct(sheet: Sheet, column: int) -> tuple[Array, list[Any]]:
    """Each row's index into a list of values, the last of which stands for an empty cell."""
    try:
        codes, values = pd.factorize(sheet.cells[column])
    except TypeError:
        raise InputError(f"Column {sheet.names[column]!r} holds lists or records. Add it to env.ignore.") from None
    return np.where(codes < 0, len(values), codes), [*values.tolist(), ""]


def _parsed(sheet: Sheet, values: list[Any]) -> list[float | None]:
    return [float(each) if isinstance(each, numbers.Number) else to_number(str(each), sheet.decimal) for each in values]  # type: ignore[arg-type]


def _refuse(sheet: Sheet, column: int, rows: Array, why: str) -> InputError:
    row = int(rows.argmax())
    value = sheet.cells[column].iloc[row]
    shown = "nothing" if pd.isna(value) else repr(value) if isinstance(value, str) else f"{value:g}"
    return InputError(f"Column {sheet.names[column]!r} has {shown[:60]} in {sheet.place(row)}{why}")


def require_all(sheet: Sheet, column: int, good: Array, rule: str) -> None:
    if not good.all():
        raise _refuse(sheet, column, ~good, f": {rule}.")


def complete_numbers(sheet: Sheet, column: int, what: str) -> Array:
    """A column that needs a number in every row. True and false, or yes and no, are 1 and 0."""
    if pd.api.types.is_numeric_dtype(sheet.cells[column]):
        result = sheet.cells[column].to_numpy(float, na_value=np.nan, copy=True)
    else:
        codes, values = _distinct(sheet, column)
        truths = [_TRUTH.get(str(value).strip().casefold()) for value in values]
        readings = [b if a is None else a for a, b in zip(_parsed(sheet, values), truths, strict=True)]
        result = np.array(readings, float)[codes]
    require_all(sheet, column, abs(result) < MAX_MAGNITUDE, f"{what} must be a finite number")
    return result


def _arm_keys(sheet: Sheet, texts: list[str], literal: bool) -> list[Any]:
    """What each name sorts by, and is the same arm as: its number, or else its folded text. None for a gap."""
    gaps = [""] if literal else GAPS
    parsed = {text: to_number(text, sheet.decimal) for text in texts if text not in gaps}
    if literal or any(value is None or np.isnan(value) for value in parsed.values()):
        return [None if text in gaps else folded(text) for text in texts]
    # A long ID has more digits than a float does.
    return [int(text) if text.isdecimal() else parsed.get(text) for text in texts]


def arm_names(sheet: Sheet, column: int, choice: FeatureChoice, ignore_case: bool | None) -> tuple[Array, Arms]:
    """Each row's arm, or -1 where it has none. Arms are in sorted order, and keep their spelling."""
    codes, values = _distinct(sheet, column)
    title, texts = f"Column {sheet.names[column]!r}", [tidy(value) for value in values]
    if len(texts) > 5 * MAX_ARMS:
        raise InputError(f"{title} has {len(texts) - 1:,} different values, and the limit is {MAX_ARMS:,} arms.")
    keys = _arm_keys(sheet, texts, column in [find_column(sheet.names, name) for name in choice.categorical or ()])
    spellings: dict[Any, str] = {}
    for key, text in zip(keys, texts, strict=True) if ignore_case is None else ():
        if key is not None and (other := spellings.setdefault(key, text)) != text:
            advice = "Set env.ignore_case=true to make them one arm, or false to keep both."
            raise InputError(f"{title} has both {other!r} and {text!r}. {advice}")
    keys = [None if key is None else (key, "" if ignore_case else text) for key, text in zip(keys, texts, strict=True)]
    names = dict(reversed([(key, text) for key, text in zip(keys, texts, strict=True) if key is not None]))
    if len(names) < 2:
        raise InputError(f"{title} has a single value or none, and a bandit needs at least two arms.")
    if len(names) > MAX_ARMS or len(names) > max(len(codes) / 2, FEW_ROWS):
        cause = f"too many to be arms (at most {MAX_ARMS:,}, and half the rows)"
        raise InputError(f"{title} has {len(names):,} different values, {cause}. Is it an ID or a measurement?")
    order = {key: index for index, key in enumerate(sorted(names))}
    return np.array([order.get(key, -1) for key in keys])[codes], Arms([names[key] for key in order])


def _feature(sheet: Sheet, column: int, categorical: bool) -> tuple[str, Array]:
    """Its kind (numeric, text, dates, row numbers or empty), and its numbers or category codes."""
    cells, title = sheet.cells[column], f"Column {sheet.names[column]!r}"
    if pd.api.types.is_datetime64_any_dtype(cells) and not categorical:
        return "dates", np.empty(0)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells) and not categorical:
        return _numeric(sheet, column, cells.to_numpy(float, na_value=np.nan))
    codes, values = _distinct(sheet, column)
    texts = [tidy(value) for value in values]
    if not categorical and not any(isinstance(value, bool) for value in values):
        filled = [text for text in texts[:1_000] if not is_gap(text)]
        if filled and 2 * sum(map(is_date, filled)) > len(filled):
            return "dates", np.empty(0)
        parsed = _parsed(sheet, values)
        words, result = np.array([value is None for value in parsed])[codes], np.array(parsed, float)[codes]
        if not words.any():
            return _numeric(sheet, column, result)
        advice = "Mend it, set env.decimal, or add the column to env.categorical or env.ignore."
        distinct = sum(value is not None and not np.isnan(value) for value in parsed)
        if (~np.isnan(result)).sum() >= words.sum() or distinct > 2 * parsed.count(None):
            raise _refuse(sheet, column, words, f", but is mostly numbers. {advice}")
        if example := measurement(filled):
            raise InputError(f"{title} has numbers with units, as in {example!r}. Remove them, or use env.categorical.")
    levels, merged = np.unique([folded(text) for text in texts], return_inverse=True)
    levels, codes = np.unique(merged[codes], return_inverse=True)
    if len(levels) > MAX_CATEGORIES or (not categorical and len(levels) > max(len(codes) / 2, FEW_ROWS)):
        raise InputError(
            f"{title} has {len(levels):,} different texts in {len(codes):,} rows, so it looks like an ID"
            f" (a text column may have {MAX_CATEGORIES:,}). Leave it out with env.ignore=[{sheet.names[column]}]."
        )
    return "text", codes


def _numeric(sheet: Sheet, column: int, values: Array) -> tuple[str, Array]:
    require_all(sheet, column, ~(abs(values) >= MAX_MAGNITUDE), "a feature must be a finite number or empty")
    if np.isnan(values).all():
        return "empty", values
    return "row numbers" if _numbers_rows(sheet.names[column], values) else "numeric", values


def _numbers_rows(name: str, values: Array) -> bool:
    """In a file sorted by its label, such a column would give the answer away. Some rows may have been dropped."""
    if (name and len(values) <= FEW_ROWS) or (values[:1_000] % 1).any():
        return False
    if _ID_NAME.fullmatch(name):
        return len(np.unique(values)) == len(values)
    steps = np.diff(values)
    return bool(steps.min() > 0 and np.median(steps) == 1)


def contexts(sheet: Sheet, choice: FeatureChoice, reserved: Sequence[int]) -> tuple[Array, str]:
    """Contexts [N, D], and a phrase on how they were read. `reserved` columns hold actions or rewards.

    A gap among numbers becomes the column's median, and is flagged in a column of its own. Text becomes one 0/1
    column for each value, an empty cell being a value too; two values need only one.
    """
    named, ignored, categorical = (
        [find_column(sheet.names, name) for name in names or ()]
        for names in (choice.features, choice.ignore, choice.categorical)
    )
    if leaks := set(named) & set(reserved):
        raise InputError(f"env.features names {sheet.names[leaks.pop()]!r}, which would give the answer away.")
    found: dict[str, list[Array]] = {"numeric": [], "text": []}
    left_out = []
    for column in range(len(sheet.names)) if choice.features is None else named:
        if column in reserved or column in ignored:
            continue
        kind, values = _feature(sheet, column, column in categorical)
        if kind == "dates" and column in named:
            raise InputError(f"Column {sheet.names[column]!r} holds dates. Make numbers of them, such as the hour.")
        if kind in found and (values == values[0]).all():
            kind = "constant"
        if kind in found or (kind == "row numbers" and column in named):
            found.get(kind, found["numeric"]).append(values)
        elif sheet.names[column] or kind != "empty":
            left_out.append(f"{sheet.names[column] or 'an unnamed column'} ({kind})")
    phrase = f"{len(found['numeric'])} numeric and {len(found['text'])} text columns"
    matrix = _matrix(len(sheet.cells), found["numeric"], found["text"], choice.scaling)
    return matrix, phrase + (f", leaving out {', '.join(left_out)}" if left_out else "")


def _matrix(rows: int, numeric: list[Array], text: list[Array], scaling: Scaling) -> Array:
    gaps = [gap for values in numeric if (gap := np.isnan(values)).any()]
    levels = [range(1, 2) if codes.max() < 2 else range(codes.max() + 1) for codes in text]
    width = len(numeric) + len(gaps) + sum(map(len, levels))
    if not width:  # A problem without contexts.
        return np.ones((rows, 1))
    if width > MAX_FEATURES:
        raise InputError(f"{width:,} features are over the limit of {MAX_FEATURES:,}. Choose some with env.features.")
    require_memory(16 * rows * width, f"With {width:,} features (see env.features), a table of {rows:,} rows")
    matrix = np.empty((rows, width), order="F")
    for index, values in enumerate(numeric):
        if (gap := np.isnan(values)).any():
            values = np.where(gap, np.median(values[~gap]), values)
        matrix[:, index] = scaled(values[:, None], "standard")[:, 0] if scaling == "standard" else values
    flags = (codes == level for codes, own in zip(text, levels, strict=True) for level in own)
    for index, flag in enumerate(chain(gaps, flags), len(numeric)):
        matrix[:, index] = flag
    return scaled(matrix, scaling) if scaling == "unit_norm" else matrix
