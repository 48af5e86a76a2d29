"""Every benchmark in turn, each in a process of its own: `python benchmarks/all.py [names]`."""

import subprocess
import sys
from pathlib import Path

from timing import wanted

SCRIPTS = "kernels dense shapes generalized mixtures ranks files commands dashboard classroom"
SCRIPTS += " large reliability"

if __name__ == "__main__":
    failed = []
    for name in filter(wanted, SCRIPTS.split()):
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
