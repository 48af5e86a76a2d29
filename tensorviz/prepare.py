"""Steps that prepare data for a fit: `tv.decompose(data, 3, prepare=[Center("trial")])`.

Steps run in three groups, each in the order given: those that choose entries (crop, drop, mask,
bin), then smoothing, then centring and scaling. That lets a result undo the last group, and lets
a sweep hold out entries before any step has mixed them with others.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import param
import xarray as xr

from tensorviz.errors import InputError
from tensorviz.losses import COUNTS
from tensorviz.tensors.inspection import first_outside
from tensorviz.tensors.intake import is_sparse, mode_position
from tensorviz.tensors.slices import regroup, take

CHOOSING, SMOOTHING, SHIFTING = range(3)


class Step(param.Parameterized):
    title: ClassVar[str]
    group: ClassVar[int] = CHOOSING
    keeps_sparse: ClassVar[bool] = True

    mode = param.Parameter(doc="The name or position of the mode.")

    def __init__(self, mode: str | int | None = None, **options: Any) -> None:
        super().__init__(mode=mode, **options)

    def learn(self, data: xr.DataArray) -> xr.DataArray | None:
        """What the step takes from the data, to use again on new data."""
        return None

    def apply(self, data: xr.DataArray, learned: Any) -> xr.DataArray:
        raise NotImplementedError

    def mode_in(self, data: xr.DataArray) -> str:
        return str(data.dims[mode_position(self.mode, data)])

    @property
    def description(self) -> str:
        values = self.param.values()
        options = [f"{k} {v}" for k, v in values.items() if k not in ("name", "mode") and v]
        return f"{self.title} {self.mode}" + f" ({', '.join(options)})"[:80] * bool(options)


class Crop(Step):
    """Keep the labels from `low` to `high`, both included."""

    title = "Crop"

    low = param.Parameter(doc="The least label to keep. Empty keeps all below.")
    high = param.Parameter(doc="The greatest label to keep. Empty keeps all above.")

    def apply(self, data: xr.DataArray, learned: None) -> xr.DataArray:
        mode = self.mode_in(data)
        labels, kept = data.get_index(mode), np.ones(data.sizes[mode], bool)
        try:
            kept &= True if self.low is None else labels >= self.low
            kept &= True if self.high is None else labels <= self.high
        except TypeError as error:
            raise InputError(
                f"The limits do not compare with labels such as {labels[0]!r}."
            ) from error
        return _keep(data, mode, kept)


class Drop(Step):
    """Leave out the slices with these labels."""

    title = "Drop from"

    labels = param.List([], doc="The labels of the slices.")

    def apply(self, data: xr.DataArray, learned: None) -> xr.DataArray:
        mode = self.mode_in(data)
        known = data.get_index(mode)
        if unknown := [label for label in self.labels if label not in known]:
            raise InputError(f"Mode {mode!r} has no label {unknown[0]!r} to drop.")
        return _keep(
            data, mode, ~np.isin(np.arange(len(known)), known.get_indexer_for(self.labels))
        )


class MaskScatter(Step):
    """Mark Rayleigh and Raman scatter as missing. `mode` is emission, and labels are in nm."""

    title, keeps_sparse = "Mask scatter along", False

    excitation = param.Parameter("excitation", doc="The mode of the excitation wavelengths.")
    width = param.Number(
        15.0, bounds=(0, None), label="Half width (nm)", doc="To each side of a line."
    )
    raman = param.Number(
        3400.0,
        bounds=(0, 10_000),
        label="Raman shift (1/cm)",
        doc="Water's is 3400. 0 keeps Raman.",
    )

    def __init__(self, mode: str | int = "emission", **options: Any) -> None:
        super().__init__(mode, **options)

    def apply(self, data: xr.DataArray, learned: None) -> xr.DataArray:
        emitted, excited = data[self.mode_in(data)], data[Step(self.excitation).mode_in(data)]
        if emitted.name == excited.name or not all(
            axis.dtype.kind in "iuf" and axis.min() >= 100 for axis in (emitted, excited)
        ):
            raise InputError("Masking scatter needs two modes labelled with wavelengths in nm.")
        lines = (excited, 2 * excited, 1 / (1 / excited - 1e-7 * self.raman))
        first, second, raman = (abs(emitted - line) > self.width for line in lines)
        return data.where(first & second & raman)


class Bin(Step):
    """Join neighbouring indices: counts by their sum, and other values by their mean.

    Indices at the end that do not fill a bin are left out.
    """

    title = "Bin"

    size = param.Integer(2, bounds=(1, None), doc="The number of indices in a bin.")

    def learn(self, data: xr.DataArray) -> xr.DataArray:
        return xr.DataArray(1 if first_outside(data, COUNTS.holds) else self.size)

    def apply(self, data: xr.DataArray, learned: xr.DataArray) -> xr.DataArray:
        mode, size = self.mode_in(data), self.size
        if not (count := data.sizes[mode] // size):
            raise InputError(f"Mode {mode!r} has fewer than {size} indices. Choose a smaller bin.")
        firsts, labels = np.arange(count) * size, data[mode]
        if is_sparse(data):
            targets = np.arange(len(labels)) // size
            binned = regroup(data, mode, np.where(targets < count, targets, -1), firsts)
            binned = binned if learned == size else _times(binned, mode, np.full(count, 1 / size))
        else:
            parts = (data.isel({mode: firsts + k}).data.astype(float) for k in range(size))
            binned = data.isel({mode: firsts}).copy(data=sum(parts) / (size / int(learned)))
        if labels.dtype.kind == "f":
            centres = labels.values[: count * size].reshape(count, size).mean(axis=1)
            binned = binned.assign_coords({mode: (mode, centres, labels.attrs)})
        return binned


class Smooth(Step):
    """Smooth along a mode with a Gaussian window. Gaps stay gaps, and do not spread."""

    title, group, keeps_sparse = "Smooth along", SMOOTHING, False

    width = param.Number(
        1.0, bounds=(0, 1000), inclusive_bounds=(False, True), doc="The window's σ, in indices."
    )

    def apply(self, data: xr.DataArray, learned: None) -> xr.DataArray:
        from scipy.ndimage import gaussian_filter1d

        def blur(values: np.ndarray) -> np.ndarray:
            return gaussian_filter1d(values, self.width, mode="constant", output=float)

        def smooth(values: np.ndarray) -> np.ndarray:
            seen = values == values
            return blur(np.where(seen, values, 0)) / np.where(
                seen, blur(seen.view(np.uint8)), np.nan
            )

        along = [[self.mode_in(data)]]
        lazily = {"dask": "parallelized", "dask_gufunc_kwargs": {"allow_rechunk": True}}
        options: dict[str, Any] = {"output_dtypes": [float], "keep_attrs": True, **lazily}
        smoothed = xr.apply_ufunc(
            smooth, data, input_core_dims=along, output_core_dims=along, **options
        )
        return smoothed.transpose(*data.dims)


class Center(Step):
    """Subtract the mean across a mode, such as the mean over trials."""

    title, group, keeps_sparse = "Centre across", SHIFTING, False

    def learn(self, data: xr.DataArray) -> xr.DataArray:
        return _mean(data.astype(float), [self.mode_in(data)])

    def apply(self, data: xr.DataArray, learned: xr.DataArray) -> xr.DataArray:
        return data.copy(data=(data.variable - learned.variable).data)

    def undo(self, data: xr.DataArray, learned: xr.DataArray) -> xr.DataArray:
        return data.copy(data=(data.variable + learned.variable).data)


class Scale(Step):
    """Divide each slice of a mode, such as each neuron, by its root mean square."""

    title, group = "Scale within", SHIFTING

    soft = param.Number(
        0.0, bounds=(0, None), doc="Added to each divisor, so that weak slices stay weak."
    )

    def learn(self, data: xr.DataArray) -> xr.DataArray:
        mode = self.mode_in(data)
        if is_sparse(data):
            squares, size = np.nan_to_num(data.data.data.astype(float)) ** 2, data.sizes[mode]
            sums = np.bincount(data.data.coords[data.dims.index(mode)], squares, size)
            power = data[mode].copy(data=sums * size / data.size).reset_coords(drop=True)
        else:
            power = _mean(data.astype(float) ** 2, [k for k in data.dims if k != mode])
        divisors = power**0.5 + self.soft
        return divisors.where(divisors > 0, 1)

    def apply(self, data: xr.DataArray, learned: xr.DataArray) -> xr.DataArray:
        return _times(data, self.mode_in(data), 1 / learned.values)

    def undo(self, data: xr.DataArray, learned: xr.DataArray) -> xr.DataArray:
        return _times(data, self.mode_in(data), learned.values)


STEPS = (Center, Scale, Smooth, Bin, Crop, Drop, MaskScatter)


@dataclass(frozen=True, eq=False)
class Preparation:
    """Steps with what they learned, and the labels that the data had before them."""

    steps: tuple[Step, ...] = ()
    learned: tuple[xr.DataArray | None, ...] = ()
    labels: tuple[xr.DataArray, ...] = ()

    @classmethod
    def of(
        cls, data: xr.DataArray, steps: Step | Iterable[Step]
    ) -> tuple[xr.DataArray, "Preparation"]:
        """The prepared data, and how it was made."""
        steps, learned = ordered(steps), []
        if not steps:
            return data, cls()
        # Positions become labels, so that they survive cropping.
        data = data.assign_coords({k: data[k].values for k in data.dims if k not in data.coords})
        labels = tuple(data[mode].reset_coords(drop=True) for mode in data.dims)
        for step in steps:
            if is_sparse(data) and not step.keeps_sparse:
                raise InputError(
                    f"'{step.description}' would make sparse data dense. Leave it out."
                )
            learned.append(step.learn(data))
            data = step.apply(data, learned[-1])
        return data, cls(steps, tuple(learned), labels)

    def apply(self, new: xr.DataArray, mode: str | None, group: int | None = None) -> xr.DataArray:
        """Prepare new slices of a mode. What was learned of the old slices is learned anew."""
        for step, learned in zip(self.steps, self.learned):
            chooses_old_slices = isinstance(step, Crop | Drop) and step.mode_in(new) == mode
            if group in (None, step.group) and not chooses_old_slices:
                own = learned is not None and mode in learned.dims
                new = step.apply(new, step.learn(new) if own else learned)
        return new

    def undo(
        self, part: xr.DataArray, positions: dict[str, np.ndarray], whole: bool
    ) -> xr.DataArray:
        """Back to the data's units. The mean is added only to a `whole` model."""
        for step, learned in zip(self.steps[::-1], self.learned[::-1]):
            if (
                learned is not None
                and isinstance(step, Scale | Center)
                and (whole or isinstance(step, Scale))
            ):
                part = step.undo(part, learned.isel(positions, missing_dims="ignore"))
        return part


def ordered(steps: Step | Iterable[Step]) -> tuple[Step, ...]:
    listed = list(steps) if isinstance(steps, Iterable) else [steps]
    if not all(isinstance(step, Step) for step in listed):
        raise InputError("prepare takes steps from tv.prepare, as in [tv.prepare.Center('trial')].")
    return tuple(sorted(listed, key=lambda step: step.group))


def _keep(data: xr.DataArray, mode: str, kept: np.ndarray) -> xr.DataArray:
    if not kept.any():
        raise InputError(f"That leaves nothing of mode {mode!r}. Keep at least one slice.")
    return take(data, {mode: np.flatnonzero(kept)})


def _mean(data: xr.DataArray, modes: list) -> xr.DataArray:
    counts = data.count(modes)
    return (data.sum(modes) / counts.where(counts > 0)).reset_coords(drop=True).compute()


def _times(data: xr.DataArray, mode: str, multiples: np.ndarray) -> xr.DataArray:
    if not is_sparse(data):
        return data.copy(data=(data.variable * xr.Variable(mode, multiples)).data)
    listed = data.data
    values = listed.data * multiples[listed.coords[data.dims.index(mode)]]
    return data.copy(deep=False, data=type(listed)(listed.coords, values, listed.shape))
