def test_two_losses_side_by_side(tab):
    tab.unfold("About the loss")
    tab.page.get_by_text("Not offered: poisson").wait_for()
    tab.pick("Loss", "beta")
    tab.wait_for_figure("loss")
    tab.pick("Solver", "Plain ALS")
    tab.press("Run")
    tab.sees("choose the solver from: auto, lbfgs, adam", within="error")
    tab.pick("Solver", "Automatic")
    tab.press("Run")
    tab.sees("of the beta deviance (L-BFGS-B")
    tab.go("Compare")
    assert tab.sees("Similarity").count("1.00") == 8
    tab.wait_for_figure("overlay", "plot.below.at(-1).items.length == 1")
    tab.press("Reopen the left run")
    tab.sees("of the gaussian deviance")


def test_sparse_data_runs_and_dense_data_compresses(tab):
    tab.press("Compress")
    tab.sees("Ranks 20 × 20 × 20")
    tab.wait_for_figure("spectra")
    tab.go("Decompose")
    tab.sees("Converged")
    tab.pick("Dataset", "Chat messages (simulated)")
    tab.sees("bernoulli_odds deviance (Adam")
    tab.wait_for_figure("raw data", "plot.title.text.text.startsWith('sender')")
