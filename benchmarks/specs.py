"""Time and memory of `corrpower check --quick` on specs of a megabyte."""

import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.timing import show
from tests.support.service import CORRPOWER

HEAD = "tests: pearson\nn: 9\nscenarios:\n"
PILOT = "{values: [" + "1,2,3,4," * 2499 + "5,%d]}"


def filled(start, item, end="]"):
    return start + item * ((10**6 - len(start + end)) // len(item)) + end


SPECS = {
    "a small one": HEAD + "- {model: bivariate, rho: 0}",
    "500,000 numbers": filled("n: [", "1,"),
    "333,000 empty lists": filled("n: [", "[],"),
    "333,000 empty pilot values": filled(
        HEAD + "- {model: bivariate, rho: 0, distribution: {values: [", "[],", "]}}"
    ),
    "250,000 lines": filled("n:\n", "- 1\n", ""),
    "deep nesting at the end": filled("n: [", "1,", "[" * 99),
    "an open bracket": filled("n: [", "1,", ""),
    "110,000 unknown keys": "".join(f"k{i:x}: \n" for i in range(110_000)),
    "one scenario 34,000 times": filled(HEAD, "- {model: bivariate, rho: 0}\n", ""),
    "48 pilot margins, valid": HEAD
    + "".join(
        f"- {{model: bivariate, rho: 0, distribution: {PILOT % i}, label: p{i}}}\n"
        for i in range(48)
    ),
    "100,000 scenarios, valid": HEAD
    + f"- {{model: bivariate, rho: {[i / 10**5 for i in range(10**5)]}}}",
}


def measured(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "spec.yaml").write_text(text)
        command = [*CORRPOWER, "check", "--quick", path]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
    outcome = {0: "valid", 2: "refused"}[os.waitstatus_to_exitcode(status)]
    return outcome, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


if __name__ == "__main__":
    rows = [[name, *measured(text)] for name, text in SPECS.items()]
    show("A spec of up to 1 MB", ["spec", "outcome", "CPU-s", "MB"], rows, 1)
