"""Mangles files and opens them, under a cap on memory and time: `python tests/fuzzing.py ROUNDS`.

It prints each input that gives neither data nor a clear error. As a program of its own, it may
set limits, and a crash in a library shows as its exit status.
"""

import faulthandler
import resource
import shutil
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import scipy.io
import xarray as xr
from helpers import planted

import tensorviz as tv
from tensorviz.memory import ALLOWANCE

WORDS = [b"", b"9", b"99999999", b"-", b",", b" ", b"\n", b'"', b"e", b"#", b"\xc3\xa9", b".", b";"]
WORDS += [b"nan", b"inf", b"\0", b"0", b":", b"/", b"1e999"]
TEXTS = {
    "long.csv": "who,when,value\nann,2020-01-02,1.5\nann,2020-01-03,2.5\nbo,2020-01-02,0.25\n",
    "events.tsv": "from\tto\na\tb\nb\tc\na\tb\n",
    "plain.tns": "1 1 1 2.5\n4 2 1 -1\n2 3 2 7\n",
    "sparse.tns": "sptensor\n3\n4 3 2\n3\n1 1 1 2.5\n4 2 1 -1\n2 3 2 7\n",
    "dense.txt": "tensor\n3\n2 2 2\n1\n2\n3\n4\n5\n6\n7\n8\n",
}
MATRIX = ",250,260\n300,1.5,2.5\n310,3.5,4.5\n"


def samples(folder):
    """For each file, its content, how to write it, and how to open it."""
    values = planted((3, 4, 5), 2)[0]
    np.save(folder / "a.npy", values)
    np.savez(folder / "a.npz", x=values, t=np.arange(5.0))
    scipy.io.savemat(
        folder / "a.mat", {"s": {"x": values, "names": np.array(["a", "b", "c"], object)}}
    )
    tv.decompose(values, 2, starts=1).save(folder / "model.nc")
    saved = xr.load_dataset(folder / "model.nc")

    def as_zip(path, content):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.csv", MATRIX)
            archive.writestr("b.csv", content)

    def as_result(path, content):
        text = content.replace(b"\0", b"").decode(errors="replace")
        saved.assign_attrs(result=text).to_netcdf(path)

    for name, text in TEXTS.items():
        yield name, text.encode(), Path.write_bytes, tv.load
    yield "points.csv", b"x,y,kind\n1.5,2,a\n3,4.5,b\n", Path.write_bytes, tv.load_points
    yield "matrices.zip", MATRIX.encode(), as_zip, tv.load
    yield "model.nc", saved.result.encode(), as_result, tv.load_result
    for name in ("a.npy", "a.npz", "a.mat"):
        yield name, (folder / name).read_bytes(), Path.write_bytes, tv.load


def mangled(content, binary, rng):
    parts = [content[k : k + 1] for k in range(len(content))]
    for place in rng.integers(
        min(len(parts), 420) if binary else len(parts), size=rng.integers(1, 4)
    ):
        parts[place] = rng.bytes(1) if binary else WORDS[rng.integers(len(WORDS))]
    return b"".join(parts[: rng.integers(len(parts))] if rng.random() < 0.1 else parts)


def main(rounds):
    warnings.simplefilter("ignore")
    folder, outcomes = Path(tempfile.mkdtemp()), Counter()
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
    ALLOWANCE.set(1e9)
    for name, content, write, read in list(samples(folder)):
        for seed in range(rounds):
            path = folder / f"{seed}-{name}"
            write(path, mangled(content, name.startswith("a."), np.random.default_rng(seed)))
            faulthandler.dump_traceback_later(20, exit=True)
            try:
                outcomes["data"] += bool(str(read(path)))
            except tv.InputError as error:
                clear = str(error).startswith(f"Cannot read {path.name}.")
                clear = clear and not isinstance(error.__cause__, MemoryError)
                outcomes["error" if clear else f"{path.name}: {error}"] += 1
            except Exception as error:
                outcomes[f"{path.name}: {error!r}"] += 1
            path.unlink()
    shutil.rmtree(folder)
    print("\n".join(f"{outcome}: {count}" for outcome, count in sorted(outcomes.items())))


if __name__ == "__main__":
    main(int(sys.argv[1]))
