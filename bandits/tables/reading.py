"""Find the table in a CSV, TSV or Parquet file."""

import csv
import gzip
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Literal

import pandas as pd

from bandits.errors import InputError, unknown
from bandits.tables.spelling import GAPS, Decimal, decimal_mark, tidy, to_number

Name = str | int
SEPARATORS = ",;\t|"
MAX_TITLE_LINES, SAMPLE_LINES, SAMPLE_CELLS = 50, 1_000, 20_000
MAX_FILE_BYTES, MAX_COLUMNS = 8 * 10**9, 20_000
_TOTALS = {"total", "totals", "grand total", "total:", "sum"}


@dataclass(frozen=True)
class FileFormat:
    """What is left null is worked out from the file."""

    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str = "utf-8-sig"
    header: bool = True


@dataclass
class Sheet:
    """`cells` has numbered columns, since `names` may repeat. Its index counts the lines below the header."""

    cells: pd.DataFrame
    names: list[str]
    decimal: Decimal = "."
    header_line: int | None = None

    def place(self, position: int) -> str:
        """Where a row is, for a message."""
        row = f"row {position + 1}"
        return (
            f"{row} (line {self.cells.index[position] + self.header_line + 1})" if self.header_line is not None else row
        )


def find_column(names: Sequence[str], wanted: Name) -> int:
    """An exact match, or else the one that differs only in case."""
    for form in (str, str.casefold):
        matches = [index for index, name in enumerate(names) if form(name) == form(tidy(wanted))]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{len(matches)} columns are named {wanted!r}. Rename all but one.")
    raise unknown("column", wanted, names)


def read_sheet(path: Path, form: FileFormat, anchor: Name, as_text: Sequence[Name]) -> Sheet:
    """The header is the line that names `anchor`. The columns `as_text` keep their spelling."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"It is over the limit of {MAX_FILE_BYTES // 10**9} GB.")
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise InputError("It is a workbook. Save the sheet as CSV.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            frame = pd.read_parquet(path)
            frame = frame.reset_index(drop=not any(frame.index.names))
            sheet = Sheet(frame.set_axis(range(frame.shape[1]), axis=1), list(map(tidy, frame.columns)))
        else:
            sheet = _read_text(path, form, anchor, as_text)
    except InputError:
        raise
    except (UnicodeError, LookupError) as error:
        advice = "Set env.encoding (cp1252 and utf-16 are common), or save it as UTF-8."
        raise InputError(f"It is not {form.encoding.removesuffix('-sig')} text. {advice}") from error
    except (ValueError, OSError, EOFError, csv.Error, pd.errors.ParserWarning) as error:
        raise InputError(f"It cannot be read as a table: {str(error).strip().rpartition('C error: ')[2]}") from error
    _drop_rows_without_data(sheet)
    return sheet


def _read_text(path: Path, form: FileFormat, anchor: Name, as_text: Sequence[Name]) -> Sheet:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=form.encoding) as file:
        lines = list(islice(file, SAMPLE_LINES))
        separator, header, names = _find_header(lines, form.separator, anchor if form.header else "")
        if not form.header:
            header, names = header - 1, [str(number + 1) for number in range(len(names))]
        elif not _heads_a_column(tidy(anchor), names, _split(lines[header + 1 : header + MAX_TITLE_LINES], separator)):
            advice = "If it has no header, set env.header=false and name its columns 1, 2, ..."
            raise InputError(f"{unknown('column', anchor, [n for n in names if n != anchor])}\n{advice}")
        if len(names) > MAX_COLUMNS:
            raise InputError(f"Its {len(names):,} columns are over the limit of {MAX_COLUMNS:,}.")
        rows = [row for row in _split(lines[header + 1 :], separator) if any(map(str.strip, row))]
        sample = list(zip_longest(*rows[: max(SAMPLE_CELLS // len(names), 20)], fillvalue=""))
        kept_as_text = {find_column(names, name) for name in as_text}
        columns = {index: column for index, column in enumerate(sample) if index not in kept_as_text}
        marks: dict[str | None, Decimal] = {"point": ".", "comma": ","}
        decimal = marks.get(form.decimal) or decimal_mark(columns.values(), separator)
        words = {index for index, column in columns.items() if any(to_number(each, decimal) is None for each in column)}
        width = max(len(names), len(sample))
        file.seek(0)
        list(islice(file, header + 1))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # Mixed columns are examined later.
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                file,
                sep=separator,
                names=range(width),
                index_col=False,
                decimal=decimal,
                dtype=dict.fromkeys(kept_as_text | words, str),
                keep_default_na=False,
                na_values={index: [""] if index in kept_as_text else GAPS for index in range(width)},
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    sheet = Sheet(cells, names, decimal, header + 1)
    if (extra := cells.iloc[:, len(names) :].notna().any(axis=1).to_numpy()).any():
        raise InputError(f"{sheet.place(int(extra.argmax()))} has more cells than the header's {len(names)}.")
    sheet.cells = cells.iloc[:, : len(names)]
    return sheet


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _find_header(lines: list[str], given: str | None, anchor: Name) -> tuple[str, int, list[str]]:
    """The separator, the header's index among the lines, and its names."""
    given = "\t" if given in ("tab", "\\t") else given
    if given is not None and len(given) != 1:
        raise InputError(f"env.separator={given!r} must be one character, or tab.")
    candidates = []
    for separator in given or SEPARATORS:
        rows = [_split([line], separator)[0] for line in lines[: 2 * MAX_TITLE_LINES]]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        usual = widths.most_common(1)[0][0] if widths else 0
        for index, row in enumerate(rows[:MAX_TITLE_LINES]):
            names = list(map(tidy, row))
            if (filled := sum(map(bool, names))) > 1:
                # A number is only looked for in the first line of the table, since any row might hold it.
                named = to_number(str(anchor), ".") is None and _heads_a_column(tidy(anchor), names, rows)
                # A title may name the column too, but it does not fill the table's width.
                candidates.append(((named, 2 * filled > usual, -index, filled), separator, index, names))
    if not candidates:
        raise InputError("It has no header of two or more columns. If one character parts them, set env.separator.")
    _, separator, index, names = max(candidates)
    return separator, index, names


def _heads_a_column(anchor: str, names: list[str], rows: list[list[str]]) -> bool:
    """A row of data may hold the same text, but then so do others in that column."""
    lowered = [name.casefold() for name in names]
    if anchor.casefold() not in lowered:
        return False
    column = lowered.index(anchor.casefold())
    echoes = (
        row for row in rows if 2 * sum(map(bool, row)) > len(names) == len(row) and tidy(row[column]) == names[column]
    )
    # The line itself, or the header again further down, matches in most of its cells.
    return all(2 * sum(map(str.__eq__, map(tidy, row), names)) > len(names) for row in echoes)


def _drop_rows_without_data(sheet: Sheet) -> None:
    """Blank rows, and the header again where files were joined."""
    cells = sheet.cells
    suspects = cells[cells.select_dtypes("number").isna().all(axis=1)]
    blank = repeated = pd.Series(True, suspects.index)
    for index, name in enumerate(sheet.names):
        if not (kept := blank | repeated).any():
            break
        texts = suspects.loc[kept, index].astype("string").fillna("").str.strip().reindex(suspects.index, fill_value="")
        blank, repeated = blank & (texts == ""), repeated & (texts == name)
    if (dropped := blank | repeated).any():
        sheet.cells = cells = cells.drop(suspects.index[dropped.to_numpy(bool)])
    if cells.empty:
        raise InputError("It has no rows below its header.")
    first = str(cells.iloc[-1, 0]).strip()
    if first.casefold() in _TOTALS and (cells[0] == cells.iloc[-1, 0]).sum() == 1:
        raise InputError(f"Its last row, {sheet.place(len(cells) - 1)}, looks like a row of totals. Remove it.")
