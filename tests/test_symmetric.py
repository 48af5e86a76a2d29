from itertools import combinations_with_replacement

import numpy as np
import pytest
from helpers import gradient_error, outer_sum

import tensorviz as tv
from tensorviz.solvers.symmetric import SymmetricObjective
from tensorviz.tensors.symmetric import Moment, debiased

NIE = [7, -3, 9, 13, 20, 19, -27, 6, 6, 45]
PARTS = np.array([[1, 1, 2], [1, -2, -1], [1, 2, -2]]).T


def outer_powers(weights, vectors, order):
    return outer_sum([vectors * weights] + [vectors] * (order - 1))


@pytest.mark.parametrize("form", ["array", "vector", "mapping"])
def test_nies_example(form):
    tensor = {
        "array": outer_powers([5, 3, -1], PARTS, 3),
        "vector": NIE,
        "mapping": {k[::-1]: x for k, x in zip(combinations_with_replacement(range(3), 3), NIE)},
    }[form]
    result = tv.decompose_symmetric(tensor, 3, order=3)
    lengths = np.linalg.norm(PARTS, axis=0)
    np.testing.assert_allclose(result.vectors, PARTS / lengths, atol=1e-8)
    np.testing.assert_allclose(result.weights, [5, 3, -1] * lengths**3, atol=1e-7, rtol=0)
    assert result.status == "converged"


@pytest.mark.parametrize(("size", "order", "rank"), [(8, 3, 4), (6, 4, 4), (4, 5, 3), (4, 4, 5)])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_weights_of_either_sign(size, order, rank, scale):
    vectors = np.random.default_rng(1).standard_normal((size, rank))
    tensor = outer_powers(scale * (-1) ** np.arange(rank), vectors, order)
    result = tv.decompose_symmetric(tensor, rank)
    np.testing.assert_allclose(result.reconstruct(), tensor, atol=1e-6 * np.abs(tensor).max())


def test_a_matrix_gets_its_eigenvalues():
    matrix = np.random.default_rng(0).standard_normal((7, 7))
    wanted = sorted(np.linalg.eigvalsh(matrix + matrix.T), key=abs)[:-4:-1]
    np.testing.assert_allclose(tv.decompose_symmetric(matrix + matrix.T, 3).weights, wanted, 1e-5)


def test_asymmetry_names_a_pair():
    tensor = outer_powers([5, 3, -1], PARTS, 3)
    tensor[0, 1, 2] = 21
    with pytest.raises(tv.InputError, match=r"\[0, 1, 2\] is 21, but \[1, 0, 2\] is 20"):
        tv.decompose_symmetric(tensor, 3)


@pytest.mark.parametrize(
    ("tensor", "order", "message"),
    [
        (np.ones((3, 3, 4)), None, "one size"),
        (NIE, None, "order=3"),
        (NIE[1:], 3, "it has 10"),
        ({(1, 1): 1.0}, None, "count from 0"),
        ({(0, 1): 1.0, (1, 0): 2.0}, None, "not symmetric"),
        (np.array([[1, np.nan], [np.nan, 1]]), None, "missing"),
    ],
)
def test_unusable_tensors(tensor, order, message):
    with pytest.raises(tv.InputError, match=message):
        tv.decompose_symmetric(tensor, 1, order=order)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_three_ways_to_one_objective(order):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((60, 5)) + 1
    moment = Moment(points, order)
    np.testing.assert_allclose(moment.form().values, outer_powers(1 / 60, points.T, order))
    implicit, explicit = (SymmetricObjective(tensor, 3) for tensor in (moment, moment.form()))
    x = rng.standard_normal(18) / 2
    for ours, theirs in zip(implicit.evaluate(x), explicit.evaluate(x)):
        np.testing.assert_allclose(ours, theirs, rtol=1e-11)
    assert gradient_error(implicit.evaluate, x) < 1e-6
    exact = implicit.evaluate(x)[1]
    sampled = implicit.sampled_gradient(x, 400_000, rng)
    assert np.linalg.norm(sampled - exact) < 0.03 * np.linalg.norm(exact)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_debiasing_leaves_the_moment_of_the_means(order):
    # Gauss-Hermite nodes repeated in the ratio of their weights have a Gaussian's moments to 5.
    nodes = np.repeat([-(3**0.5), 0, 3**0.5], [1, 4, 1])
    noise = np.array(np.meshgrid(0.5 * nodes, 2 * nodes)).reshape(2, -1).T
    means = np.array([[1.0, 2], [-3, 1]])
    points = (means[:, None] + noise).reshape(-1, 2)
    found = debiased(points, np.array([0.25, 4]), order).values
    np.testing.assert_allclose(found, outer_powers(0.5, means.T, order), atol=1e-9)
