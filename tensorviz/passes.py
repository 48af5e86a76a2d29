"""Passes over a Dask array: the one place that hands work to Dask.

A pass runs a job on every chunk, where the chunk lies, and adds up the small results.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from tensorviz.errors import InputError
from tensorviz.threads import one_blas_thread, serially

Parts = dict[Any, Any]
"""What a job finds in a chunk. Values under the same key are added across chunks."""


class Chunk:
    def __init__(self, values: np.ndarray, place: tuple[slice, ...]) -> None:
        self.values, self.place = values, place
        self.derived: Any = None
        """What the first job made of the values, for the others in the same pass."""


Job = Callable[[Chunk], Parts]


class Follower:
    """Counts passes, and hears how far each has come. `hear` may raise to abandon one."""

    count = 0

    def hear(self, share: float | None) -> None:
        pass


FOLLOWER: ContextVar[Follower | None] = ContextVar("follower", default=None)
_CONVOY: ContextVar["Convoy | None"] = ContextVar("convoy", default=None)


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask array or table, or a DataArray that holds one."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(data)


def over_chunks(array: Any, job: Job, shared: bool = False) -> Parts:
    """One pass. A `shared` one waits for the rest of its convoy, so no lock may be held.

    An array in memory is one chunk.
    """
    if isinstance(array, np.ndarray):
        return job(Chunk(array, tuple(slice(0, size) for size in array.shape)))
    if shared and (convoy := _CONVOY.get()):
        return convoy.ask(array, job)
    return _one_pass(array, [job])[0]


class Convoy:
    """Lets threads share their passes: one sets out when every member has asked or left."""

    def __init__(self, members: int) -> None:
        self._members, self._lock = members, Lock()
        self._waiting: list[tuple[Any, Job, Future]] = []

    @contextmanager
    def member(self) -> Iterator[None]:
        token = _CONVOY.set(self)
        try:
            yield
        finally:
            _CONVOY.reset(token)
            self._change(leaving=1)

    def ask(self, array: Any, job: Job) -> Parts:
        answer: Future[Parts] = Future()
        self._change((array, job, answer))
        return answer.result()

    def _change(self, *requests: tuple[Any, Job, Future], leaving: int = 0) -> None:
        with self._lock:
            self._members -= leaving
            self._waiting += requests
            if len(self._waiting) < self._members:
                return
            due, self._waiting = self._waiting, []
        for name in {array.name for array, _, _ in due}:
            arrays, jobs, answers = zip(*(request for request in due if request[0].name == name))
            try:
                for answer, parts in zip(answers, _one_pass(arrays[0], jobs)):
                    answer.set_result(parts)
            except Exception as error:
                for answer in answers:
                    answer.set_exception(error)


def active_client() -> Any:
    """The `distributed.Client` on which Dask would compute, if any."""
    from dask.base import get_scheduler

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "submit") else None


def gathered(futures: list) -> list:
    """The results of work on a cluster. It is cancelled if the follower gives it up."""
    from distributed import wait

    follower = FOLLOWER.get() or Follower()
    try:
        while not all(future.done() for future in futures):
            follower.hear(None)
            with suppress(TimeoutError):
                wait(futures, timeout=0.05)
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.release()


class _Carried(Exception):
    """Takes a job's or a follower's error through Dask, to tell it from a failure to read."""


def _one_pass(array: Any, jobs: Sequence[Job]) -> list[Parts]:
    follower = FOLLOWER.get() or Follower()
    follower.count += 1
    follower.hear(0)
    try:
        found = _computed(_summed(array, jobs), follower)
    except _Carried as carried:
        raise carried.args[0] from None
    except (InputError, MemoryError):
        raise
    except Exception as error:
        follower.hear(None)
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise InputError(
            f"The data could not be read{_failing_place(array, follower)} ({cause}). Restore "
            "that part of the file, and check that every worker can reach it."
        ) from error
    return [
        {key: value for (owner, key), value in found.items() if owner == number}
        for number in range(len(jobs))
    ]


def _summed(array: Any, jobs: Sequence[Job]) -> Any:
    import dask.array as da
    from dask import delayed

    edges = [np.cumsum([0, *sizes]).tolist() for sizes in array.chunks]
    # As one task, the factors in the jobs travel once to each worker and not once a chunk.
    visit = delayed(partial(_visit, jobs, edges), name=f"jobs-{uuid4().hex}", traverse=False)
    meta = np.empty((0,) * array.ndim, object)
    parts = array.map_blocks(_call, visit, chunks=(1,) * array.ndim, meta=meta, dtype=object)
    options = {"keepdims": True, "dtype": object, "meta": meta, "split_every": 4, "name": "merge"}
    return da.reduction(parts, _merge, _merge, **options)


def _call(values: np.ndarray, visit: Callable, block_id: tuple[int, ...] = ()) -> np.ndarray:
    return np.full((1,) * len(block_id), visit(values, block_id) if values.size else {}, object)


def _visit(jobs: Sequence[Job], edges: list[list[int]], values: Any, block: Sequence[int]) -> Parts:
    chunk = Chunk(np.asarray(values), tuple(slice(e[k], e[k + 1]) for e, k in zip(edges, block)))
    if chunk.values.shape != tuple(part.stop - part.start for part in chunk.place):
        raise OSError(f"a chunk has the wrong shape, {chunk.values.shape}")
    try:
        with one_blas_thread(), serially(), np.errstate(all="ignore"):
            return {
                (k, key): part for k, job in enumerate(jobs) for key, part in job(chunk).items()
            }
    except Exception as error:
        raise _Carried(error) from error


def _merge(parts: np.ndarray, **_: Any) -> np.ndarray:
    merged: Parts = {}
    for own in parts.flat:
        for key, part in own.items():
            merged[key] = merged[key] + part if key in merged else part
    return np.full((1,) * parts.ndim, merged, object)


def _computed(summed: Any, follower: Follower) -> Parts:
    def hear(key: Any, value: Any, graph: Any, state: dict, worker: Any) -> None:
        done = len(state["finished"])
        try:
            follower.hear(
                done / (done + sum(len(state[k]) for k in ("ready", "waiting", "running")))
            )
        except Exception as error:
            raise _Carried(error) from error

    if client := active_client():
        return gathered([client.compute(summed)])[0].item()
    return summed.compute(callbacks=[(None, None, None, hear, None)]).item()


def _failing_place(array: Any, follower: Follower) -> str:
    """The chunk that fails, found by halving. Empty if the failure does not come back."""

    def fails(spans: list[slice]) -> bool:
        try:
            _computed(_summed(array.blocks[tuple(spans)], []), follower)
        except Exception:
            follower.hear(None)
            return True
        return False

    spans = [slice(0, count) for count in array.numblocks]
    for mode in range(array.ndim):
        while (span := spans[mode]).stop - span.start > 1:
            middle = (span.start + span.stop) // 2
            spans[mode] = slice(span.start, middle)
            spans[mode] = spans[mode] if fails(spans) else slice(middle, span.stop)
    ends = [(sum(sizes[: k.start]), sum(sizes[: k.stop])) for sizes, k in zip(array.chunks, spans)]
    return f" at [{', '.join(f'{a}:{b}' for a, b in ends)}]" if fails(spans) else ""
