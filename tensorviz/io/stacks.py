"""A folder or zip of one matrix a sample, as fluorescence instruments export them."""

import zipfile
from collections import Counter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.io import cells, labels
from tensorviz.io.limits import check_shape, check_unpacked
from tensorviz.io.tables import SUFFIXES, Table, suffix_of


def read_zip(path: Path, decimal: str | None = None) -> xr.DataArray:
    check_unpacked(path)
    with zipfile.ZipFile(path) as archive, TemporaryDirectory(prefix="tensorviz-") as folder:
        for member in archive.infolist():
            # Only the last part of a name is used, so nothing lands outside the folder.
            target = Path(folder, PurePosixPath(member.filename.replace("\\", "/")).name)
            if not member.is_dir() and _is_table(target):
                if target.exists():
                    raise InputError(f"It holds two files named {target.name}. Rename one.")
                target.write_bytes(archive.read(member))
        return read_folder(Path(folder), decimal)


def read_folder(path: Path, decimal: str | None = None) -> xr.DataArray:
    """Each file has labels along its top and down its side, by which the matrices are aligned."""
    files = sorted(filter(_is_table, path.iterdir()), key=lambda file: labels.natural(file.name))
    if not files:
        raise InputError(
            f"It holds no table. Put in one matrix a sample, as {', '.join(SUFFIXES)}."
        )
    matrices = [_matrix(file, decimal) for file in files]
    grids = Counter((tuple(matrix.index), tuple(matrix.columns)) for matrix in matrices)
    down, across = map(pd.Index, grids.most_common(1)[0][0])
    matrices = [_turned(matrix, down, across, file.name) for matrix, file in zip(matrices, files)]
    for matrix in matrices:
        down, across = _joined(down, matrix.index), _joined(across, matrix.columns)
    check_shape((len(files), len(down), len(across)), 8)
    values = np.array([matrix.reindex(index=down, columns=across) for matrix in matrices], float)
    names = [Path(file.name.removesuffix(".gz")).stem for file in files]
    names = names if len(set(names)) == len(names) else [file.name for file in files]
    data = xr.DataArray(
        values, [names, down.to_numpy(), across.to_numpy()], ["sample", "row", "column"]
    )
    if not all(k.dtype.kind in "iuf" and 150 <= k.min() <= k.max() <= 1500 for k in (down, across)):
        return data
    # Light is emitted at longer wavelengths than it is absorbed.
    longer, shorter = sorted(("row", "column"), key=lambda mode: -float(data[mode].mean()))
    data = data.rename({longer: "emission", shorter: "excitation"}).rename("intensity")
    for mode in ("emission", "excitation"):
        data[mode].attrs["units"] = "nm"
    return data.transpose("sample", "emission", "excitation").sortby(["emission", "excitation"])


def _is_table(path: Path) -> bool:
    return suffix_of(path) in SUFFIXES and not path.name.lower().startswith((".", "~$", "readme"))


def _matrix(path: Path, decimal: str | None) -> pd.DataFrame:
    try:
        table = Table(path, decimal=decimal, header=True)
        side, *top = table.columns
        no_corner = bool(top) and top[-1].startswith("Unnamed: ")  # As R writes a matrix.
        names = [side, *top[:-1]] if no_corner else top
        rows = table.read([side], top)
        down = pd.Series(rows[side].astype(object).fillna("").astype(str), name=side)
        axes = [_axis(text, decimal) for text in (down, pd.Series(names, name="header", dtype=str))]
        if not top or not all(axis.is_unique for axis in axes):
            raise InputError("It needs distinct labels along its top and down its side.")
    except InputError as error:
        raise type(error)(f"In {path.name}: {error}") from error
    return pd.DataFrame(rows[top].to_numpy(), *axes)


def _axis(text: pd.Series, decimal: str | None) -> pd.Index:
    bare = text.str.replace(r"(?i)^(X|ex_?|em_?)(?=\d)|\s*nm$", "", regex=True)
    if cells.looks_numeric(bare).all():
        return pd.Index(cells.as_numbers(bare, decimal, True).round(6))
    return pd.Index(text)


def _turned(matrix: pd.DataFrame, down: pd.Index, across: pd.Index, name: str) -> pd.DataFrame:
    """The matrix the way round in which it shares more labels with the usual grid."""

    def shared(option: pd.DataFrame) -> float:
        pairs = ((option.index, down), (option.columns, across))
        return min(own.isin(usual).sum() / max(len(own), len(usual)) for own, usual in pairs)

    matrix = max(matrix, matrix.T, key=shared)
    if shared(matrix) < 0.45:
        raise InputError(
            f"{name} is on another grid than most files ({matrix.index[0]} to {matrix.index[-1]} "
            f"by {matrix.columns[0]} to {matrix.columns[-1]}). Export it again, or remove it."
        )
    return matrix


def _joined(usual: pd.Index, own: pd.Index) -> pd.Index:
    return (
        usual
        if own.isin(usual).all()
        else usual.union(own, sort=None if own.dtype.kind == "f" else False)
    )
