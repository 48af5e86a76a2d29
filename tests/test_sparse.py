import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import sparse
from helpers import direct_fit, planted, with_gaps, worst_match

import tensorviz as tv
from tensorviz.solvers import RandomizedALS


def test_flights_are_whole():
    flights = tv.datasets.load("flights")
    assert (flights.shape, flights.data.nnz, flights.data.sum()) == (
        (16, 105, 20, 12),
        14_775,
        336_776,
    )


@pytest.mark.parametrize("loss", ["gaussian", "poisson"])
def test_flights_give_one_model_sparse_or_dense(loss):
    flights = tv.datasets.load("flights")
    listed, dense = (
        tv.decompose(x, 4, loss=loss, progress=False) for x in (flights, flights.as_numpy())
    )
    assert worst_match(listed, dense) > 0.9999
    assert listed.fit == pytest.approx(direct_fit(flights.as_numpy(), listed), abs=1e-8)


def test_listed_nan_is_missing():
    values = planted((12, 11, 10), 2, positive=True)[0]
    gappy = with_gaps(values, 0.2)
    gappy[3] = np.nan
    result = tv.decompose(sparse.COO.from_numpy(gappy), 2)
    assert np.isnan(result.factors["mode_0"][3]).all()
    np.testing.assert_allclose(result.reconstruct()[4:], values[4:], atol=1e-4)


def test_the_groups_of_a_simulated_chat_come_out():
    data = tv.simulate.chat()
    result = tv.decompose(data, 6, loss="bernoulli_odds", progress=False)
    assert worst_match(result, tv.simulate.truth(data)) > 0.95


@pytest.mark.parametrize("loss", ["gaussian", "poisson", "bernoulli_odds", "bernoulli_logit"])
def test_a_vast_tensor_needs_memory_for_its_nonzeros_only(loss):
    data = tv.simulate.chat(100_000, 30, 2, messages=20_000)
    tracemalloc.start()
    solver = tv.solvers.Auto(max_iterations=1 if "bernoulli" in loss else 5)
    result = tv.decompose(data, 2, loss=loss, solver=solver, starts=1, progress=False)
    for figure in (tv.plots.factors(result), tv.plots.raw(result, "hour", 12)):
        assert figure.renderers
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "100,000 × 100,000" in str(result)
    assert peak < 3e8


def test_the_first_compilation_is_announced_and_cached(tmp_path):
    code = "import tensorviz as tv; tv.decompose(tv.simulate.chat(20, 5, 1), 1, solver='als')"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    runs = [subprocess.run([sys.executable, "-c", code], check=True, **options) for _ in range(2)]
    assert [b"Compiling" in run.stderr for run in runs] == [True, False]


@pytest.mark.parametrize("options", [{}, {"sampling": "uniform"}, {"mixing": True}], ids=str)
@pytest.mark.parametrize("rank", [1, 4])
def test_randomized_als_comes_close_to_the_best_fit(options, rank):
    values = planted((90, 80, 70), rank, noise=0.2)[0]
    result = tv.decompose(values, rank, solver=RandomizedALS(**options), starts=3, progress=False)
    assert result.fit > tv.decompose(values, rank).fit - 0.002
    assert result.history.error.min() == pytest.approx(1 - result.fit, abs=0.01)


def test_spiky_factors_need_mixing():
    values = planted((120, 110, 100), 2, noise=0.01)[0]
    values[7, 8, 9] += np.linalg.norm(values)
    solvers = RandomizedALS(mixing=True), RandomizedALS(sampling="uniform")
    careful, uniform = (
        tv.decompose(values, 3, solver=k, starts=4, progress=False) for k in solvers
    )
    assert uniform.fit < 0.5 < 0.95 < careful.fit
