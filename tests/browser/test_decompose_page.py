import time
from pathlib import Path

import numpy as np
import psutil
import xarray as xr
from driver import dashboard, running
from helpers import planted

HEIGHTS = "plot.renderers.find(r => 'value' in r.data_source.data).data_source.data.value.join()"
APPS = Path(__file__).parents[2] / "apps"


def start_endless_run(tab, unfolded=False):
    tab.pick("Solver", "Plain ALS")
    if not unfolded:
        tab.unfold("Advanced")
    tab.type("Iteration limit", 10**7)
    tab.type("Tolerance", 0)
    tab.type("Rank", 11)
    tab.press("Run")
    tab.sees("leads at iteration")


def test_it_opens_fitted_and_a_click_shows_the_raw_data(tab):
    tab.sees("Converged. Rank 8")
    tab.wait_for_figure("factor grid")
    tab.page.mouse.click(*tab.hover("factor grid", 0.85, -30, "turn:"))
    tab.wait_for_figure("raw data", "plot.title.text.text.startsWith('trial')")
    final = tab.figure("factor grid", HEIGHTS)
    tab.press("Replay")
    tab.sees("iteration", within="frame")
    assert tab.figure("factor grid", HEIGHTS) != final
    tab.sees("The final model", within="frame")
    assert tab.figure("factor grid", HEIGHTS) == final


def test_a_run_is_live_and_stops_in_its_own_tab_only(tab, visit, server):
    other = visit(server.address)
    start_endless_run(tab)
    before = tab.figure("factor grid", HEIGHTS)
    tab.wait_for_figure("factor grid", f"{HEIGHTS} != {before!r}")
    tab.press("Stop")
    assert "Rank 11" in tab.sees("Stopped on request")
    assert "Rank 8" in other.sees("Converged")


def test_changes_in_the_midst_of_a_run_leave_nothing_stale_or_running(tab, server):
    start_endless_run(tab)
    tab.type("Rank", 12)
    tab.press("Run")
    tab.press("Run")
    tab.sees("Fitting rank 12")
    tab.pick("Solver", "Automatic")
    tab.pick("Dataset", "COVID-19 serology")
    assert "Rank 2 has" in tab.sees("fit of 0.4941")
    start_endless_run(tab, unfolded=True)
    tab.page.reload()
    tab.sees("Converged. Rank 8")
    tab.page.close()
    deadline = time.monotonic() + 60
    while psutil.Process(server.pid).cpu_percent(1) > 50:
        assert time.monotonic() < deadline, "The run goes on."


def test_files_load_and_a_bad_one_changes_nothing(tab, tmp_path):
    np.save(tmp_path / "big.npy", planted((150, 140, 130), 3, noise=0.01)[0])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "big.npy").read_bytes()[:500])
    tab.press("File")
    tab.upload(tmp_path / "big.npy")
    tab.sees("Rank 3 has a fit of 0.99")
    tab.type("Or a path", tmp_path / "cut.npy")
    tab.sees("Cannot read cut.npy", within="error")
    tab.type("Rank", 2, enter=False)
    tab.press("Run")
    assert "Converged" in tab.sees("Rank 2 has")


def test_examples_generators_styles_and_themes(tab):
    tab.unfold("Plot style")
    tab.pick("Sort by", "strongest component")
    tab.pick("Dataset", "COVID-19 serology")
    tab.sees("fit of 0.4941")
    tab.page.get_by_label("Toggle theme").click()
    tab.wait_for_figure("factor grid", "plot.background_fill_color == '#121212'")
    tab.page.get_by_role("button", name="Generate").click()
    tab.pick("Simulation", "Fluorescence")
    tab.press("Generate")
    assert "Rank 3" in tab.sees("fit of 0.97")


def test_labels_stay_text(visit, tmp_path):
    markup = "<img src=x onerror='window.ran=1'> ![a](x) $$b$$"
    values = planted((3, 8, 9), 2, noise=0.01)[0]
    values[1] = np.nan
    coords = {markup: [markup + k for k in "abc"], "m" + markup: ("c", [markup, "=1", "x"] * 3)}
    data = xr.DataArray(values, dims=[markup, "b", "c"], coords=coords, attrs={"credit": markup})
    data.to_dataset(name="x").reset_coords().to_netcdf(tmp_path / "labels.nc")
    with dashboard(tmp_path / "labels.nc") as process:
        tab = visit(process.address)
        assert markup + "b" in tab.sees("no observed entry")
        tab.unfold("Plot style")
        tab.pick("Mode", "c")
        tab.pick("Sort by", "m" + markup)
        tab.hover("factor grid", 0.05, -30, "onerror")
        assert tab.page.locator("img[src=x]").count() == 0
        assert tab.page.evaluate("window.ran") is None


def test_it_listens_on_this_computer_only(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_panel_serve_offers_no_paths(visit, free_port):
    options = ["--address", "127.0.0.1", "--port", free_port]
    options += ["--allow-websocket-origin", f"127.0.0.1:{free_port}"]
    with running("panel", "serve", APPS / "dashboard.py", *options) as process:
        tab = visit(process.address)
        tab.sees("Converged")
        tab.press("File")
        tab.page.get_by_text("Upload a file").wait_for()
        assert tab.field("Or a").count() == 0
