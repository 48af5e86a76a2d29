"""Results for spreadsheets and MATLAB."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tensorviz.analysis.sweeping import Sweep
from tensorviz.errors import InputError, look_up
from tensorviz.files import replacing
from tensorviz.models.decomposition import CPModel, metadata
from tensorviz.models.mixture import MixtureModel
from tensorviz.models.storage import Saveable
from tensorviz.models.symmetric import SymmetricDecomposition
from tensorviz.models.tucker import Tucker

EXCEL_ROWS, EXCEL_COLUMNS = 1_048_576, 16_384


def export(result: Saveable, path: str | PathLike) -> None:
    """Write a result as its suffix says: .nc (as `save` does), .csv, .xlsx or .mat."""
    suffix = Path(path).suffix.lower()
    write = look_up("export to", suffix, {".nc": None, **WRITERS})
    if write is None:
        return result.save(path)
    with replacing(path) as temporary:
        write(result, temporary)


def tables_of(result: Saveable) -> dict[str, pd.DataFrame]:
    """One table a mode, with labels, metadata and a column for each component, and the weights."""
    if isinstance(result, Sweep):
        return {"sweep": result.table} | tables_of(result.best())
    if isinstance(result, MixtureModel):
        about = {"component": range(len(result.means)), "weight": result.weights}
        parts = {"means": result.means, "spread": result.spread}
        return {
            k: _beside(about, pd.DataFrame(v, columns=result.columns)) for k, v in parts.items()
        }
    if isinstance(result, SymmetricDecomposition):
        tables = {"vectors": _components({"label": range(len(result.vectors))}, result.vectors)}
    elif isinstance(result, CPModel | Tucker):
        tables = {
            mode: _components(
                {"label": factor.get_index(mode)}
                | {
                    f"{k} " if k in ("label", "table") else k: v.values
                    for k, v in metadata(factor).items()
                },
                factor.values,
            )
            for mode, factor in result.factors.items()
        }
    else:
        raise InputError(
            f"Only the result of a fit can be exported, not a {type(result).__name__}."
        )
    if isinstance(result, Tucker):
        core = pd.DataFrame(np.indices(result.ranks).reshape(result.core.ndim, -1).T + 1)
        return tables | {
            "(core)": core.rename(columns=lambda k: f"index {k + 1}").assign(
                value=result.core.ravel()
            )
        }
    return {"(weights)": _components({"label": ["weight"]}, result.weights[None])} | tables


def _components(about: dict[str, Any], values: np.ndarray) -> pd.DataFrame:
    return _beside(about, pd.DataFrame(values).rename(columns=lambda k: f"component {k + 1}"))


def _beside(about: dict[str, Any], table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=lambda name: f"{name} " if name in about else name)
    return pd.concat([pd.DataFrame(about), table], axis=1)


def _write_csv(result: Saveable, path: Path) -> None:
    """All tables one under another. A quote before text keeps it from running as a formula."""

    def inert(cell: Any) -> Any:
        return (
            f"'{cell}"
            if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
            else cell
        )

    tables = {name: table.astype(object) for name, table in tables_of(result).items()}
    stacked = (
        pd.concat(tables, names=["table"]).reset_index(0, allow_duplicates=True).astype(object)
    )
    stacked.where(stacked.notna(), "").map(inert).rename(columns=inert).to_csv(path, index=False)


def _write_excel(result: Saveable, path: Path) -> None:
    as_text = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with pd.ExcelWriter(path, "xlsxwriter", engine_kwargs=as_text) as book:
        for number, (name, table) in enumerate(tables_of(result).items(), 1):
            if len(table) >= EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
                raise InputError(f"The table of {name} is too large for Excel. Export it as .csv.")
            title = "".join(k if k not in "[]:*?/\\'" else "_" for k in f"{number} {name}")[:31]
            sheet = book.book.add_worksheet(title)
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            table.to_excel(book, sheet_name=title, index=False)


def _write_matlab(result: Saveable, path: Path) -> None:
    """The arguments of Tensor Toolbox's ktensor, ttensor or symktensor."""
    from scipy.io import savemat

    result = result.best() if isinstance(result, Sweep) else result
    if isinstance(result, CPModel | Tucker):
        contents: dict[str, Any] = {
            k: np.empty(len(result.factors), object) for k in ("U", "modes", "labels")
        }
        for k, (mode, factor) in enumerate(result.factors.items()):
            own = factor.get_index(mode)
            labels = (
                own.to_numpy(float) if own.dtype.kind in "biuf" else own.map(str).to_numpy(object)
            )
            contents["U"][k], contents["modes"][k], contents["labels"][k] = (
                factor.values,
                mode,
                labels,
            )
        contents |= (
            {"core": result.core} if isinstance(result, Tucker) else {"lambda": result.weights}
        )
    elif isinstance(result, SymmetricDecomposition):
        contents = {"lambda": result.weights, "V": result.vectors, "order": float(result.order)}
    else:
        contents = {name: getattr(result, name) for name in ("means", "weights", "spread")}
    savemat(path, contents, oned_as="column")


WRITERS: dict[str, Callable[[Saveable, Path], None]] = {
    ".csv": _write_csv,
    ".xlsx": _write_excel,
    ".mat": _write_matlab,
}
