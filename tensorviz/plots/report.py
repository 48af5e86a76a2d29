"""One HTML file that shows a result, with no request to any server."""

from collections.abc import Iterator
from html import escape
from os import PathLike
from typing import Any

from bokeh.embed import file_html
from bokeh.layouts import column
from bokeh.models import Div
from bokeh.resources import INLINE

from tensorviz import plots
from tensorviz.analysis import findings
from tensorviz.analysis.sweeping import Sweep
from tensorviz.errors import InputError
from tensorviz.files import replacing
from tensorviz.models.decomposition import CPModel
from tensorviz.models.mixture import Mixture
from tensorviz.models.storage import Saveable
from tensorviz.models.tucker import Tucker

_STYLE = """
    :host {font: 14px Helvetica, Arial, sans-serif} b {font-size: 1.2em}
    table {border-collapse: collapse; margin: 8px 0}
    th, td {padding: 2px 14px 2px 0; text-align: left}
"""


def report(result: Saveable, path: str | PathLike) -> None:
    """Write a result's summary and plots as one page that works offline.

    The report of a mixture shows up to 3,000 of its points. Other reports hold no raw data.
    """
    with replacing(path) as temporary:
        temporary.write_text(report_html(result), "utf-8")


def report_html(result: Saveable) -> str:
    if not isinstance(result, Saveable):
        raise InputError(f"A report needs the result of a fit, not a {type(result).__name__}.")
    page = column(
        *_summaries(result),
        *figures_of(result),
        sizing_mode="stretch_width",
        max_width=960,
        margin=20,
        spacing=12,
    )
    return file_html(page, INLINE, "tensorviz report")


def figures_of(result: Saveable, dark: bool = False) -> Iterator[Any]:
    if isinstance(result, Sweep):
        yield plots.sweep(result, dark=dark)
        result = result.best()
    if isinstance(result, CPModel):
        yield plots.factors(result, dark=dark)
    if isinstance(result, Mixture) and result.data is not None:
        yield plots.mixture(result, dark=dark)
    if isinstance(result, Tucker):
        yield from (plots.compression(result, dark=dark), plots.spectra(result, dark=dark))
    if hasattr(result, "history"):
        yield plots.convergence(result, dark=dark)


def _summaries(result: Saveable) -> Iterator[Div]:
    yield _text(result.summary().html())
    if isinstance(result, Sweep):
        yield from _summaries(result.best())
    if isinstance(result, CPModel):
        yield _text("<br>".join(escape(f"Component {k} {v}.") for k, v in findings(result).items()))


def _text(markup: str) -> Div:
    return Div(text=markup, disable_math=True, stylesheets=[_STYLE], sizing_mode="stretch_width")
