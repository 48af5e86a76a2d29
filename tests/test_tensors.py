"""The kernels against einsum, for any shape, memory order and number type."""

import numpy as np
import pytest
from helpers import outer_sum

from tensorviz.tensors import hosvd, kruskal
from tensorviz.tensors.dense import DenseTensor, MaskedTensor

SHAPES = [
    (7, 5),
    (4, 5, 6),
    (3, 900, 4),
    (1, 6, 5),
    (5, 1, 1),
    (3, 4, 2, 5),
    (2, 3, 300, 2, 3),
    (70, 40, 30),
]


def stored(shape, seed, dtype=float):
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(shape))
    values = (5 * rng.standard_normal([shape[k] for k in order])).astype(dtype)
    return values.transpose(np.argsort(order)), [rng.standard_normal((2, 3, n)) for n in shape]


def einsum_product(values, batch, mode):
    operands = [values, list(range(values.ndim))]
    for k, factor in enumerate(batch):
        operands += [factor, [20, 21, k]] if k != mode else []
    return np.einsum(*operands, [20, 21, mode])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dtype", [float, np.int8])
def test_products_and_residuals(shape, seed, dtype):
    values, batch = stored(shape, seed, dtype)
    tensor = DenseTensor(values)
    assert np.shares_memory(tensor.unfolding.slabs, values)
    mttkrp = tensor.mttkrp()
    for mode in [*range(len(shape))] * 2:
        np.testing.assert_allclose(
            mttkrp(batch, mode), einsum_product(values, batch, mode), atol=1e-8
        )
        batch[mode] = batch[mode] + 1
    model = kruskal.select(batch, 0)
    residual = np.abs(values - outer_sum([factor.T for factor in model]))
    assert tensor.squared_error(model) == pytest.approx((residual**2).sum())
    assert residual[tensor.worst_entries(model, 1)[0]] == residual.max()


@pytest.mark.parametrize("shape", SHAPES)
def test_masked_gram_matrices(shape):
    values, batch = stored(shape, 1)
    observed = values > -2
    equations = MaskedTensor(values * observed, observed).normal_equations()
    for mode in range(len(shape)):
        wanted = einsum_product(observed, [f[:, :1] * f[:, 2:] for f in batch], mode)[:, 0]
        np.testing.assert_allclose(equations(batch, mode)[0][:, :, 0, 2], wanted, atol=1e-9)


@pytest.mark.parametrize("shape", [(30, 40, 50), (34, 33, 32, 31), (3, 500, 4)])
def test_a_core_is_the_projection_on_its_bases(shape):
    values, _ = stored(shape, 2)
    rng = np.random.default_rng(0)
    guesses = {k: hosvd.orthonormal(rng.random((9, n))) for k, n in enumerate(shape) if n > 9}
    core, bases = hosvd.improve(values, guesses, passes=2)
    wanted = values
    for mode, basis in bases.items():
        wanted = np.moveaxis(np.tensordot(basis, wanted, (1, mode)), 0, mode)
    np.testing.assert_allclose(core, wanted, atol=1e-9)
    np.testing.assert_allclose(hosvd.project(values, bases), wanted, atol=1e-9)


def test_alignment_undoes_order_and_signs():
    weights, units = kruskal.normalize(kruskal.select(stored((9, 8, 7), 0)[1], 0))
    turned = [unit[::-1] * sign for unit, sign in zip(units, (-1, 1, -1))]
    aligned_weights, aligned = kruskal.align(weights[::-1], turned, units)
    np.testing.assert_array_equal(aligned_weights, weights)
    np.testing.assert_array_equal(np.hstack(aligned), np.hstack(units))
