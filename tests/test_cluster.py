"""On a cluster of worker processes on this computer."""

import os
import signal
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from helpers import planted, with_gaps, worst_match

import tensorviz as tv
from tensorviz.tensors.chunked import ChunkedTensor


def failing(block, block_id=None):
    if block_id == (1, 0, 0):
        raise OSError("bad sector")
    return block


def test_a_cluster_gives_the_same_results(tmp_path, monkeypatch):
    """One test, since a cluster takes seconds to start."""
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__), os.pathsep)
    monkeypatch.setattr(ChunkedTensor, "__getstate__", never_sent, raising=False)
    values = planted((120, 100, 90), 3, noise=0.1)[0]
    np.save(tmp_path / "x.npy", values)
    chunked = tv.load(tmp_path / "x.npy", lazy=True).data.rechunk(((50, 3, 67), (61, 39), -1))
    expected = tv.decompose(values, 3)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        with get_task_stream() as stream:
            runs = tv.sweep(chunked.persist(), [2, 3], holdout=0)
        assert worst_match(runs.best(3), expected) > 0.99999
        starts = {task["worker"] for task in stream.data if str(task["key"]).startswith("start")}
        assert len(starts) == 2

        small = with_gaps(np.abs(values[:12, :10, :9]), 0.1)
        solver = tv.solvers.LBFGS(max_iterations=2)
        fits = [
            tv.decompose(x, 1, loss="gamma", solver=solver, starts=1)
            for x in (da.from_array(small, 7), small)
        ]
        assert worst_match(*fits) > 0.99
        points = tv.simulate.mixture(n=4, p=500)
        assert (
            tv.fit_mixture(points.chunk(point=200), 3).errors(tv.fit_mixture(points, 3)).max()
            < 1e-3
        )

        with pytest.raises(tv.InputError, match=r"at \[50:53, 0:61, 0:90\] \(OSError: bad sector"):
            tv.decompose(chunked.map_blocks(failing, meta=values[:0]), 3)

        command = ["fit", tmp_path / "x.npy", "-r", 3, "--scheduler", cluster.scheduler_address]
        done = subprocess.run(
            [sys.executable, "-m", "tensorviz", *map(str, command)], capture_output=True, text=True
        )
        assert "5 over the data" in done.stdout, done.stderr

        victims = list(client.run(os.getpid).values())[:1]
        monitor = tv.solvers.Monitor(
            [lambda step: victims and os.kill(victims.pop(), signal.SIGKILL)]
        )
        result = tv.decompose(chunked.persist(), 3, monitor=monitor)
        assert not victims
        assert result.fit == pytest.approx(expected.fit, abs=1e-7)
        assert worst_match(result, expected) > 0.999999


def never_sent(tensor):
    """Only copies may ask for a tensor's state: a job that held it would send its whole graph."""
    assert sys._getframe(1).f_code.co_name == "copy"
    return vars(tensor)
