"""Data larger than memory: `python benchmarks/large.py [words]`.

It writes simulated files of up to 16 GB to the temporary folder, one at a time, and measures each
job in a process of its own.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from timing import header, row, seconds, timed, wanted

SHAPE, RANK, NOISE = (900, 72, 25_900), 7, 0.5
DIMENSIONS, WEIGHTS = 20, np.array([0.4, 0.25, 0.2, 0.1, 0.05])


def factors(shape):
    rng = np.random.default_rng(0)
    return [rng.standard_normal((size, RANK)) + 0.5 for size in shape]


def means():
    return 1.5 * np.random.default_rng(0).standard_normal((len(WEIGHTS), DIMENSIONS))


def simulated(shape):
    import dask.array as da

    a, b, c = factors(shape)
    scale = NOISE * np.sqrt(((a.T @ a) * (b.T @ b) * (c.T @ c)).sum() / np.prod(shape))

    def slab(rows):
        values = np.random.default_rng(rows[0]).standard_normal((len(rows), *shape[1:]))
        return values * scale + (a[rows, None] * b) @ c.T

    rows = da.arange(shape[0], chunks=4)
    chunks = (rows.chunks[0], *shape[1:])
    return rows.map_blocks(slab, new_axis=[1, 2], chunks=chunks, meta=np.empty((0, 0, 0)))


def write_tensor(path, shape):
    if path.suffix == ".zarr":
        simulated(shape).to_zarr(path)
    elif path.suffix == ".npy":
        simulated(shape).store(np.lib.format.open_memmap(path, "w+", float, shape), lock=False)


def write_points(path, count):
    """Sorted by cluster. Returns the oracle: each true cluster's own mean."""
    rng, oracle, first = np.random.default_rng(1), [], 0
    stored = np.lib.format.open_memmap(path, "w+", float, (count, DIMENSIONS))
    for mean, size in zip(means(), (WEIGHTS * count).round().astype(int)):
        for part in np.array_split(stored[first : first + size], 1 + size // 10**5):
            part[:] = mean + rng.standard_normal(part.shape)
        oracle.append(stored[first : first + size].mean(axis=0))
        first += size
    return np.array(oracle)


def job(kind, path):
    import tensorviz as tv

    read, facts = tv.load_points if kind == "mixture" else tv.load, {}
    data = read(path, lazy=True) if Path(path).exists() else xr.DataArray(simulated(SHAPE))
    calls = {
        "bare": lambda: data.data.sum().compute(),
        "decompose": lambda: tv.decompose(data, RANK, progress=False),
        "sweep": lambda: tv.sweep(data, range(1, 11), holdout=0, progress=False),
        "compress": lambda: tv.compress(data, RANK, progress=False),
        "mixture": lambda: tv.fit_mixture(data, len(WEIGHTS), progress=False),
    }
    facts["seconds"], result = timed(calls[kind])
    facts["passes"] = getattr(result, "passes", 1)
    if kind == "decompose":
        units = [(f / np.linalg.norm(f, axis=0)).T for f in factors(data.shape)]
        cosines = np.prod([a @ b.T for a, b in zip(units, result.units)], axis=0)
        facts["quality"] = f"worst cosine {cosines.max(axis=1).min():.6f}"
    elif kind == "sweep":
        facts["quality"] = f"suggests {result.suggested_rank}"
    elif kind == "compress":
        facts["quality"] = f"error {result.error:.4f}"
    elif kind == "mixture":
        facts["error"] = np.sqrt(np.mean(result.errors(means()) ** 2))
    status = Path("/proc/self/status").read_text()
    facts["peak"] = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    print(json.dumps(facts))


def measure(kind, path):
    done = subprocess.run(
        [sys.executable, __file__, "--job", kind, path], stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def report(name, facts, bare):
    ratio, peak = f"{facts['seconds'] / bare:.1f}×", f"{facts['peak'] / 1e9:.2f} GB"
    row(name, seconds(facts["seconds"]), ratio, facts["passes"], peak, facts.get("quality", ""))


def bare_pass(path):
    return min(measure("bare", path)["seconds"] for _ in range(2))


def main():
    header("Job", "Time", "Over a bare pass", "Passes", "Peak memory", "Result")
    for suffix, first, kinds in (
        (".npy", 90, ["decompose"]),
        (".npy", 900, ["decompose", "sweep", "compress"]),
        (".zarr", 900, ["decompose"]),
        ("generated on the fly", 900, ["decompose"]),
    ):
        if wanted(name := f"{first} × 72 × 25,900, {suffix}"):
            with tempfile.TemporaryDirectory() as folder:
                write_tensor(path := Path(folder, f"x{suffix}"), (first, *SHAPE[1:]))
                bare = bare_pass(path)
                for kind in kinds:
                    report(f"{kind}, {name}", measure(kind, path), bare)
    for count in (10**7, 10**8):
        if wanted(name := f"mixture, {count:,} × {DIMENSIONS}"):
            with tempfile.TemporaryDirectory() as folder:
                oracle = write_points(path := Path(folder, "x.npy"), count)
                bare, facts = bare_pass(path), measure("mixture", path)
                least = np.sqrt(((oracle - means()) ** 2).sum(axis=1).mean())
                facts["quality"] = f"{facts['error'] / least:.3f}× the oracle's error"
                report(name, facts, bare)


if __name__ == "__main__":
    job(*sys.argv[2:]) if sys.argv[1:2] == ["--job"] else main()
