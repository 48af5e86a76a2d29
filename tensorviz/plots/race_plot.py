"""The error of each solver in a race against the clock."""

from bokeh.plotting import figure

from tensorviz.analysis.racing import Race
from tensorviz.plots.theme import PALETTE, add_legend, new_figure, plain_log_ticks


def race(result: Race, *, dark: bool = False, height: int = 320) -> figure:
    """Draw the result of `tv.race`. A dot marks each finish."""
    options = {"x_axis_type": "log", "y_axis_type": "log", "height": height, "name": "race"}
    plot, entries = new_figure(dark, "seconds", result.measure, **options), []
    plain_log_ticks(plot.xaxis, plot.yaxis)
    for lap, colour in zip(result.laps, PALETTE):
        if not lap.refusal:
            entries.append(
                (lap.solver, plot.line(lap.seconds, lap.errors, color=colour, line_width=2))
            )
            plot.scatter(lap.seconds[-1:], lap.errors[-1:], color=colour, size=9)
    add_legend(plot, entries, dark, 2)
    return plot
