"""Questions about fits: which method, which rank, and whether to trust the result."""

from tensorviz.analysis.diagnostics import (
    align,
    core_consistency,
    factor_match,
    leverage,
    residuals,
    shares,
)
from tensorviz.analysis.meaning import explain, findings
from tensorviz.analysis.pca import baselines, principal_axes
from tensorviz.analysis.resampling import bootstrap, split_half

__all__ = [
    "align",
    "baselines",
    "bootstrap",
    "core_consistency",
    "explain",
    "factor_match",
    "findings",
    "leverage",
    "principal_axes",
    "residuals",
    "shares",
    "split_half",
]
