import nbformat
from driver import Tab, running

CELLS = [
    "import tensorviz as tv\ndata = tv.simulate.fluorescence()\n"
    "tv.plots.factors(tv.decompose(data, 3))",
    "tv.solvers.ALS.max_iterations, tv.solvers.ALS.tolerance = 10**7, 0  # It never ends.\n"
    "view = tv.explore(data)\nview",
    "print('came back:', view.result.rank, view.result.status.value)",
]


def test_plots_and_the_dashboard_work_in_jupyterlab(browser, tmp_path, free_port, monkeypatch):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "a.ipynb")
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    options = [f"--port={free_port}", "--no-browser", "--allow-root", f"--notebook-dir={tmp_path}"]
    options += ["--IdentityProvider.token=test", "--LabApp.news_url=None"]
    with running("jupyterlab", *options):
        address = f"http://localhost:{free_port}/lab/tree/a.ipynb?token=test"
        tab = Tab(browser, address, 1700, 1500, ready="text=Python 3 (ipykernel) | Idle")

        def run(cell):
            tab.page.locator(".jp-CodeCell .cm-content").nth(cell).click()
            tab.page.keyboard.press("Control+Enter")

        run(0)
        tab.page.frame_locator(".jp-OutputArea iframe").locator("canvas").first.wait_for()
        run(1)
        tab.sees("Converged. Rank 3")
        tab.pick("Solver", "Plain ALS")
        tab.type("Rank", 25)
        tab.page.locator(".MuiButton-root", has_text="Run").click()
        tab.sees("leads at iteration")
        curve = "plot.renderers[2].data_source.data.xs[0]?.at(-1)"
        tab.wait_for_figure("convergence", f"{curve} > {tab.figure('convergence', curve) or 0}")
        tab.press("Stop")
        tab.sees("Stopped on request")
        run(2)
        tab.page.get_by_text("came back: 25 stopped").wait_for()
        tab.page.close()
        # Panel asks its CDN for the style sheets of figures that come later. None is needed.
        assert [fault for fault in tab.faults if ".css" not in fault] == []
