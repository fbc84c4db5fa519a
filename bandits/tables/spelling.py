"""How people write numbers, dates and gaps in a cell."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from bandits.errors import InputError

Decimal = Literal[".", ","]
#: Gaps in any column. "None" and "-" may be categories, so they are gaps only among numbers.
GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "#N/A", "\\N"]
_GAPS_AMONG_NUMBERS = {gap.casefold() for gap in GAPS} | {"none", "-", "--", ".", "\u2013", "\u2014", "<na>"}
_DECORATION = re.compile(r"^'|[$€£¥%]|(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d+|[1-9]\d{{0,2}}(\{other}\d{{3}})+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}(?P<gap>[-/.])\d{{1,2}}(?P=gap)\d{{1,4}}(?![\d.])"
    rf"|\d{{1,2}}\w{{0,2}}[-/ ]{_MONTH}[-/ ,]+\d{{2}}"
    rf"|{_MONTH} \d{{1,2}}\w{{0,2}},? \d{{4}}|\d{{1,2}}:\d\d:\d\d)",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"[A-Z]{3} -?\d[\d.,]*|[-+<>~]?\s?\d[\d.,]*\+?\s?(?!(st|nd|rd|th)\b)([^\W\d]|°)\D{0,15}\d?")


def tidy(cell: object) -> str:
    """Without stray spaces, and with one encoding of each accent."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\ufeff", "").split())


def folded(text: str) -> str:
    """The same for texts that differ only in case, in the width of their letters, or by a final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def is_gap(text: str) -> bool:
    return text.strip().casefold() in _GAPS_AMONG_NUMBERS


def to_number(text: str, decimal: Decimal) -> float | None:
    """NaN for a gap, and None for what is not a number. Thousands must be in groups of three."""
    if is_gap(text):
        return math.nan
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text).strip()).replace("\u2212", "-").strip()
    if bare.endswith("-"):
        bare = f"-{bare[:-1]}"
    if bare.startswith("(") and bare.endswith(")"):  # An accountant's minus.
        bare = f"-{bare[1:-1].strip()}"
    if bare.casefold().lstrip("+-") in ("inf", "infinity"):
        return float(bare)
    if not _NUMBER[decimal].fullmatch(bare):
        return None
    plain = bare.replace(".", "").replace(",", ".") if decimal == "," else bare.replace(",", "")
    return float(plain) / (100 if "%" in text else 1)


def is_date(text: str) -> bool:
    return bool(_DATE.match(text.strip()))


def measurement(texts: Sequence[str]) -> str:
    """An example, if nearly all of these different texts are numbers with a unit."""
    matches = [text for text in texts if _WITH_UNIT.fullmatch(text)]
    return matches[0] if len(matches) > max(2, 0.75 * len(texts)) else ""


def decimal_mark(columns: Iterable[Iterable[str]], separator: str) -> Decimal:
    """The mark that the number columns settle. If all of them can be read both ways, as 1,234 can, it asks."""
    certain: dict[Decimal, str] = {}
    doubtful = ""
    for column in columns:
        readings = [(text, to_number(text, "."), to_number(text, ",")) for text in set(column) if not is_gap(text)]
        if 2 * sum(point is None and comma is None for _, point, comma in readings) > len(readings):
            continue
        for text, point, comma in sorted(readings):
            if (point is None) != (comma is None):
                certain.setdefault("." if comma is None else ",", text)
            # Where commas part the columns, a point can only be a decimal point.
            elif point != comma and ("," in text or separator == ";"):
                doubtful = doubtful or text
    advice = "Set env.decimal=point or env.decimal=comma."
    if len(certain) > 1:
        raise InputError(f"Its numbers mix decimal marks, as in {certain['.']!r} and {certain[',']!r}. {advice}")
    if doubtful and not certain:
        raise InputError(f"In {doubtful!r}, the mark could be for decimals or for thousands. {advice}")
    return next(iter(certain), ".")
