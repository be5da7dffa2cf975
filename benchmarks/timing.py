"""What the benchmarks share."""

import gc
import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from unittest.mock import patch

import corrpower
from corrpower.presentation.pivot import Table


def cpu_seconds(function, budget=0.08):
    """The median over repeated calls, after one that warms up. A slow call is made once."""
    times = []
    while sum(times[1:]) < budget and not (times and times[0] > 1):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return statistics.median(times[1:] or times)


@contextmanager
def scratch_database():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
        os.environ["CORRPOWER_DATABASE_URL"] = f"sqlite:///{folder}/studies.sqlite3"
        os.environ.pop("CORRPOWER_URL", None)
        yield


def run_seconds(spec, **options):
    """CPU time of `corrpower.run` as a whole, on a new database."""
    gc.collect()  # or the peers' garbage would now and then be charged to this run
    with scratch_database():
        started = time.process_time()
        corrpower.run(spec, progress=False, **options)
        return time.process_time() - started


def markdown(header, rows, digits=3):
    table = Table("", header, rows, digits=digits)
    lines = [
        header,
        [":--" if left else "--:" for left in table.flush_left()],
        *map(table.text, rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def show(title, header, rows, digits=3):
    print(f"\n{title}\n\n{markdown(header, rows, digits)}", flush=True)


def rounded(value):
    """Two significant digits."""
    return f"{float(f'{value:.2g}'):,.10g}"
