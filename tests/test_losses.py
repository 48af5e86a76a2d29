import tracemalloc

import numpy as np
import pytest
import pyttb
import sparse
from helpers import college_chat, direct_fit, gradient_error, outer_sum, with_gaps, worst_match
from pyttb.gcp import fg_setup
from pyttb.gcp.handles import Objectives
from pyttb.gcp.optimizers import LBFGSB

import tensorviz as tv
from tensorviz.losses import LOSSES, SUITED, Beta, Huber, Loss, as_loss
from tensorviz.models.task import Task
from tensorviz.solvers.generalized import CPObjective
from tensorviz.tensors.intake import as_labelled

SHAPE = (24, 20, 18)
DRAW = {
    "gaussian": lambda rng, m: rng.normal(m, 0.2),
    "poisson": lambda rng, m: rng.poisson(m),
    "poisson_log": lambda rng, m: rng.poisson(np.exp(m)),
    "bernoulli_odds": lambda rng, m: rng.random(m.shape) < m / (1 + m),
    "bernoulli_logit": lambda rng, m: rng.random(m.shape) < 1 / (1 + np.exp(-m)),
    "beta": lambda rng, m: m * rng.gamma(9, 1 / 9, m.shape),
    "gamma": lambda rng, m: m * rng.gamma(4, 1 / 4, m.shape),
    "rayleigh": lambda rng, m: rng.rayleigh(m * (2 / np.pi) ** 0.5),
    "negative_binomial": lambda rng, m: rng.negative_binomial(2, 1 / (1 + m)),
    "huber": lambda rng, m: m + 0.1 * rng.standard_t(1.5, m.shape),
}


def drawn(key, shape=SHAPE):
    rng = np.random.default_rng(0)
    if as_loss(key).nonnegative:
        factors = [0.1 + 2 * rng.random((size, 2)) ** 2 for size in shape]
    else:
        factors = [rng.uniform(-1.4, 1.4, (size, 2)) for size in shape]
    loss = as_loss(key)  # One without a line above borrows that of the usual loss for its data.
    draw = DRAW.get(key) or DRAW[SUITED.get(loss.domain, "gamma")]
    return draw(rng, outer_sum(factors)).astype(float), factors


def objective_of(values, loss):
    task = Task.of(as_labelled(values), as_loss(loss), False)
    problem = task.problem(2, tv.solvers.LBFGS(), 1, 0)[0]
    return CPObjective(problem.deviance, 2, task.nonnegative)


def model_values(result):
    first, *rest = (factor.values for factor in result.factors.values())
    return outer_sum([first * result.weights, *rest])


@pytest.mark.parametrize("loss", [*LOSSES, *(Beta(beta=b) for b in (0, 1, 1.5))], ids=str)
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.COO.from_numpy])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_gradients(loss, store, missing):
    values = with_gaps(drawn(as_loss(loss).key, (5, 4, 3, 4))[0], missing)
    objective, rng = objective_of(store(values), loss), np.random.default_rng(1)
    x = rng.uniform(0.4, 1, 32)
    assert gradient_error(objective.evaluate, x) < 1e-5
    value, exact = objective.evaluate(x)
    assert value == pytest.approx(objective_of(values, objective.loss).evaluate(x)[0])
    sampled = np.mean([objective.sampled_gradient(x, 150, rng) for _ in range(200)], axis=0)
    assert np.linalg.norm(sampled - exact) < 0.15 * np.linalg.norm(exact)


@pytest.mark.parametrize("key", [key for key in LOSSES if key.upper() in Objectives.__members__])
def test_the_final_loss_is_as_low_as_pyttbs(key):
    values = drawn(key)[0]
    result = tv.decompose(values, 2, loss=key, progress=False)
    option = {"beta": 0.5, "huber": getattr(result.loss, "delta", 0), "negative_binomial": 2}
    value, gradient, lower = fg_setup.setup(Objectives[key.upper()], None, option.get(key))
    if key == "negative_binomial":  # pyttb's gradient has k + 1 in place of k + x.
        gradient = lambda x, m: (2 + x) / (1 + m) - x / (m + 1e-10)  # noqa: E731
    np.random.seed(0)  # noqa: NPY002
    with np.errstate(all="ignore"):
        theirs = pyttb.gcp_opt(
            pyttb.tensor(values), 2, (value, gradient, lower), LBFGSB(), printitn=0
        )
    ours = value(values, model_values(result)).sum()
    assert ours <= value(values, theirs[0].full().data).sum() + 1e-5 * abs(ours)
    assert result.status == "converged"


@pytest.mark.parametrize("key", LOSSES)
@pytest.mark.parametrize("solver", ["auto", "adam"])
def test_every_loss_recovers_its_model_through_gaps(key, solver):
    values, factors = drawn(key, (40, 36, 32))
    gappy = with_gaps(values, 0.3)
    result = tv.decompose(gappy, 2, loss=key, solver=solver, progress=False)
    assert worst_match(result, factors) > 0.93
    assert result.fit == pytest.approx(direct_fit(gappy, result), abs=1e-8)


def test_deviance_explained_is_scikit_learns():
    from sklearn.metrics import d2_tweedie_score

    for key, power in {"gaussian": 0, "poisson": 1, "beta": 1.5, "gamma": 2}.items():
        values = drawn(key)[0]
        result = tv.decompose(values, 2, loss=key)
        wanted = d2_tweedie_score(values.ravel(), result.reconstruct().values.ravel(), power=power)
        assert result.deviance_explained == pytest.approx(wanted, abs=1e-7)


@pytest.mark.parametrize("key", ["beta", "gamma", "rayleigh", "huber"])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_changes_only_the_weights(key, scale):
    plain, scaled = (tv.decompose(drawn(key)[0] * s, 2, loss=key) for s in (1, scale))
    np.testing.assert_allclose(scaled.weights / scale, plain.weights, rtol=0.01)
    assert scaled.deviance_explained == pytest.approx(plain.deviance_explained, abs=1e-5)


@pytest.mark.parametrize("key", LOSSES)
def test_constant_data_and_silent_slices(key):
    assert tv.decompose(np.ones((4, 5, 6)), 2, loss=key).fit > 0.88
    if as_loss(key).domain.holds(np.zeros(1))[0] and "_log" not in key:
        values = drawn(key)[0]
        values[3] = 0
        assert np.abs(tv.decompose(values, 2, loss=key).reconstruct()[3]).max() < 1e-3


def test_a_loss_of_ones_own():
    class Quartic(Loss):
        def value(self, x, m):
            return (x - m) ** 4

        def derivative(self, x, m):
            return 4 * (m - x) ** 3

    values, factors = drawn("gaussian")
    assert worst_match(tv.decompose(values, 2, loss=Quartic()), factors) > 0.99


@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.COO.from_numpy])
@pytest.mark.parametrize(
    ("loss", "value", "suited"),
    [
        ("poisson", -3, "gaussian"),
        ("poisson", 2.5, "beta"),
        ("bernoulli_odds", 2, "poisson"),
        ("gamma", 0, "bernoulli_odds"),
    ],
)
def test_a_wrong_value_is_named(store, loss, value, suited):
    values = np.ones((3, 4, 5))
    values[0, 0, 0], values[1, 2, 3], values[2, 0, 0] = np.nan, value, value
    with pytest.raises(tv.InputError, match=rf"{value} at \[1, 2, 3\]. The {suited} loss"):
        tv.decompose(store(values), 2, loss=loss)


def test_a_bad_pairing_lists_the_good_ones():
    with pytest.raises(tv.InputError, match=r"choose the solver from: auto, lbfgs, adam\."):
        tv.decompose(np.ones((3, 4, 5)), 2, loss="poisson", solver="als")


@pytest.mark.parametrize("loss", ["poisson", "poisson_log", Huber(delta=1)], ids=str)
def test_no_tensor_sized_temporary(loss):
    values = drawn("poisson", (200, 190, 180))[0]
    tracemalloc.start()
    tv.decompose(values, 2, loss=loss, solver=tv.solvers.Auto(max_iterations=5), progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.4 * values.nbytes


def test_the_chat_log(shared):
    data = college_chat(shared)
    assert (data.shape, data.data.nnz) == ((205, 210, 24, 189), 14_911)
    result = tv.decompose(data, 12, loss="bernoulli_odds", progress=False)
    assert (result.solver.key, result.status) == ("adam", "converged")
    assert result.deviance_explained > 0.28


def test_a_trial_factor_of_the_spikes_follows_the_contrast(shared):
    data = tv.load(shared / "tensors/steinmetz_session1.npz")
    loadings = tv.decompose(data, 6, loss="poisson", progress=False).factors[data.dims[2]]
    assert np.corrcoef(loadings.contrast_left, loadings.T)[0, 1:].max() > 0.4


def test_huber_sees_past_gross_outliers(shared):
    clean = tv.load(shared / "tensors/claus.mat")
    dirty = clean.where(np.random.default_rng(0).random(clean.shape) > 0.01, 20 * clean.max())
    wanted = tv.decompose(clean, 3)
    assert worst_match(tv.decompose(dirty, 3, loss="huber", progress=False), wanted) > 0.995
    assert worst_match(tv.decompose(dirty, 3, progress=False), wanted) < 0.9
