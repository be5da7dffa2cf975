"""What a user waits for at the command line, and how much memory the largest samples take."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import scratch_database, show
from corrpower.operations.local import Studies
from corrpower_schema.settings import Limits, Settings
from corrpower_worker.catalog import catalog
from tests.support.service import CORRPOWER, cli, interruptible

FOLDER = Path(tempfile.mkdtemp())
WEAK = {"model": "bivariate", "rho": 0.001}


def saved(spec):
    (FOLDER / "spec.json").write_text(json.dumps(spec))
    return FOLDER / "spec.json"


def seconds(*arguments, **environment):
    started = time.perf_counter()
    result = cli(*arguments, **environment)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - started


def newest():
    with Studies(Settings()) as studies:
        return studies.list().studies[0]


def waits():
    yield "`--help`, s", seconds("--help")
    yield (
        "`run quickstart`, compiling, s",
        seconds("run", "quickstart", NUMBA_CACHE_DIR=str(FOLDER)),
    )
    yield (
        "`run quickstart`, new seed, s",
        min(seconds("run", "quickstart", "--seed", s) for s in (2, 3)),
    )
    report = ("report", newest().id, "-o", FOLDER / "report.html")
    yield "`report` of the quickstart, s", min(seconds(*report) for _ in range(3))
    yield (
        "`test` on 40 rows, s",
        seconds("test", "examples/pilot.csv", "--x", "stress", "--y", "reaction_ms"),
    )
    for name, spec in (
        ("`karch`", "karch"),
        ("`hhg` at n = 5,000", saved({"n": 5000, "tests": "hhg", "scenarios": WEAK})),
    ):
        with subprocess.Popen(
            [*CORRPOWER, "run", spec], stderr=subprocess.DEVNULL, preexec_fn=interruptible
        ) as process:
            time.sleep(6)
            process.send_signal(signal.SIGINT)
            started = time.perf_counter()
        yield f"Ctrl-C during {name}, s", time.perf_counter() - started


def estimates():
    strong = WEAK | {"rho": 0.8}
    for name, spec in {
        "the quickstart, 20,000 replicates": ["quickstart", "--replicates", 20_000],
        "`hhg`, strong effect, n = 200": {"n": 200, "tests": "hhg", "scenarios": strong},
        "`taustar`, pooled": {"n": 60, "replicates": 10**6, "tests": "taustar", "scenarios": WEAK},
        "Likert data, three tests": {
            "n": 300,
            "tests": ["hsic", "hhg", "mi_kde"],
            "replicates": 3000,
            "scenarios": WEAK | {"likert": 5},
        },
        "n = 50,000": {
            "n": 50_000,
            "tests": ["dcor", "kendall"],
            "replicates": 12,
            "scenarios": WEAK,
        },
    }.items():
        arguments = spec if isinstance(spec, list) else [saved(spec)]
        amount, unit = re.search(r"about ([\d.]+) (\w+)", cli("check", *arguments).stdout).groups()
        seconds("run", *arguments)
        yield (
            f"`check` over the actual CPU time: {name}",
            float(amount) * {"s": 1, "min": 60}[unit] / newest().cpu_seconds,
        )


def memory():
    peaks = {}
    for name in catalog().tests:
        test = catalog().typical(name)
        for scenario in (WEAK, WEAK | {"floor": 0.2}) if name in ("hhg", "taustar") else [WEAK]:
            spec = {"n": test.max_n(Limits()), "replicates": 1, "alpha": 0.5, "permutations": 4}
            spec |= {"tests": test.entry(), "scenarios": scenario}
            command = [*CORRPOWER, "run", saved(spec), "--workers", "1"]
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                _, status, usage = os.wait4(run.pid, 0)
            assert status == 0, name
            peaks[name] = max(peaks.get(name, 0), usage.ru_maxrss / 1024)
    largest = max(peaks, key=peaks.get)
    yield f"Peak memory at each test's largest n, MB (`{largest}`)", round(peaks[largest])


if __name__ == "__main__":
    for part in (waits, estimates, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with scratch_database():
                show(part.__name__, ["measure", "result"], list(part()), 2)
