import numpy as np
import pytest
from helpers import direct_fit, planted, with_gaps
from tensorly.decomposition import tucker

import tensorviz as tv


@pytest.fixture(scope="module")
def values():
    return planted((90, 12, 80), 5, noise=0.05)[0]


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, np.float32])
def test_given_ranks_come_close_to_the_best(values, randomized, store):
    model = tv.compress(store(values), (5, 4, 5), randomized=randomized)
    best = tucker(values, (5, 4, 5)).to_tensor()
    assert model.ranks == (5, 4, 5)
    assert model.error < 1.02 * np.linalg.norm(values - best) / np.linalg.norm(values)
    assert model.fit == pytest.approx(direct_fit(values, model), abs=1e-7)
    for factor in model.factors.values():
        np.testing.assert_allclose(
            factor.values.T @ factor.values, np.eye(factor.shape[1]), atol=1e-12
        )


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("error", [0.5, 0.1, 0.03, 1e-9])
def test_a_given_error_is_kept(values, randomized, error):
    model = tv.compress(values, error=error, randomized=randomized)
    assert 1 - direct_fit(values, model) <= error
    assert error != 0.1 or model.ranks == (5, 5, 5)


def test_spectrum_and_tradeoff_are_exact(values):
    model = tv.compress(values, {"mode_0": 6})
    singular = np.linalg.svd(values.reshape(90, -1), compute_uv=False) / np.linalg.norm(values)
    np.testing.assert_allclose(model.spectra["mode_0"], singular, atol=1e-9)
    table = model.tradeoff()
    ranks = [int(k) for k in table.ranks[6].split(" × ")]
    a, b, c = (factor.values[:, :rank] for factor, rank in zip(model.factors.values(), ranks))
    kept = np.einsum("ijk,ia,jb,kc->abc", values, a, b, c, optimize=True)
    assert table.error[6] ** 2 == pytest.approx(1 - (kept**2).sum() / (values**2).sum())
    assert table.error.is_monotonic_decreasing


def test_unusable_requests(values):
    for data, options, message in [
        (values, {}, "either ranks or error"),
        (values, {"ranks": (2, 2)}, "3 ranks"),
        (values, {"error": 2}, "between 0 and 1"),
        (with_gaps(values, 0.1), {"error": 0.2}, "With missing entries, give ranks"),
    ]:
        with pytest.raises(tv.InputError, match=message):
            tv.compress(data, **options)
