import numpy as np
import pytest
import sparse
import tlviz
from helpers import arrays, planted

import tensorviz as tv
from tensorviz import analysis


@pytest.fixture(scope="module")
def values():
    return planted((14, 12, 10), 3, noise=0.4)[0]


@pytest.fixture(scope="module")
def maze():
    return tv.decompose(tv.simulate.maze(80, 40, 120), 8)


@pytest.mark.parametrize("rank", [2, 3, 4])
@pytest.mark.parametrize("store", [np.asarray, sparse.COO.from_numpy])
def test_diagnostics_agree_with_tlviz(values, rank, store):
    result, other = (
        tv.decompose(store(x), rank) for x in (values, values + np.roll(values, 1) / 2)
    )
    model = (result.weights, arrays(result))
    evaluation, tools, outliers = tlviz.model_evaluation, tlviz.factor_tools, tlviz.outliers
    pairs = [
        (analysis.core_consistency(result), evaluation.core_consistency(model, values)),
        (
            analysis.factor_match(result, other),
            tools.factor_match_score(model, (other.weights, arrays(other))),
        ),
        (analysis.leverage(result, "mode_1"), outliers.compute_leverage(model[1][1])),
        (
            analysis.residuals(result, "mode_1"),
            outliers.compute_slabwise_sse(result.reconstruct().values, values, axis=1),
        ),
        (100 * analysis.shares(result), tools.percentage_variation(model, method="model")),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_core_consistency_uses_the_tensor_that_was_fitted():
    values = planted((14, 12, 10), 3, noise=0.01)[0] * np.logspace(0, 3, 14)[:, None, None]
    assert analysis.core_consistency(tv.decompose(values, 3, prepare=tv.prepare.Scale(0))) > 99


def test_alignment_undoes_order_and_signs(values):
    result = tv.decompose(values, 3)
    a, b, c = arrays(result)
    shuffled = tv.io.from_peer(([1, 3, 2], [-a, -b, c]))
    aligned = analysis.align(shuffled, result)
    np.testing.assert_allclose(aligned.weights, [1, 3, 2])
    np.testing.assert_allclose(arrays(aligned)[1], b)


def test_halves_agree_on_real_components_only():
    values = planted((40, 15, 12), 2, noise=0.3)[0]
    scores = [analysis.split_half(tv.decompose(values, rank), "mode_0") for rank in (2, 4)]
    assert scores[0] > 0.98 > 0.8 > scores[1]


@pytest.mark.parametrize("loss", ["gaussian", "huber"])
def test_bootstrap_bands_cover_the_truth_about_as_often_as_they_say(loss):
    data = tv.simulate.collinear((60, 40, 30), 2, cosine=0.3, noise=1)
    result = tv.decompose(data, 2, loss=loss)
    bands = analysis.bootstrap(result, "mode_0", draws=40)
    true = analysis.align(tv.simulate.truth(data), result).factors
    inside = [((band[0] < true[k]) & (true[k] < band[1])).mean() for k, band in bands.items()]
    assert 0.75 < np.mean(inside) < 0.98
    assert len(tv.plots.factors(result, bands=bands).select(name="band")) == 2


def test_the_maze_follows_reward_and_turn(maze):
    named = [text.split()[1] for text in analysis.findings(maze).values()]
    assert (named.count("reward"), named.count("turn")) == (2, 2)


def test_the_mouse_follows_contrast(shared):
    data = tv.load(shared / "tensors/steinmetz_session1.npz")
    result = tv.decompose(data, 6, nonnegative=True, prepare=tv.prepare.Bin(1, size=4))
    assert any("contrast" in text for text in analysis.findings(result).values())


def test_pca_baselines(maze):
    from sklearn.decomposition import TruncatedSVD

    table = analysis.baselines(maze.data, [8], truth=tv.simulate.truth(maze.data)).set_index(
        "method"
    )
    matrix = maze.data.values.reshape(80, -1)
    pca = TruncatedSVD(8, algorithm="arpack").fit(matrix.T)
    error = np.linalg.norm(matrix.T - pca.inverse_transform(pca.transform(matrix.T)))
    assert table.error["trial-concatenated PCA"] == pytest.approx(error / np.linalg.norm(matrix))
    assert table.parameters.tolist() == [8 * 240, 8 * 120, 8 * 4880]
    assert table.recovery["CP"] > 0.99 > table.recovery.drop("CP").max()
    assert table.error.idxmax() == "trial-averaged PCA"
