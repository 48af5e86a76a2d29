"""Changes to the data that should change the default's result only as they change the data."""

import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import sparse
from helpers import arrays, planted, with_gaps, worst_match

import tensorviz as tv


@pytest.fixture(params=range(8))
def case(request):
    """Seeded data of any order and size, perhaps positive or with gaps, and its fit."""
    rng = np.random.default_rng(request.param)
    order, rank, positive = rng.integers(3, 6), int(rng.integers(1, 4)), request.param % 2 == 1
    shape = rng.integers(5, 1 + round(2e5 ** (1 / order)), order)
    values = planted(shape, rank, noise=0.05, seed=request.param, positive=positive)[0]
    values = with_gaps(values, 0.2 * (request.param % 3 == 0))

    def fit(data):
        return tv.decompose(data, rank, nonnegative=positive, progress=False)

    return values, fit, fit(values), rng


def assert_same(result, factors, expected, scale=1):
    assert result.fit == pytest.approx(expected.fit, abs=1e-6)
    assert worst_match(factors, expected) > 0.99999
    np.testing.assert_allclose(result.weights, scale * expected.weights, rtol=3e-3)


def test_permuting_modes_and_indices(case):
    values, fit, expected, rng = case
    modes, rows = rng.permutation(values.ndim), [rng.permutation(size) for size in values.shape]
    result = fit(values[np.ix_(*rows)].transpose(modes))
    restored = [arrays(result)[k][np.argsort(own)] for k, own in zip(np.argsort(modes), rows)]
    assert_same(result, restored, expected)


def test_scaling(case):
    values, fit, expected, rng = case
    result = fit(values * (scale := 10 ** rng.uniform(-150, 150)))
    assert_same(result, result, expected, scale)


def test_storage(case):
    values, fit, expected, rng = case
    chunks = [int(rng.integers(size // 2, size + 1)) for size in values.shape]
    for stored in (sparse.COO.from_numpy(values), da.from_array(values, chunks)):
        assert_same(result := fit(stored), result, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
def test_mangled_files_give_data_or_a_clear_error():
    command = [sys.executable, Path(__file__).with_name("fuzzing.py"), "50"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["data", "error"]
