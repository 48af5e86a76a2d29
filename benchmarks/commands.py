"""Start-up, and each command beside its API call and a peer: `python benchmarks/commands.py`.

A peer's script loads the same file and fits it with the peer's defaults, from a random start.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import header, median_time, row, seconds, timed

import tensorviz as tv

PEERS = {
    "fit": "import pyttb; pyttb.cp_als(pyttb.tensor(x), 5, printitn=0)",
    "sweep": "import tensortools as t; t.Ensemble().fit(x, range(1, 7), 4, verbose=False)",
    "mixture": "from sklearn.mixture import GaussianMixture; GaussianMixture(5).fit(x)",
}
CALLS = {
    "fit": (["--rank", "5"], lambda x: tv.decompose(x, 5, progress=False)),
    "sweep": (
        ["--ranks", "1-6", "--holdout", "0"],
        lambda x: tv.sweep(x, range(1, 7), holdout=0, progress=False),
    ),
    "mixture": (["--components", "5"], lambda x: tv.fit_mixture(x, 5, progress=False)),
}
INPUTS = [
    ("fit", (23, 31, 37)),
    ("fit", (330, 290, 310)),
    ("sweep", (23, 31, 37)),
    ("sweep", (130, 170, 190)),
    ("mixture", (2000, 7)),
    ("mixture", (700_000, 45)),
]


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def simulated(command, shape):
    if command == "mixture":
        return tv.simulate.mixture(n=shape[1], p=shape[0], r=5, seed=3).values
    return tv.simulate.collinear(shape, 5, cosine=0.6, noise=0.2, seed=3).values


if __name__ == "__main__":
    header("Start-up", "Time")
    for name, arguments in {
        "`tensorviz --help` (target 0.5 s)": ["-m", "tensorviz", "--help"],
        "`import tensorviz`": ["-c", "import tensorviz"],
        "All imports of a fit": ["-c", "import tensorviz as tv; tv.decompose([[1, 2], [3, 4]], 1)"],
        "Of those, `import xarray`": ["-c", "import xarray; xarray.DataArray([1]) + 1"],
    }.items():
        row(name, seconds(median_time(python(*arguments))[0]))
    header("Job", "API", "Command", "Peer's script", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for command, shape in INPUTS:
            np.save(file := Path(folder, "x.npy"), values := simulated(command, shape))
            options, call = CALLS[command]
            api = median_time(lambda: call(values))[0]  # noqa: B023
            ours = median_time(python("-m", "tensorviz", command, file, *options))[0]
            script = f"import numpy; x = numpy.load({str(file)!r}); {PEERS[command]}"
            theirs = timed(python("-c", script))[0]
            name = f"{command}, {' × '.join(f'{size:,}' for size in shape)}"
            row(name, seconds(api), seconds(ours), seconds(theirs), f"{theirs / ours:.1f}×")
