"""Two columns of a 200 MB CSV with 500, beside pandas: python -m benchmarks.data_file"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import show

READERS = {
    "pandas": "import pandas; pandas.read_csv({path!r}, usecols=['v10', 'v490'])",
    "corrpower's reader": "from corrpower.inputs.datafile import Reading, read_columns;"
    "read_columns({path!r}, ['v10', 'v490'], Reading())",
    "corrpower.analyze, pearson": "import corrpower;"
    "corrpower.analyze({path!r}, 'v10', 'v490', tests='pearson')",
}


def write(path, first):
    values = np.random.default_rng(0).normal(50, 10, (1000, 499))
    block = "".join(f"{first},{','.join(f'{v:.2f}' for v in row)}\n" for row in values).encode()
    with path.open("wb") as file:
        file.write(",".join(f"v{i}" for i in range(500)).encode() + b"\n")
        file.writelines([block] * (199_900_000 // len(block)))


def measure(code):
    """CPU seconds and peak megabytes of a new process, with its imports."""
    process = subprocess.Popen([sys.executable, "-c", code])
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1000


if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wide.csv"
        for kind, first in {"plain": "a", "quoted text in each row": '"Zoë, B"'}.items():
            write(path, first)
            for name, code in READERS.items():
                rows.append(
                    [kind, name, *min(measure(code.format(path=str(path))) for _ in range(3))]
                )
    show("Reading a large file", ["file", "reader", "CPU seconds", "peak MB"], rows, 2)
