import numpy as np

import tensorviz as tv

MEANS = "[...Bokeh.index.find_one(plot.renderers.find(r => r.name == 'means')).glyph.sx].join()"


def test_means_replay_and_turn_with_the_cloud(tab):
    tab.go("Mixtures")
    tab.sees("Found 3 components")
    tab.pick("Solver", "Plain moments, implicit")
    tab.press("Run")
    tab.sees("Plain moments, implicit")
    tab.page.wait_for_timeout(500)
    final = tab.figure("cloud", MEANS)
    tab.press("Replay")
    tab.wait_for_figure("cloud", f"{MEANS} != {final!r}")
    tab.sees("The final model", within="frame")
    tab.wait_for_figure("cloud", f"{MEANS} == {final!r}")
    tab.drag("cloud")
    tab.wait_for_figure("cloud", f"{MEANS} != {final!r}")


def test_an_uploaded_cloud_is_thinned_and_raced(tab, tmp_path):
    np.save(tmp_path / "points.npy", tv.simulate.mixture(8, 9000, 4).values)
    tab.go("Mixtures")
    tab.sees("Found 3 components")
    tab.press("File")
    tab.upload(tmp_path / "points.npy")
    tab.wait_for_figure("cloud", "plot.title.text.text?.startsWith('3,000 of 9,000')")
    tab.sees("Found 3 components")
    tab.press("Suggest a number of components")
    tab.sees("4 has the lowest BIC")
    tab.press("Start the race")
    tab.page.locator(".table td", has_text="Moments, then EM").wait_for()
    tab.wait_for_figure("race", "plot.below.at(-1).items.length == 5")
