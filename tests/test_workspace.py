"""The dashboard's state, without a browser."""

from functools import partial

import numpy as np
import pytest

import tensorviz as tv
from tensorviz.dashboard.host import Host
from tensorviz.dashboard.recorder import MOST_SNAPSHOTS
from tensorviz.dashboard.state import Workspace


@pytest.fixture
def workspace():
    workspace = Workspace()
    workspace.open("swamp", tv.simulate.collinear, 4)
    workspace.wait()
    return workspace


def plain_als(workspace, iterations):
    workspace.solver = workspace.param.solver.names["Plain ALS"]
    workspace.solver.param.update(max_iterations=iterations, tolerance=0)


def test_a_failed_load_keeps_data_and_result(workspace):
    data, run = workspace.data, workspace.run
    workspace.open("absent.npy", partial(tv.load, "absent.npy"))
    workspace.wait()
    assert "no file absent.npy" in workspace.error
    assert workspace.data is data
    assert workspace.run is run


def test_a_new_job_ends_the_old_one_and_hides_its_result(workspace):
    plain_als(workspace, 10**8)
    workspace.fit()
    old = workspace.job
    workspace.solver = workspace.param.solver.names["Automatic"]
    workspace.open("eem", tv.simulate.fluorescence, 3)
    workspace.wait()
    old.thread.join(20)
    assert not old.thread.is_alive()
    assert workspace.run.result.data is workspace.data


def test_snapshots_are_bounded_and_span_the_run(workspace):
    plain_als(workspace, 1000)
    workspace.fit()
    workspace.wait()
    iterations = [step.iteration for step in workspace.run.snapshots]
    assert MOST_SNAPSHOTS // 2 <= len(iterations) <= MOST_SNAPSHOTS
    assert iterations[0] == 1
    assert iterations[-1] > 0.9 * len(workspace.run.result.history)
    assert (np.diff(iterations) > 0).all()


def test_a_shared_folder_is_all_that_visitors_reach(tmp_path):
    (folder := tmp_path / "shared").mkdir()
    (folder / "link").symlink_to(tmp_path)
    access = Host(folder=folder)
    assert access.resolve('"x.npy"') == folder.resolve() / "x.npy"
    for outside in ("../x.npy", str(tmp_path / "x.npy"), "link/x.npy"):
        with pytest.raises(tv.InputError, match="only the files in the folder"):
            access.resolve(outside)
    with pytest.raises(tv.InputError, match="no file by path"):
        Host().resolve(str(folder / "x.npy"))
