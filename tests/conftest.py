import os
from pathlib import Path

import pytest

# Tests run in two processes, whose BLAS threads would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
ROOT = Path(__file__).resolve().parents[1]


def unavailable(reason):
    """Skip on a user's machine, but never in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def needs():
    def check(present, reason):
        if not present:
            unavailable(reason)

    return check


@pytest.fixture(scope="session")
def shared(needs):
    """The folder of real files made by other people, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    needs(folder.is_dir(), "The real data in ../shared/data is absent.")
    return folder
