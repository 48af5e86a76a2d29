"""A simulated chat network."""

import numpy as np
import xarray as xr

from tensorviz.errors import whole_number
from tensorviz.models.decomposition import CPModel, coords_of
from tensorviz.simulate.planting import bump, noise_stream, plant, planted_model, planter
from tensorviz.tensors.kruskal import hadamard


def chat(
    people: int = 150, days: int = 90, groups: int = 6, *, messages: int = 12_000, seed: int = 0
) -> xr.DataArray:
    """Simulate sparse sender × receiver × hour × day: 1 where a message was sent.

    Each group of friends has its own hours and weeks. The truth holds the odds of a message,
    which sum to `messages`.
    """
    import sparse

    sizes = {"people": people, "days": days, "groups": groups, "messages": messages}
    sizes = {name: whole_number(name, size, most=10**8) for name, size in sizes.items()}
    model, attrs = plant(friends, "chat messages", seed, **sizes)
    rng, units = noise_stream(seed), model.units
    shape = [unit.shape[1] for unit in units]
    totals = model.weights * hadamard(unit.sum(axis=1) for unit in units)
    drawn = [
        [rng.choice(len(unit[j]), count, p=unit[j] / unit[j].sum()) for unit in units]
        for j, count in enumerate(rng.poisson(totals))
    ]
    keys = np.unique(np.ravel_multi_index(tuple(np.hstack(drawn)), shape))
    places = np.array(np.unravel_index(keys, shape))
    odds = model.weights @ hadamard(unit[:, k] for unit, k in zip(units, places))
    # Poisson events reach a place with chance 1 − e⁻ᵐ. Thinning leaves m / (1 + m).
    places = places[:, rng.random(len(odds)) * -np.expm1(-odds) < odds / (1 + odds)]
    values = sparse.COO(places, np.ones(places.shape[1], np.uint8), tuple(shape))
    return xr.DataArray(values, coords_of(model.factors), list(model.factors), "message", attrs)


@planter
def friends(
    rng: np.random.Generator, people: int, days: int, groups: int, messages: int
) -> CPModel:
    group, hours = np.arange(people) * groups // people, np.arange(24)
    members = (group == np.c_[:groups]) + 0.003
    senders, receivers = members * rng.gamma(1.5, 1, (2, groups, people))
    peaks = np.c_[rng.permutation(np.linspace(9, 25, groups))]
    by_hour = np.exp(3 * np.cos((hours - peaks) * np.pi / 12))
    centres = days * (np.arange(groups) + 0.5) / groups
    by_day = bump(np.arange(days), centres, np.full(groups, days / 7)) + 0.03
    factors = [f / f.sum(axis=1, keepdims=True) for f in (senders, receivers, by_hour, by_day)]
    factors[0] *= messages * np.c_[np.linspace(1.3, 0.7, groups)] / groups
    labels = {"sender": np.arange(people), "receiver": np.arange(people), "hour": hours}
    return planted_model(factors, labels | {"day": np.arange(days)}, group=("sender", group + 1))
