"""Shared by the benchmarks: timing, the real data's place and table rows."""

import statistics
import sys
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def timed(call):
    time.sleep(0.25)  # Lets the previous library's threads stop spinning.
    began = time.perf_counter()
    value = call()
    return time.perf_counter() - began, value


def median_time(call, repeats=3):
    """The median seconds of a call after one warm-up, and its value."""
    value = call()
    return statistics.median(timed(call)[0] for _ in range(repeats)), value


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def wanted(name):
    """Words on the command line choose the cases whose names hold them."""
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])
