"""A simulated mouse in a plus maze."""

import numpy as np
import xarray as xr

from tensorviz.errors import look_up, whole_number
from tensorviz.models.decomposition import CPModel
from tensorviz.simulate.planting import bump, noise_stream, plant, planted_model, planter, share

RULES = np.array(["go north", "turn right", "go south"])


def maze(
    neurons: int = 282,
    times: int = 111,
    trials: int = 300,
    *,
    signal: str = "calcium",
    noise: float = 0.4,
    seed: int = 0,
) -> xr.DataArray:
    """Simulate neurons × time × trials with 8 nonnegative components.

    The mouse starts east or west and turns left or right. It is rewarded when it follows the
    rule, which changes twice. Two components follow the start, two the turn, two the reward and
    two the rule. `signal` is "calcium", positive with a relative error of `noise` in each entry,
    or "spikes", Poisson counts.
    """
    mean = look_up("signal", signal, {"calcium": 1.0, "spikes": 0.5})
    sizes = {"neurons": neurons, "times": times, "trials": trials}
    sizes = {name: whole_number(name, size, 8) for name, size in sizes.items()}
    model, attrs = plant(plus_maze, f"mouse in a plus maze ({signal})", seed, mean=mean, **sizes)
    data, rng = model.reconstruct().rename(signal).assign_attrs(attrs), noise_stream(seed)
    if signal == "spikes":
        return data.copy(data=rng.poisson(data.values))
    if share("noise", noise, most=np.inf) > 0:
        for neuron in data.values:
            neuron *= rng.gamma(noise**-2, noise**2, neuron.shape)
    return data


@planter
def plus_maze(
    rng: np.random.Generator, neurons: int, times: int, trials: int, mean: float
) -> CPModel:
    trial = np.arange(trials)
    block = trial * 3 // trials
    since_change = (trial - np.searchsorted(block, block)) / trials
    east = rng.random(trials) < 0.5
    # From the east arm, north lies to the right.
    right_is_correct = np.choose(block, [east, True, ~east])
    skill = np.where(block == 0, 0.85, 0.92 - 0.6 * np.exp(-since_change / 0.08))
    rewarded = rng.random(trials) < skill
    right = right_is_correct == rewarded
    learned = 1 - np.exp(-(since_change + 0.01) / 0.04)
    drives = [east, ~east, ~right, right, rewarded, ~rewarded]
    drives += [(block == 1) * learned, (block == 2) * learned]
    by_trial = np.array(drives, float) * rng.gamma(40, 1 / 40, (8, trials))
    by_trial += rng.gamma(4, 0.025, (8, trials))

    seconds = np.linspace(0, 11, times).round(6)
    onsets = [1.0, 1.8, 4.2, 5.0, 7.6, 8.6, 2.8, 6.2]
    rises = bump(seconds, onsets, [0.4, 0.5, 0.5, 0.4, 0.3, 0.4, 1.2, 1.2])
    lag = seconds - np.c_[onsets]
    decays = np.exp(1 - np.hypot(1, lag / np.c_[[0.8, 0.9, 0.7, 0.8, 1.2, 0.7, 2.0, 2.0]]))
    by_time = np.where(lag < 0, rises, decays) + 0.02

    own = np.arange(neurons) * 8 // neurons == np.c_[0:8]
    shared = rng.random((8, neurons)) < 0.08
    by_neuron = rng.gamma(3, 1 / 3, (8, neurons)) * (own + 0.4 * shared + 0.02)
    by_neuron *= np.c_[[1.3, 1.15, 1.25, 1.1, 1.0, 1.2, 0.6, 0.5]]
    by_neuron *= mean / (by_neuron.mean(1) * by_time.mean(1) * by_trial.mean(1)).sum()
    return planted_model(
        [by_neuron, by_time, by_trial],
        {"neuron": np.arange(neurons), "time": ("time", seconds, {"units": "s"}), "trial": trial},
        turn=("trial", np.where(right, "right", "left")),
        reward=("trial", rewarded),
        start=("trial", np.where(east, "east", "west")),
        rule=("trial", RULES[block]),
    )
