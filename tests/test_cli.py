import socket

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import planted

from tensorviz.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", planted((6, 7, 8), 2, positive=True)[0])
    np.save("zeros.npy", np.zeros((3, 3, 3)))
    return lambda line: CliRunner().invoke(main, line)


def test_fit_prints_the_summary(run):
    outcome = run("fit x.npy --rank 2 --nonnegative 0,mode_2")
    assert outcome.exit_code == 0
    for part in ("6 × 7 × 8", "1.000000", "Converged", "mode_0, mode_2"):
        assert part in outcome.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.npy --rank 2", "no file absent.npy"),
        ("absent.npy", "no file absent.npy"),
        ("fit zeros.npy --rank 2", "is zero"),
        ("fit x.npy --rank 0", "rank must be"),
        ("fit x.npy --rank two", "not a valid integer"),
        ("fit x.npy", "--rank"),
        ("fit x.npy --rank 2 --solver magic", "Choose from"),
    ],
)
def test_bad_input_gets_one_line(run, line, cause):
    outcome = run(line)
    assert outcome.exit_code != 0
    assert len(outcome.stderr.splitlines()) == 1
    assert cause in outcome.stderr


def test_a_busy_port_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Cannot listen at 127.0.0.1:{port}" in run(f"--port {port} --no-browser").stderr
