"""Lessons, notebooks, the download that they use, and the limits of a shared server."""

import http.server
import threading
from functools import partial
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

import tensorviz as tv
from tensorviz.dashboard.host import Host
from tensorviz.dashboard.lessons import LESSONS
from tensorviz.dashboard.state import Workspace
from tensorviz.threads import CORES

APPS = Path(__file__).parents[1] / "apps"


def caption(number, **controls):
    return LESSONS[number - 1].draw(tv.solvers.Monitor(), False, **controls).caption


@pytest.mark.parametrize("lesson", LESSONS[:8] + LESSONS[9:], ids=lambda lesson: lesson.title)
def test_a_lesson_draws_at_the_ends_of_its_controls(lesson):
    for name, span in lesson.controls.items():
        for value in span if isinstance(span, list) else span[:2]:
            scene = lesson.draw(tv.solvers.Monitor(), False, **{name: value})
            assert scene.figures
            assert "nan" not in scene.caption


def test_lessons_show_what_they_claim():
    assert "CP 1.000, PCA 0." in caption(2)
    assert {"reward", "turn"} <= set(caption(3).replace(",", "").rstrip(".").split())
    assert "+5 · (1, 1, 2)⊗³  +3 · (1, −2, −1)⊗³  −1 · (1, 2, −2)⊗³" in caption(7)
    errors = [
        float(caption(8, cloud="hard", method=k).split()[5][:-1])
        for k in LESSONS[7].controls["method"]
    ]
    assert errors[0] > 2 * max(errors[1:])
    assert "explicit refused (8" in caption(9, problem=LESSONS[8].controls["problem"][-1])


@pytest.mark.parametrize("name", ["neural_trials", "fluorescence", "mixtures"])
def test_a_notebook_is_stored_clean_and_runs(name, tmp_path):
    notebook = nbformat.read(APPS / f"{name}.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "<iframe" in str(notebook.cells)


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Points the download at a local server of a folder, and the cache at an empty one."""
    servers = []

    def start(folder):
        handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(server := http.server.HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/claus.mat"
        monkeypatch.setattr(tv.datasets, "AMINO_ADDRESS", address)
        return lambda: (server.shutdown(), server.server_close())

    monkeypatch.setenv("TENSORVIZ_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return start


def test_the_amino_acids_are_downloaded_once(shared, offer):
    stop = offer(shared / "tensors")
    tv.datasets.load("amino")
    stop()
    data = tv.datasets.load("amino")
    assert data[3, 100, 30] == 444.651
    loadings = tv.decompose(data, 3).factors["sample"]
    assert np.corrcoef(loadings.T, loadings.tyrosine)[-1, :3].max() > 0.998
    assert data.emission.values[[0, -1]].tolist() == [250, 450]


def test_a_wrong_or_absent_download_is_explained(offer, tmp_path):
    (tmp_path / "claus.mat").write_text("something else")
    stop = offer(tmp_path)
    with pytest.raises(tv.InputError, match="not the expected file"):
        tv.datasets.load("amino")
    stop()
    with pytest.raises(tv.InputError, match=r"network.*cache.claus\.mat"):
        tv.datasets.load("amino")


def test_runs_queue_for_the_cores_and_end_at_the_hosts_limit():
    tabs = [Workspace(host=Host(job_seconds=0.5)) for _ in range(max(CORES, 2) + 1)]
    running, most = set(), []
    for tab in tabs:
        tab.use(tv.simulate.collinear(), "x", 9)
        tab.solver = tab.param.solver.names["Plain ALS"]
        tab.solver.param.update(max_iterations=10**8, tolerance=0)
    for tab in tabs:
        tab.fit()
        monitor = tab.job.monitor
        monitor.listeners.append(
            lambda step, own=monitor: (
                running.add(own) or most.append(sum(not k.stopped for k in list(running)))
            )
        )
    for tab in tabs:
        tab.wait()
        assert (tab.run.result.status, tab.error) == (
            "stopped",
            "This server ends each run after 0.5 s.",
        )
    assert max(most) <= len(tabs) - 1


def test_a_shared_server_refuses_large_data():
    tab = Workspace(host=Host())
    tab.open("x", partial(tv.simulate.collinear, (500, 500, 500)))
    tab.wait()
    assert "2 GB is free" in tab.error
