"""The sidebar's section for keeping a result."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import panel as pn
import panel_material_ui as mui
import param

from tensorviz.dashboard import widgets
from tensorviz.dashboard.widgets import FIELD, control
from tensorviz.dashboard.workers import Worker
from tensorviz.errors import InputError
from tensorviz.io.exports import export
from tensorviz.plots.report import report

FORMATS = {
    "Model, to reopen (.nc)": ".nc",
    "Report (.html)": ".html",
    "Excel (.xlsx)": ".xlsx",
    "Table (.csv)": ".csv",
    "MATLAB (.mat)": ".mat",
}


class Saving(param.Parameterized):
    suffix = param.Selector(objects=FORMATS, label="Format", doc="Each figure has its own buttons.")
    include_data = param.Boolean(
        False, label="Include the data", doc="Whoever gets the file sees it."
    )


def save_section(
    worker: Worker, current: Callable[[], Any], script: Callable[[], str] | None = None
) -> Any:
    """`current` gives the result on show, or None."""

    def build() -> pn.Column:
        choice = Saving()

        def content() -> BytesIO | None:
            try:
                return _written(current(), choice)
            except InputError as error:
                worker.error = str(error)
                return None

        name = choice.param.suffix.rx().rx.pipe("tensorviz{}".format)
        download = mui.FileDownload(callback=content, filename=name, label="Download", **FIELD)
        with_data = control(choice.param.include_data, visible=choice.param.suffix.rx() == ".nc")
        return widgets.column(
            control(choice.param.suffix), with_data, download, *_copying(worker, script)
        )

    return widgets.folded("Save", build)


def _copying(worker: Worker, script: Callable[[], str] | None) -> list[Any]:
    if script is None:
        return []
    style = (
        "pre {font-size: 0.7rem; white-space: pre-wrap; overflow-wrap: anywhere; user-select: all}"
    )
    shown = pn.pane.Str(
        script(), stylesheets=[style], css_classes=["script"], **(widgets.WIDE | {"margin": 10})
    )
    hidden = pn.widgets.TextAreaInput(value=script(), max_length=10**7, visible=False)
    # Material UI's button raises in the browser when it is given a script of its own.
    copy = pn.widgets.Button(label="Copy as Python", sizing_mode="stretch_width", margin=(7, 10))
    copy.js_on_click(args={"source": hidden}, code="navigator.clipboard?.writeText(source.value)")

    def renew(_: Any) -> None:
        shown.object = hidden.value = script()

    worker.param.watch(renew, "run")
    return [copy, shown, hidden]


def _written(result: Any, choice: Saving) -> BytesIO:
    if result is None:
        raise InputError("There is no result to save yet. Press Run first.")
    with TemporaryDirectory(prefix="tensorviz-") as folder:
        path = Path(folder, f"result{choice.suffix}")
        if choice.suffix == ".nc":
            result.save(path, include_data=choice.include_data)
        else:
            (report if choice.suffix == ".html" else export)(result, path)
        return BytesIO(path.read_bytes())
