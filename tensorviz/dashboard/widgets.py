"""Controls made from parameters, and the one way in which users' text reaches a page."""

import asyncio
import inspect
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as mui
import param
from panel.io.state import set_curdoc

from tensorviz.dashboard.workers import Worker

FIELD = {"sizing_mode": "stretch_width", "margin": (7, 10), "size": "small"}
WIDE = {"sizing_mode": "stretch_width", "margin": 0}
TONES = {"plain": "#8A9099", "good": "#009E73", "warning": "#E69F00", "error": "#E3242B"}
HELP = {
    "seed": "Another seed gives other random data.",
    "noise": "How much noise is added.",
    "cosine": "Near 1 the components are alike, and hard to tell apart.",
    "missing": "The share of entries that are left out.",
    "order": "The number of modes.",
    "size": "The length of each mode.",
    "signal": "A smooth positive signal, or Poisson counts.",
    "separation": "The distance between the closest two means.",
    "weights": "Whether the clusters hold equal shares of the points.",
    "heaviness": "How much larger the heavy rows are than the rest.",
    "heavy_rows": "How many rows are far larger than the rest.",
    "neurons": "How many neurons are recorded.",
    "times": "How many time bins a trial has.",
    "trials": "How many times the mouse runs the maze.",
    "samples": "How many mixtures are measured.",
    "chemicals": "How many fluorescent chemicals are mixed.",
    "people": "How many people send and receive messages.",
    "days": "How many days the log covers.",
    "groups": "How many circles of people talk among themselves.",
    "messages": "About how many messages are sent in all.",
    "rank": "The number of components.",
    "components": "How many components the model has.",
    "n": "The number of coordinates of each point.",
    "p": "The number of points in the cloud.",
    "r": "The number of Gaussian clusters.",
    "peak": "Where the first component's bump lies.",
    "layer": "Which slice of the tensor is drawn.",
    "method": "The method whose result is drawn.",
    "case": "The trouble that ALS runs into.",
    "iterations": "How many sweeps ALS has taken.",
    "data": "The simulated data that is fitted.",
    "loss": "How a difference between data and model is counted.",
    "parts": "How many symmetric components are fitted.",
    "cloud": "The simulated points whose means are sought.",
    "problem": "The dimensions, points and order of the moment.",
    "starts": "How many random starts each solver gets.",
}
LABELS = {"n": "Dimensions n", "p": "Points p", "r": "Clusters r"}
POLL_MILLISECONDS = 60


def text(content: Any = "", small: bool = False, **options: Any) -> pn.pane.Str:
    """A pane that never reads its content as markup."""
    size = "0.78rem; opacity: 0.8" if small else "0.9rem"
    style = (
        f"pre {{white-space: pre-wrap; overflow-wrap: anywhere; font: inherit; font-size: {size}}}"
    )
    defaults = {"sizing_mode": "stretch_width", "margin": (4, 10)}
    return pn.pane.Str(content, stylesheets=[style], **(defaults | options))


def heading(title: str, **options: Any) -> mui.Typography:
    """For the product's own words only: it renders markup."""
    style = {"fontWeight": 600, "& p": {"margin": 0}}
    return mui.Typography(
        title, variant="subtitle1", sx=style, **({"margin": (8, 10, 2, 10)} | options)
    )


def control(parameter: param.Parameter, **options: Any) -> pn.widgets.Widget:
    """The control that suits a parameter, with its label, bounds and help."""
    settings = FIELD | {"label": parameter.label, "description": parameter.doc}
    if isinstance(parameter, param.Boolean):
        kind = mui.Checkbox
    elif isinstance(parameter, param.Selector):
        kind = mui.Select
        if isinstance(parameter, param.ListSelector):
            kind = mui.MultiChoice
            del settings["size"]
    elif isinstance(parameter, param.Number) and parameter.allow_None:
        kind = mui.TextInput  # A number field cannot be empty.
    elif isinstance(parameter, param.Number):
        kind = mui.IntInput if isinstance(parameter, param.Integer) else mui.FloatInput
        settings["start"], settings["end"] = parameter.bounds or (None, None)
        settings |= {"step": parameter.step} if parameter.step else {}
        if kind is mui.FloatInput:
            settings["format"] = "0[.][0000000000000]"
    else:
        kind = mui.TextInput
    return _linked(kind(**(settings | options)), parameter)


def toggle(parameter: param.Selector) -> mui.RadioButtonGroup:
    """A row of small buttons for a few choices."""
    sx = {"& button": {"padding": "3px 9px"}}
    look = {"size": "small", "margin": (4, 10), "sx": sx, "align": "center"}
    return _linked(mui.RadioButtonGroup(**look), parameter)


def _linked(widget: pn.widgets.Widget, parameter: param.Parameter) -> pn.widgets.Widget:
    """Keep a widget and a parameter equal. A menu holds the names of the choices."""
    owner, name, following = parameter.owner, parameter.name, False
    single = isinstance(parameter, param.Selector) and not isinstance(parameter, param.ListSelector)

    optional = isinstance(parameter, param.Number) and parameter.allow_None

    def chosen() -> Any:
        if optional:
            number = int if isinstance(parameter, param.Integer) else float
            return number(widget.value) if widget.value.strip() else None
        return _choices(owner.param[name])[widget.value] if single else widget.value

    def follow(*_: Any) -> None:
        nonlocal following
        shown: dict[str, Any] = {"value": getattr(owner, name)}
        if isinstance(parameter, param.Selector):
            shown["options"] = list(choices := _choices(owner.param[name]))
            named = [key for key, value in choices.items() if value == shown["value"]]
            shown["value"] = (
                next(iter(named + shown["options"]), "") if single else list(shown["value"])
            )
        if optional:
            shown["value"] = "" if shown["value"] is None else str(shown["value"])
        following = True
        try:
            widget.param.update(shown)
        finally:
            following = False

    def send(_: Any) -> None:
        if not following:
            try:
                setattr(owner, name, chosen())
            except (KeyError, ValueError):  # The field goes back to the last good value.
                follow()

    follow()
    widget.param.watch(send, "value")
    owner.param.watch(follow, name)
    if isinstance(parameter, param.Selector):
        owner.param.watch(follow, name, what="objects")
    return widget


def options_of(owner: param.Parameterized) -> pn.Column:
    """A control for every option of a loss or solver."""
    return pn.Column(*(control(owner.param[k]) for k in owner.param if k != "name"), **WIDE)


def sliders(function: Callable, ranges: dict[str, Any]) -> dict[str, pn.widgets.Widget]:
    """A slider or menu for some arguments of a function, set to its defaults."""
    arguments, widgets = inspect.signature(function).parameters, {}
    for name, span in ranges.items():
        common = {
            "label": LABELS.get(name, name.replace("_", " ").capitalize()),
            "value": span[3] if name not in arguments else arguments[name].default,
        }
        common["description"] = HELP[name]
        if isinstance(span, list):
            widgets[name] = mui.Select(options=span, **common, **FIELD)
        else:
            kind = mui.IntSlider if isinstance(span[2], int) else mui.FloatSlider
            limits = dict(zip(("start", "end", "step"), span))
            widgets[name] = kind(**limits, **common, **(FIELD | {"margin": (0, 16)}))
    return widgets


def button(
    label: str, action: Callable[[], Any], at_once: bool = False, **options: Any
) -> mui.Button:
    """A click can overtake a value typed just before it, so the action waits a moment."""

    def clicked(_: Any) -> None:
        document = pn.state.curdoc
        if at_once:
            action()
        elif document is not None and document.session_context is not None:
            document.add_timeout_callback(partial(_within, document, action), 120)
        else:
            asyncio.get_running_loop().call_later(0.3, action)

    return mui.Button(label=label, on_click=clicked, **(FIELD | options))


def _within(document: Any, action: Callable[[], Any]) -> None:
    with set_curdoc(document), pn.io.hold():
        action()


def keep_calling(document: Any, poll: Callable[[], None]) -> None:
    """Bokeh's own timer, since Panel's costs a class of idle tabs a third of a core."""

    def call() -> None:
        with set_curdoc(document):
            poll()

    document.add_periodic_callback(call, POLL_MILLISECONDS)


def small_button(label: str, action: Callable[[], Any], **options: Any) -> mui.Button:
    look: dict[str, Any] = {
        "variant": "outlined",
        "sizing_mode": None,
        "margin": (4, 10),
        "align": "center",
    }
    return button(label, action, **(look | options))


def titled(title: str, *controls: Any) -> pn.Row:
    return pn.Row(heading(title), pn.HSpacer(), *controls, **WIDE)


def side_by_side(*parts: tuple[list, int]) -> pn.FlexBox:
    """Columns, each with its least width. They share what is left, and wrap on a narrow screen."""
    columns = [
        pn.Column(*content, styles={"flex": f"{width} 1 {width}px", "min-width": "0"})
        for content, width in parts
    ]
    return pn.FlexBox(*columns, **WIDE)


def run_and_stop(worker: Worker, run: Callable[[], None], label: str = "Run") -> pn.Row:
    # In a notebook, updates can lag behind a busy kernel, and Stop must never wait for one.
    served = getattr(pn.state.curdoc, "session_context", None) is not None
    idle = worker.param.activity.rx() == "" if served else False
    stop = button("Stop", worker.stop, True, variant="outlined", disabled=idle, size="medium")
    return pn.Row(button(label, run, size="medium"), stop, **WIDE)


def column(*content: Any, **options: Any) -> pn.Column:
    return pn.Column(*content, **(WIDE | options))


def swapping(choice: param.Parameter, make: Callable[[Any], Any]) -> pn.Column:
    """Shows the view for a parameter's value. Each is built on first use, so pages open sooner."""
    made = cache(make)
    return column(objects=pn.bind(lambda value: [made(value)], choice))


def folded(title: str, make: Callable[[], Any]) -> mui.Accordion:
    """A section that is built when it is first opened."""
    content = column()
    section = mui.Accordion(
        (title, content),
        title_variant="body2",
        disable_gutters=True,
        elevation=0,
        sizing_mode="stretch_width",
        margin=(2, 0),
        sx={"& .MuiAccordionDetails-root": {"padding": 0}, "background": "none"},
    )
    section.param.watch(lambda _: content.objects or content.append(make()), "active")
    return section


def picture(figure: Any = None) -> pn.pane.Bokeh:
    return pn.pane.Bokeh(figure, **WIDE)


class TableView:
    """A small table. Every cell and heading is escaped."""

    _STYLE = """
        table {border-collapse: collapse; width: 100%; font-size: 0.8rem}
        th, td {text-align: left; padding: 3px 6px}
        th, td { border-bottom: 1px solid #8A909944}
        :host {overflow: auto; max-height: 300px}
    """

    def __init__(self) -> None:
        look = {"stylesheets": [self._STYLE], "margin": (2, 10), "css_classes": ["table"]}
        self.view = pn.pane.HTML(disable_math=True, **(WIDE | look))

    def show(self, table: pd.DataFrame | None) -> None:
        self.view.object = (
            "" if table is None else table.to_html(index=False, border=0, max_rows=60)
        )


class StatusLine:
    """Says in plain words what is happening, what happened, or what went wrong."""

    def __init__(self, *workers: Worker) -> None:
        self._line = text(css_classes=["status"], margin=(4, 10))
        self._error = text(css_classes=["error"], styles=_banner("error"), visible=False)
        self.view = pn.Column(self._error, self._line, **WIDE)
        for worker in workers:
            worker.param.watch(lambda event: self._fail(event.new), "error")
        self._fail(workers[0].error)

    def say(self, lines: Iterable[str], tone: str = "plain") -> None:
        self._line.param.update(object="\n".join(lines), styles=_banner(tone))

    def _fail(self, message: str) -> None:
        self._error.param.update(object=message, visible=bool(message))


def _banner(tone: str) -> dict[str, str]:
    colour = TONES[tone]
    return {
        "border-left": f"4px solid {colour}",
        "background": f"{colour}1A",
        "padding": "8px 12px",
    }


def _choices(parameter: param.Selector) -> dict[str, Any]:
    return dict(parameter.names) or {str(value): value for value in parameter.objects}
