"""Tables as people save them: CSV and its kin, Excel and Parquet."""

import csv
import gzip
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from tensorviz.errors import Ambiguous, InputError, look_up
from tensorviz.io import cells, parquet
from tensorviz.io.lazy import stays_on_disk
from tensorviz.io.limits import check_unpacked

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xls", ".ods", ".parquet")
HEAD_LINES = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def suffix_of(path: Path) -> str:
    """The suffix that names the format, looking past .gz."""
    if parquet.is_folder(path):
        return ".parquet"
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding="utf-8-sig")


class Table:
    """A table whose first rows are known as text, and whose columns are read as asked.

    `header` says whether a row names the columns. By default, one does unless it is all numbers.
    """

    def __init__(
        self,
        path: Path,
        sheet: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
    ) -> None:
        self.path, self._decimal, self._separator = path, decimal, ""
        self._whole: pd.DataFrame | None = None
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
        check_unpacked(path)
        self.parquet = parquet.Parquet(path) if suffix_of(path) == ".parquet" else None
        if self.parquet is not None:
            self.head = _as_text(self.parquet.head(HEAD_LINES))
            self._positions = dict(zip(self.head, self.head))
            return
        if suffix_of(path) in TEXT_SUFFIXES:
            with open_text(path) as file:
                self._separator, rows = _split(list(islice(file, HEAD_LINES)))
        else:
            self._whole = _read_sheet(path, sheet)
            rows = _as_text(self._whole.head(HEAD_LINES)).values.tolist()
        self._first, self._positions, self.head = _find_body(rows, header)
        self._width = max(map(len, rows[self._first :]))
        if self._whole is not None:
            self._whole = self._whole.iloc[self._first :]

    @property
    def columns(self) -> list[str]:
        return list(self.head)

    def find(self, name: object) -> str:
        """A column by its name, in any letter case."""
        if name in self.head:
            return str(name)
        matches = [column for column in self.head if column.lower() == str(name).strip().lower()]
        return matches[0] if matches else look_up("column", name, {k: k for k in self.head})

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's first cells are numbers."""
        filled = self.head[name][~self.head[name].isin(cells.MISSING)]
        return bool(len(filled) and cells.looks_numeric(filled).mean() > 0.5)

    def row_groups(self, lazy: bool | None) -> list[parquet.RowGroup] | None:
        """The parts of a table that stays on the disk. None for one to be read whole."""
        if self.parquet is None and lazy:
            raise InputError("Of tables, only Parquet can be read in chunks. Save it as that.")
        # Reading a table whole takes about twice the room of its numbers.
        stays = self.parquet is not None and stays_on_disk(self.parquet.shape, 16, lazy)
        return self.parquet.row_groups() if self.parquet and stays else None

    def read(self, labels: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
        """Label columns as categories, just as they were typed, and number columns as floats."""
        places = {name: self._positions[name] for name in (*labels, *numbers)}
        if self.parquet is not None:
            body = self.parquet.whole()
        elif self._whole is None:
            body = self._read_text([places[k] for k in labels], [places[k] for k in numbers])
        else:
            body = self._whole
        body = body[list(places.values())].set_axis(list(places), axis=1)
        found: dict[str, Any] = {name: as_labels(body[name]) for name in labels}
        if len(body) and any(_TOTAL.fullmatch(str(cell).strip()) for cell in body.iloc[-1]):
            raise InputError("Its last row holds totals, which are not data. Remove that row.")
        for name in numbers:
            if body[name].dtype.kind in "biuf":
                found[name] = body[name].to_numpy(float, na_value=np.nan)
            else:
                text = body[name].astype(object).fillna("").astype(str)
                found[name] = cells.as_numbers(text, self._decimal, self._separator in ", ")
        table = pd.DataFrame(found, index=body.index, copy=False)
        return table.dropna(how="all") if all(table[name].hasnans for name in table) else table

    def _read_text(self, labels: list, numbers: list) -> pd.DataFrame:
        # Between semicolons, 1.234 may be a thousand, so such columns get a closer look.
        doubtful = self._decimal == "," or (self._separator == ";" and self._decimal is None)
        try:
            return _read_csv(
                self.path,
                sep=r"\s+" if self._separator == " " else self._separator,
                header=None,
                names=range(self._width),
                index_col=False,
                skiprows=self._first,
                dtype=dict.fromkeys(labels, "category") | dict.fromkeys(numbers * doubtful, str),
                keep_default_na=False,
                na_values=dict.fromkeys(numbers, cells.MISSING),
                skipinitialspace=True,
                encoding="utf-8-sig",
            )
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"Its rows do not line up ({cause}). Mend that line.") from error


def _read_csv(path: Path, **options: Any) -> pd.DataFrame:
    # A column of numbers with some text in it is parsed again, and its fault is then named.
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(path, **options)


def _split(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator that gives the last lines one width, and the lines split by it."""
    for separator in "\t;|, ":
        spaced = [" ".join(line.split()) for line in lines] if separator == " " else lines
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(spaced, delimiter=separator, skipinitialspace=True)
        ]
        widths = [len(row) for row in rows if any(row)]
        widths = widths[len(widths) // 2 :]
        if widths and sum(width > 1 for width in widths) > len(widths) / 2:
            return separator, rows
    return ",", [[line.strip()] for line in lines]


def _find_body(rows: list[list[str]], header: bool | None) -> tuple[int, dict, pd.DataFrame]:
    """The first row of data, the position of each named column, and the first rows as text."""
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError("It holds no rows. Save it again with its data.")
    counts = [count for count in filled if count]
    usual = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    least = max(usual - 1, min(usual, 2))
    full = [k for k, count in enumerate(filled) if count >= least]
    # Notes above the table are followed by a gap, and a row of group names repeats itself.
    notes = {k for k in full[:-2] if filled[k] <= 2 and 0 in filled[k : k + 6] and k < 12}
    notes = {k for k in notes if usual > 2 or rows[k][0].endswith(":")}
    top = next(k for k in full if k not in notes)
    names, width = rows[top], max(map(len, rows[top:]))
    numeric = cells.looks_numeric(pd.Series(names, dtype=str)) | np.isin(names, cells.MISSING)
    if header is None:
        header = not numeric.all() or (names[0] == "" and names[1:2] != [""])
    if header and not numeric.any() and len(set(names) - {""}) < filled[top] and top < full[-1]:
        below = rows[top + 1]
        if any(below) and not cells.looks_numeric(pd.Series(below, dtype=str)).any():
            top, names = top + 1, below
    body = [row + [""] * (width - len(row)) for row in rows[top + header :] if any(row)]
    if not body:
        raise InputError("It has a header and no rows of data.")
    positions: dict[str, int] = {}
    for k in range(width):
        name = (names[k] if k < len(names) else "") if header else str(k + 1)
        if name in positions:
            raise InputError(f"Two columns are named {name!r}. Give each its own name.")
        if name or any(row[k] for row in body):
            positions[name or f"Unnamed: {k}"] = k
    head = pd.DataFrame(body, dtype=str)[list(positions.values())]
    return top + header, positions, head.set_axis(list(positions), axis=1)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).fillna("").map(lambda cell: str(cell).strip()).astype(str)


def as_labels(column: pd.Series) -> pd.Categorical:
    """Categories of text, or of numbers or dates where the file itself says so. Empty is NaN."""
    column = column.astype("category").cat
    levels = column.categories
    if levels.dtype.kind in "biufM":
        return pd.Categorical.from_codes(column.codes, levels)
    text = levels.map(str).str.strip()
    if text.equals(levels) and "" not in text:
        return pd.Categorical.from_codes(column.codes, levels, validate=False)
    codes, levels = pd.factorize(text.where(text != ""))
    return pd.Categorical.from_codes(np.append(codes, -1).astype(np.int32)[column.codes], levels)


def _read_sheet(path: Path, sheet: str | None) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="calamine") as book:
        options = {"header": None, "dtype": object, "keep_default_na": False}
        if sheet is not None:
            return pd.read_excel(
                book, look_up("sheet", sheet, {k: k for k in book.sheet_names}), **options
            )
        sheets = {
            name: rows for name, rows in pd.read_excel(book, None, **options).items() if len(rows)
        }
    if len(sheets) > 1:
        names = ", ".join(map(str, sheets))
        raise Ambiguous(
            f"It has several sheets: {names}. Name one with variable= (--variable).", sheets
        )
    return next(iter(sheets.values()), pd.DataFrame())
