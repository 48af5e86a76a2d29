"""Getting a figure out: as a PNG or SVG download, and into a notebook."""

from html import escape
from typing import TypeVar

from bokeh.embed import file_html
from bokeh.models import CustomAction, CustomJS, LayoutDOM, SaveTool
from bokeh.plotting import figure
from bokeh.resources import INLINE

Viewable = TypeVar("Viewable", bound=LayoutDOM)
# A canvas is quick to redraw but holds no vectors, so the figure is drawn once more, unseen.
_AS_SVG = """
const box = document.body.appendChild(document.createElement("div"))
const {width} = Bokeh.index.find_one(plot).el.getBoundingClientRect()
box.style.cssText = `position: fixed; left: -99999px; width: ${width}px`
const quietly = {silent: true, sync: false}
plot.setv({output_backend: "svg"}, quietly)
const view = await Bokeh.require("core/build_views").build_view(plot)
view.render_to(box)
await view.ready
await new Promise(done => setTimeout(done, 300))
view.invalidate_layout()  // Only now does the legend have its true size.
await new Promise(done => setTimeout(done, 300))
const blob = await view.export("svg").to_blob()
plot.setv({output_backend: "canvas"}, quietly)
view.remove()
box.remove()
const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(blob)})
link.download = "figure.svg"
link.click()
"""
_ICON = (
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Ctext "
    "x='12' y='16' font-size='11' font-family='sans-serif' text-anchor='middle' fill='%23888'%3E"
    "SVG%3C/text%3E%3C/svg%3E"
)


_FIT_FRAME = """<script>
new ResizeObserver(() => frameElement.style.height = `${document.body.scrollHeight + 20}px`)
    .observe(document.body)
</script><style>html, body {height: auto !important}</style>"""


def self_displaying(view: Viewable) -> Viewable:
    """Let a notebook show it with no set-up and no network, as a page of its own in a frame."""

    def as_html() -> str:
        page = file_html(view, INLINE, "tensorviz") + _FIT_FRAME
        style = "width: 100%; height: 500px; border: 0"
        return f'<div><iframe srcdoc="{escape(page)}" style="{style}"></iframe></div>'

    view._repr_html_ = as_html
    return view


def add_downloads(plot: figure) -> None:
    code = f"export default async ({{plot}}) => {{{_AS_SVG}}}"
    as_svg = CustomAction(
        description="Download as SVG", icon=_ICON, callback=CustomJS(args={"plot": plot}, code=code)
    )
    plot.add_tools(SaveTool(description="Download as PNG", filename="figure"), as_svg)
