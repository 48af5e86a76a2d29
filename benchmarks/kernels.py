"""The main kernels against this machine's limits: `python benchmarks/kernels.py`.

A kernel's limit is the longer of two times: reading its data, and its products at GEMM's rate.
"""

import numpy as np
from timing import header, median_time, row, seconds

import tensorviz as tv
from tensorviz.solvers.deviance import Deviance
from tensorviz.solvers.mixture.em import EQUAL, Gaussians
from tensorviz.tensors.cloud import Cloud
from tensorviz.tensors.dense import DenseTensor
from tensorviz.tensors.kinds import as_tensor

rng = np.random.default_rng(0)


def batch(tensor, rank):
    return [rng.random((1, rank, size)) for size in tensor.shape]


def all_modes(tensor, factors):
    product = tensor.mttkrp()
    return [product(factors, mode) for mode in range(len(factors))]


def main():
    values, square = rng.poisson(2, (290, 310, 330)).astype(float), rng.random((2500, 2500))
    bandwidth = values.nbytes / median_time(lambda: np.vdot(values, values), 5)[0]
    rate = 2 * 2500**3 / median_time(lambda: square @ square)[0]
    print(f"Memory reads at {bandwidth / 1e9:.0f} GB/s, and GEMM runs at {rate / 1e9:.0f} GFLOP/s.")
    header("Kernel", "Time", "Limit", "Set by", "Share of the limit")

    def report(name, call, read, operations):
        limits = {"memory": read / bandwidth, "GEMM": operations / rate}
        spent, bound = median_time(call, 5)[0], max(limits, key=limits.get)
        row(name, seconds(spent), seconds(limits[bound]), bound, f"{limits[bound] / spent:.0%}")

    dense = DenseTensor(values)
    for rank in (1, 8, 60):
        factors, flops = batch(dense, rank), 4 * rank * values.size
        name = f"Dense MTTKRP of all modes, rank {rank}"
        report(name, lambda: all_modes(dense, factors), 2 * values.nbytes, flops)  # noqa: B023
    model = [factor[0] for factor in batch(dense, 8)]
    terms = Deviance(dense, tv.losses.Poisson()).terms._replace(precision=np.float32)
    gradient = lambda: dense.accumulate(terms, model, model)  # noqa: E731
    report("Poisson loss and gradient, rank 8", gradient, values.nbytes, 3 * 8 * values.size)
    listed = as_tensor(tv.simulate.chat(4000, 300, 12, messages=2_400_000))[0]
    factors, count = batch(listed, 12), len(listed.values)
    name = "Sparse MTTKRP of all 4 modes, rank 12"
    report(name, lambda: all_modes(listed, factors), 4 * 24 * count, 4 * 4 * 12 * count)
    cloud = Cloud(rng.standard_normal((100_000, 200)))
    mixture = Gaussians(EQUAL, np.full(10, 0.1), cloud.values[:10], np.ones(10))
    step = lambda: cloud.total(lambda block: mixture.expect(EQUAL, block))  # noqa: E731
    report(
        "EM step, 10 clusters in 200 dimensions", step, cloud.values.nbytes, 40 * cloud.values.size
    )


if __name__ == "__main__":
    main()
