import itertools

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import direct_fit, planted, with_gaps

import tensorviz as tv
from tensorviz.analysis.holdout import hold_out
from tensorviz.cli import main
from tensorviz.losses import Gaussian
from tensorviz.models.task import Task
from tensorviz.prepare import Center, Scale, Smooth
from tensorviz.tensors.intake import as_labelled


def test_the_planted_rank_is_found():
    cases = itertools.product([(0, 0.5), (0.5, 0.2), (0.8, 0.05), (0.9, 0.01), (0.7, 0.2)], [2, 4])
    right = 0
    for (cosine, noise), rank in cases:
        data = tv.simulate.collinear((30, 25, 20), rank, cosine=cosine, noise=noise, seed=rank)
        right += tv.sweep(data, range(1, 7), progress=False).suggested_rank == rank
    assert right >= 9


@pytest.mark.parametrize(("highest", "holdout"), [(4, 0.1), (7, 0.1), (6, 0)])
def test_the_amino_acids_are_three(shared, highest, holdout):
    data = tv.load(shared / "tensors/claus.mat")
    runs = tv.sweep(data, range(1, highest + 1), holdout=holdout, progress=False)
    assert runs.suggested_rank == 3
    assert runs.best().fit == pytest.approx(0.974951, abs=1e-6)
    assert runs.best().fit == pytest.approx(direct_fit(data, runs.best(3)))


@pytest.mark.parametrize(
    "steps", [[], [Smooth(1, width=2), Center(0), Scale(2)]], ids=["", "prepared"]
)
def test_pure_noise_is_not_predicted(steps):
    noise = np.random.default_rng(0).standard_normal((50, 45, 40))
    runs = tv.sweep(noise, [1, 3, 5], prepare=steps, starts=2, progress=False)
    assert (runs.table.error < 1).all()
    assert (runs.table.heldout_error > 0.999).all()
    assert "weak" in runs.reason


def test_held_out_values_never_reach_the_training_data():
    data, steps = as_labelled(planted((9, 8, 7), 2)[0]), [Smooth(1), Center(0), Scale(2)]
    first = hold_out(data, steps, Task.of(data, Gaussian(), False), 0.2, 0)
    data.values[tuple(first.places)] = 1e6
    second = hold_out(data, steps, Task.of(data, Gaussian(), False), 0.2, 0)
    np.testing.assert_array_equal(first.training.data, second.training.data)


@pytest.mark.parametrize("case", ["gaps", "counts", "sparse", "sparse binary"])
def test_any_loss_with_gaps_or_sparse(case):
    values = planted((30, 25, 20), 3, positive=True)[0]
    data, loss = {
        "gaps": (with_gaps(planted((30, 25, 20), 3, 0.1)[0], 0.3), "gaussian"),
        "counts": (np.random.default_rng(0).poisson(20 * values), "poisson"),
        "sparse": (tv.simulate.chat(60, 30, 3, messages=4000), "poisson"),
        "sparse binary": (tv.simulate.chat(24, 10, 3, messages=1500), "bernoulli_odds"),
    }[case]
    assert tv.sweep(data, range(2, 5), loss=loss, starts=2, progress=False).suggested_rank == 3


def test_the_end_of_the_range_is_admitted():
    runs = tv.sweep(planted((20, 20, 20), 6, 0.05)[0], range(1, 4), progress=False)
    assert "end of the range" in runs.reason


def test_a_stopped_sweep_keeps_its_finished_ranks():
    class Impatient(tv.solvers.Monitor):
        def publish(self, partial):
            super().publish(partial)
            self.stop()

    runs = tv.sweep(planted((30, 30, 30), 3, 0.3)[0], range(1, 20), monitor=Impatient())
    assert runs.status == "stopped"
    assert 1 <= len(runs.table) < 19
    with pytest.raises(tv.InputError, match="Rank 19 was not fitted"):
        runs.best(19)


def test_the_command(tmp_path):
    np.save(file := tmp_path / "x.npy", planted((15, 14, 13), 2, 0.05)[0])
    assert (
        "Suggested rank  2"
        in CliRunner().invoke(main, ["sweep", str(file), "--ranks", "1-4"]).output
    )
