"""Numbers as people and spreadsheets write them: 1,234.5 and 1.234,5, $ 40, (7), 5%."""

import math
import re
from contextlib import suppress
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from drmax.arrays import Floats

Mark: TypeAlias = Literal[".", ","]
MARKS: tuple[Mark, Mark] = (".", ",")

_OTHER = {".": ",", ",": "."}
_GAPS = " '’\xa0\u2009\u202f"
_CURRENCY = r"[A-Z]{0,3}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|MXN|kr\.?|zł"
_BLANKS = frozenset({"", "na", "n/a", "nan", "null", "none", "\\n"})
_INFINITE = frozenset({"inf", "infinity", "∞", "no limit", "unlimited"})
_DASHES = frozenset("-–—")
_ROUND_SUMS: dict[Mark, str] = {".": r"(?<!R)[$£]\d+,\d\d0", ",": r"\d\.\d\d0 ?€"}
_ACCOUNTING_ZERO = re.compile(rf"(?:{_CURRENCY})\s*-|-\s*(?:{_CURRENCY})")


class NumeralError(ValueError):
    """The cell at `index` cannot be read; the message says why."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def beyond_doubt(numeral: str) -> str:
    """A stored number as text: a fourth decimal shows that the point of 1.234 does not separate thousands."""
    return numeral + "0" if numeral[-4:-3] == "." else numeral


def marks_of_money(text: str) -> set[Mark]:
    """The decimal marks that round sums imply: nobody writes $1.50 as $1,500, or 1,50 € as 1.500 €."""
    return {mark for mark, pattern in _ROUND_SUMS.items() if re.search(pattern, text)}


def proven_marks(text: str) -> set[Mark]:
    """The decimal marks that these numerals show beyond doubt. 1.234 and 1,234 show none."""
    proven = {mark for mark in MARKS if mark in text and re.search(_as_decimal(mark), text)}
    return proven or {
        mark for mark in MARKS if re.search(r"[{0}]\d{{2,3}}[{0}]\d{{3}}".format(_OTHER[mark]), text)
    }


def _as_decimal(mark: str) -> str:
    """A pattern for the mark in a place where no thousands separator could stand."""
    m = re.escape(mark)
    by_what_follows = r"(?:\d{1,2}|\d{4,})(?![\d.,])|\d+[eE][-+\d]"
    by_what_precedes = (
        rf"(?<!\d{m})|(?<=0{m})(?<!\d0{m})|(?<=[\d{_OTHER[mark]}{_GAPS}]\d{{3}}{m})(?<=\d....{m})"
    )
    return rf"{m}(?:{by_what_follows}|(?:{by_what_precedes}|(?<=\d{{4}}{m}))\d)"


def parse_numerals(
    cells: list[str], mark: Mark, *, percentages: bool = False, dashes: bool = False
) -> Floats:
    """The numbers in the cells, with NaN for those that are empty or say so. With `dashes`, - is 0."""
    joined = "\n".join(cells)
    if "_" not in joined and _OTHER[mark] not in joined:
        plain = cells if mark == "." else joined.replace(",", ".").split("\n")
        with suppress(ValueError):
            if len(plain) == len(cells):
                return np.fromiter(map(float, plain), np.float64, len(cells))
    numbers: dict[str, float] = {}
    currencies: set[str] = set()
    for cell in dict.fromkeys(cells):
        try:
            numbers[cell] = 0.0 if dashes and cell in _DASHES else _parse(cell, mark, percentages, currencies)
        except ValueError as error:
            raise NumeralError(cells.index(cell), str(error)) from None
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def is_numeral(cell: str) -> bool:
    return bool(_numeral(".").fullmatch(cell) or _numeral(",").fullmatch(cell))


def is_filler(cell: str) -> bool:
    """Whether the cell is empty, or holds what people put for nothing or for no limit."""
    return cell.lower() in _BLANKS or cell.lower() in _INFINITE or cell.strip("$€£ ") in _DASHES


@cache
def _numeral(mark: str) -> re.Pattern[str]:
    group = f"[{_OTHER[mark]}{_GAPS}]"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−–])?(?P<before>{_CURRENCY})?\s*(?P<inner>[-−(])?(?=[{mark}]?\d)"
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:[{mark}](?P<part>\d*))?"
        rf"(?P<power>[eE][-+]?\d+)?\s*(?P<after>%|{_CURRENCY})?(?P<close>[-)])?"
    )


def _parse(cell: str, mark: str, percentages: bool, currencies: set[str]) -> float:
    found = _numeral(mark).fullmatch(cell)
    if found is None:
        if cell.lower() in _BLANKS | _INFINITE:
            return math.nan if cell.lower() in _BLANKS else math.inf
        if _ACCOUNTING_ZERO.fullmatch(cell):
            return 0.0
        if cell in _DASHES:
            raise ValueError("which may mean 0 or no value; write 0, or leave it empty")
        if is_numeral(cell):
            raise ValueError(f"but other numbers here have {mark!r} as their decimal mark")
        raise ValueError("which is not a number")
    signs = "".join(found[part] or "" for part in ("open", "sign", "inner", "close"))
    if signs not in ("", "+", "-", "−", "–", "()"):
        raise ValueError("which is not a number")
    is_percentage = found["after"] == "%"
    if is_percentage and not percentages:
        raise ValueError("but a percentage of what? Give the amount itself")
    currencies.update({found["before"], found["after"]} - {None, "%"})
    if len(currencies) > 1:
        raise ValueError(f"so the column mixes {' and '.join(sorted(currencies))}; use one currency")
    digits = found["whole"] if found["whole"].isdigit() else re.sub(r"\D", "", found["whole"])
    number = float(f"0{digits}.{found['part'] or 0}{found['power'] or ''}")
    return (number if signs in ("", "+") else -number) / (100 if is_percentage else 1)
