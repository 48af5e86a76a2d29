"""Which metadata each component follows."""

import numpy as np
import pandas as pd

from tensorviz.models.decomposition import CPModel, metadata

MOST_LEVELS = 8  # A numeric column with more distinct values is taken as a straight line.


def explain(model: CPModel) -> pd.DataFrame:
    """Rank the metadata columns by how well each explains each component's loadings.

    `effect` is the share of the loadings' variance that the column explains, less what chance
    would give (adjusted R²): 0.1 is a weak link and 0.5 a strong one. `p` is that of the F test,
    which takes the slices as independent.
    """
    from scipy.special import fdtrc

    rows = []
    for mode, factor in model.factors.items():
        for name, column in metadata(factor).items():
            kept = column.notna().to_numpy() & ~np.isnan(factor.values[:, 0])
            if column[kept].nunique() < 2:
                continue
            loadings = factor.values[kept] - factor.values[kept].mean(axis=0)
            explained, used = _explained(column[kept], loadings)
            if (free := len(loadings) - used - 1) > 0:
                left = np.maximum(1 - explained / np.maximum((loadings**2).sum(0), 1e-25), 1e-15)
                effects = np.maximum(1 - left * (len(loadings) - 1) / free, 0)
                chances = fdtrc(used, free, np.maximum(1 - left, 0) / left * free / used)
                rows += [(j + 1, mode, name, effects[j], chances[j]) for j in range(model.rank)]
    table = pd.DataFrame(rows, columns=["component", "mode", "column", "effect", "p"])
    return table.sort_values(["component", "effect"], ascending=[True, False], ignore_index=True)


def findings(model: CPModel) -> dict[int, str]:
    """For each component with a clear link, its strongest: "follows reward (effect 0.91)"."""
    table = explain(model)
    clear = table[(table.effect > 0.1) & (table.p * len(table) < 0.05)].drop_duplicates("component")
    return {
        row.component: f"follows {row.column} (effect {row.effect:.2f})"
        for row in clear.itertuples()
    }


def _explained(column: pd.Series, loadings: np.ndarray) -> tuple[np.ndarray, int]:
    """The sum of squares that a column explains in centred loadings, and its degrees of freedom."""
    codes, levels = pd.factorize(column)
    if column.dtype.kind in "iufM" and len(levels) > min(MOST_LEVELS, len(column) / 3):
        line = pd.to_numeric(column).to_numpy(float)
        line = line - line.mean()
        return (line @ loadings) ** 2 / (line @ line), 1
    sums = np.array([np.bincount(codes, own) for own in loadings.T])
    return (sums**2 / np.bincount(codes)).sum(axis=1), len(levels) - 1
