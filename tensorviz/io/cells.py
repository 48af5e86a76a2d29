"""Numbers and dates as people type them into tables."""

import unicodedata

import numpy as np
import pandas as pd

from tensorviz.errors import Ambiguous, InputError

MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "null", "NULL", "None", "#N/A"]
_POINT = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
_GROUPS = r"[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d*)?"
_STYLES = {  # The decimal mark: what every cell must look like, and the mark between thousands.
    ".": (f"{_POINT}|{_GROUPS.format(',', '[.]')}", ","),
    ",": (rf"[+-]?(\d+,?\d*|,\d+)([eE][+-]?\d+)?|{_GROUPS.format('[.]', ',')}", "."),
}
_DATE = (
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}([T ,].*)?|[A-Za-z]{3,9} \d{1,2},? \d{4}.*"
)
_DAY_AND_MONTH = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}.*"


def tidy_numbers(text: pd.Series) -> pd.Series:
    plain = text.map(lambda cell: unicodedata.normalize("NFKC", cell).strip()).astype(str)
    return plain.str.replace("−", "-").str.replace(r"(?<=\d)[ '’](?=\d{3})", "", regex=True)


def looks_numeric(text: pd.Series) -> pd.Series:
    tidy = tidy_numbers(text)
    return tidy.str.fullmatch(_STYLES["."][0]) | tidy.str.fullmatch(_STYLES[","][0])


def looks_like_dates(text: pd.Series) -> bool:
    return bool(len(text) and text.str.fullmatch(_DATE).all())


def as_numbers(text: pd.Series, decimal: str | None, commas_separate: bool) -> np.ndarray:
    """A column of text as floats, with NaN for what is missing."""
    codes, cells = pd.factorize(text.fillna(""))
    tidy = tidy_numbers(pd.Series(cells, dtype=str))
    absent = tidy.isin(MISSING)
    fits = {mark: tidy.str.fullmatch(_STYLES[mark][0]) | absent for mark in decimal or ".,"}
    marks = [mark for mark, fitting in fits.items() if fitting.all()]
    if not marks:
        wrong = int(max(fits.values(), key=np.count_nonzero).argmin())
        row = (codes == wrong).argmax() + 1
        raise InputError(
            f"Column {text.name!r} holds {cells[wrong]!r} in data row {row}, "
            "which is not a number. Mend the cell, or remove the row if it holds units or notes."
        )
    # Where commas part the fields, a point is the decimal mark.
    marked = tidy[tidy.str.contains("," if commas_separate else "[.,]")]
    if len(marks) > 1 and len(marked):
        raise Ambiguous(
            f"In column {text.name!r}, {marked.iloc[0]!r} may mark decimals or "
            "thousands. Say which is the decimal mark: decimal='.' or ',' (--decimal)."
        )
    plain = tidy.str.replace(_STYLES[marks[0]][1], "").str.replace(marks[0], ".")
    return plain.mask(absent, "nan").to_numpy(object).astype(float)[codes]


def as_dates(text: pd.Series, day_first: bool | None) -> pd.DatetimeIndex:
    """Distinct dates as written. Clock times stay as they are, whatever their time zone."""
    text = text.str.replace(r"(?<=\d:\d\d)(\.\d+)?\s*(Z|UTC|[+-]\d\d:?\d\d)$", r"\1", regex=True)
    ordered = text.str.fullmatch(_DAY_AND_MONTH)
    if ordered.any() and day_first is None:
        first, second = text[ordered].str.extract(r"(\d+)\D(\d+)").astype(int).T.values
        if (first.max() > 12) == (second.max() > 12) and (first != second).any():
            raise Ambiguous(
                f"In column {text.name!r}, it is unclear whether {text[ordered].iloc[0]!r} has the "
                "day first. Write dates as 2024-01-31, or set day_first (--day-first yes or no)."
            )
        day_first = bool(first.max() > 12)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce")
    if dates.isna().any():
        first_is_day = bool(day_first and ordered.any())
        dates = pd.to_datetime(text, format="mixed", dayfirst=first_is_day, errors="coerce")
    if dates.isna().any():
        wrong = text[dates.isna()].iloc[0]
        raise InputError(
            f"Column {text.name!r} holds {wrong!r}, which is not a date. Mend the cell."
        )
    return pd.DatetimeIndex(dates)
