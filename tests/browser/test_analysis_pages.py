import re

import numpy as np
import xarray as xr
from driver import Tab, dashboard
from helpers import planted

import tensorviz as tv


def test_a_sweep_opens_a_model_by_a_click(tab):
    tab.go("Rank")
    tab.pick("Dataset", "Fluorescence (simulated)")
    tab.page.get_by_text("18 × 121 × 61").last.wait_for()
    tab.type("Ranks", "1-4")
    tab.press("Sweep")
    tab.sees("The suggested rank is 3")
    tab.press("Compare with PCA")
    tab.wait_for_figure("baselines")
    tab.page.mouse.click(*tab.hover("trust", 2, 1, "rank 2"))
    tab.sees("Rank 2 has a fit")


def test_an_outlier_is_dropped_and_the_model_refitted(visit, tmp_path):
    values = planted((12, 11, 30), 3, noise=0.01)[0]
    values[:, :, 7] = np.random.default_rng(1).standard_normal((12, 11))
    np.save(tmp_path / "x.npy", values)
    with dashboard(tmp_path / "x.npy") as process:
        tab = visit(process.address)
        tab.sees("Converged")
        tab.go("Diagnostics")
        tab.wait_for_figure("slice", "plot.title.text.text == 'Data, mode_2 7'")
        place = tab.figure(
            "outliers", "['x', 'y'].map(k => plot.renderers[0].data_source.data[k][7])"
        )
        tab.page.mouse.click(*tab.hover("outliers", *place, "mode_2 7"))
        tab.sees("Selected 1 slice: 7")
        tab.press("Drop the selected and refit")
        tab.wait_for_figure("outliers", "plot.renderers[0].data_source.data.x.length == 29")
        tab.press("Split-half agreement")
        tab.sees("agree at")
        tab.press("Bootstrap bands")
        tab.sees("90% bands")
        tab.go("Decompose")
        tab.sees("fit of 0.99")
        tab.unfold("Prepare the data")
        tab.sees("Drop from mode_2", within="steps")
        tab.pick("Step", "Scale within")
        tab.press("Add step")
        tab.sees("Scale within mode_2", within="steps")


def test_an_ambiguous_table_goes_through_the_import_step(tab, tmp_path):
    (tmp_path / "a.csv").write_text("who,what,n\nann,x,3\nann,y,1\nbo,x,2\ncy,y,5\n")
    (tmp_path / "who.csv").write_text("person,team\ncy,red\nbo,blue\nann,red\n")
    tab.press("File")
    tab.upload(tmp_path / "a.csv")
    tab.sees("unclear whether one of n holds the values", within="error")
    tab.pick("Values", "n")
    tab.pick("A combination with no row is", "zero")
    tab.type("Names of the modes", "person, thing")
    tab.type("Order of the modes", "thing, person")
    tab.unfold("Metadata table")
    tab.type("Mode that it describes", "person")
    tab.upload(tmp_path / "who.csv")
    tab.page.locator(".table td", has_text="team").wait_for()
    tab.sees("It reads as 2 × 3")
    tab.press("Use and fit")
    tab.sees("fit of 1.0000")


def test_what_is_saved_opens_again(tab, visit, tmp_path):
    tab.unfold("Save")
    tab.sees("tv.decompose(", within="script")
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.press("Copy as Python")
    assert "tv.simulate.maze()" in tab.page.evaluate("navigator.clipboard.readText()")
    tab.download(lambda: tab.press("Download"), tmp_path / "model.nc")
    assert tv.load_result(tmp_path / "model.nc").rank == 8
    tab.page.mouse.move(*tab.point("factor grid", 0.5, -30))
    for kind, mark in (("SVG", b">neuron</text>"), ("PNG", b"PNG")):
        button = tab.page.locator(f"[title='Download as {kind}']").first
        assert mark in tab.download(button.click, tmp_path / kind).read_bytes()
    assert int(re.search(r'height="(\d+)', (tmp_path / "SVG").read_text("utf-8"))[1]) < 600
    with dashboard(tmp_path / "model.nc") as process:
        again = visit(process.address)
        again.sees("Rank 8 has a fit of 0.63")
        again.press("Run")
        again.sees("saved without its data", within="error")


def test_a_report_works_offline_and_keeps_labels_as_text(browser, tmp_path):
    markup = "</script><img src=x onerror='window.ran=1'>$$a$$"
    data = xr.DataArray(
        planted((3, 8, 9), 2)[0], {markup: [markup + k for k in "abc"]}, [markup, "b", "c"]
    )
    tv.report(tv.decompose(data, 2), tmp_path / "a.html")
    tv.report(tv.fit_mixture(tv.simulate.mixture(), 3), tmp_path / "b.html")
    tab = Tab(browser, (tmp_path / "a.html").as_uri(), height=1200)
    tab.page.mouse.click(*tab.hover("factor grid", 0.05, -30, "onerror"))
    tab.wait_for_figure(
        "factor grid", "plot.renderers.some(r => r.data_source.selected.indices.length)"
    )
    assert tab.page.evaluate("window.ran") is None
    tab.page.goto((tmp_path / "b.html").as_uri())
    tab.wait_for_figure("cloud")
    tab.drag("cloud")
    assert (
        tab.page.evaluate("[...Bokeh.documents[0].all_models].find(m => m.name == 'view').tags[0]")
        > 0
    )
    assert tab.faults == []
    tab.page.close()
