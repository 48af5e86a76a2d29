"""One small result of each kind. Run this file to add a new format's fixtures to tests/saved.

Files of earlier formats stay there for ever, and are never written again.
"""

from pathlib import Path

import tensorviz as tv
from tensorviz.models.storage import FORMAT
from tensorviz.prepare import Center, Crop, Scale

FOLDER = Path(__file__).parent / "saved"


def examples():
    maze = tv.simulate.maze(9, 8, 12)
    steps = [Center("trial"), Scale("neuron", soft=0.5), Crop("time", high=10)]
    return {
        "decomposition": tv.decompose(maze, 2, loss="huber", prepare=steps, starts=1, seed=3),
        "sparse": tv.decompose(tv.simulate.chat(6, 3, 2, messages=60), 2, loss="poisson", starts=1),
        "sweep": tv.sweep(maze, [1, 2], starts=2),
        "mixture": tv.fit_mixture(tv.datasets.load("penguins")[::4], [2, 3]),
        "symmetric": tv.decompose_symmetric([7, -3, 9, 13, 20, 19, -27, 6, 6, 45], 3, order=3),
        "tucker": tv.compress(maze, (3, 2, 2)),
    }


if __name__ == "__main__":
    for kind, result in examples().items():
        path = FOLDER / f"{kind}-{FORMAT}.nc"
        if not path.exists():
            result.save(path, include_data=kind in ("decomposition", "sparse", "mixture"))
            path.with_suffix(".txt").write_text(str(result), "utf-8")
