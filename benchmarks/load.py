"""Twenty clients at once, reading studies at the stated limits. The tallies are made up."""

import itertools
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import text

from benchmarks.timing import show
from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from tests.support.service import Service

CLIENTS = 20

_MAKE_UP = """
    INSERT INTO tallies (study, chunk, test, alpha, decisions, sums, histograms)
    SELECT c.study, c.number, t.test, alpha,
           substring(sha512((c.number || t.test)::bytea) FOR (stop - start + 7) / 8),
           jsonb_build_object('rejections', (c.number + t.null_key % 7 + 7) % 50,
                              'undefined', 0, 'wrong_sign', 0), '{}'
    FROM chunks c JOIN truths t ON (t.study, t.cell) = (c.study, c.cell),
         unnest(CAST(:alphas AS float[])) alpha
    WHERE c.study = :study ORDER BY 2, 3, 4
"""


def made_up(service, sizes, scenarios, tests, alphas):
    alphas = [(5 + k) / 100 for k in range(alphas)]
    spec = {
        "n": list(range(20, 20 + sizes)),
        "alpha": alphas,
        "replicates": 100,
        "tests": [{"name": "winsorized", "trim": (k + 1) / 250} for k in range(tests)],
        "scenarios": {"model": "bivariate", "rho": [k / 200 for k in range(scenarios)]},
    }
    with Studies(Settings(database_url=service.environment["CORRPOWER_DATABASE_URL"])) as studies:
        study = {"study": studies.submit(spec).id, "alphas": alphas}
    with service.database.write() as connection:
        # Checking two million foreign keys would take most of the benchmark's time.
        connection.execute(text("SET LOCAL session_replication_role = replica"))
        connection.execute(text(_MAKE_UP), study)
        connection.execute(text("UPDATE chunks SET state = 'done' WHERE study = :study"), study)
        connection.execute(text("ANALYZE"))
    return f"/studies/{study['study']}"


def memory(process):
    """Of the API and its lanes. The libraries that they share count once, as in a container."""
    total = process.memory_info().rss
    for lane in process.children():
        with suppress(psutil.Error):
            total += (own := lane.memory_info()).rss - own.shared
    return total


def cpu_seconds(process):
    """With that of the lanes, also of those that have been ended."""
    return sum(sum(own.cpu_times()[:4]) for own in (process, *process.children()))


def measure(service, http):
    deep = made_up(service, sizes=100, scenarios=10, tests=100, alphas=20)
    wide = made_up(service, sizes=1000, scenarios=100, tests=5, alphas=4)
    fitting = made_up(service, sizes=50, scenarios=50, tests=20, alphas=1)
    small = made_up(service, sizes=2, scenarios=2, tests=3, alphas=1)
    heavy = {
        "Comparison: 1,000 cells, 100 tests, 20 alphas": f"{deep}/comparison",
        "2,000 of its 2,000,000 rows": f"{deep}/results?where=n=20&where=rho=0",
        "100,000 of its rows": f"{deep}/results?where=alpha=0.05&format=csv",
        "Its report": f"{deep}/report",
        "Comparison: 100,000 cells, 5 tests, 4 alphas": f"{wide}/comparison",
        "2,000 of those 2,000,000 rows": f"{wide}/results?where=n=20",
        "Report of 50,000 rates": f"{fitting}/report",
    }
    light = {"`/healthz`": "/healthz", "Status, 100,000 chunks": wide, "Sample": f"{small}/sample"}
    api, over = psutil.Process(service.api.popen.pid), threading.Event()
    loaded, peak = defaultdict(list), [0]

    def ask(path):
        started = time.perf_counter()
        code = http.get(path).status_code
        return code, time.perf_counter() - started

    def ask_alone(path):
        before = cpu_seconds(api)
        code, seconds = ask(path)
        return code, seconds, cpu_seconds(api) - before

    def keep_asking(name):
        while not over.wait(0.5):
            loaded[name].append(ask(light[name]))

    def watch_memory():
        while not over.wait(0.02):
            peak[0] = max(peak[0], memory(api))

    with ThreadPoolExecutor(CLIENTS + len(light) + 1) as pool:
        try:
            watchers = [pool.submit(watch_memory)]
            ask(light["Sample"])
            alone = {name: ask_alone(path) for name, path in (light | heavy).items()}
            watchers += [pool.submit(keep_asking, name) for name in light]
            names = list(itertools.islice(itertools.cycle(heavy), CLIENTS))
            for name, answer in zip(names, pool.map(ask, map(heavy.get, names)), strict=True):
                loaded[name].append(answer)
        finally:
            over.set()
    for watcher in watchers:
        watcher.result()
    rows = []
    for name, (code, *costs) in alone.items():
        codes, times = zip(*loaded[name], strict=True)
        rows.append([name, ", ".join(map(str, sorted({code, *codes}))), *costs, max(times)])
    header = [
        "Request",
        "Answers",
        "Alone, s",
        "The API's CPU, s",
        f"Slowest among {CLIENTS} clients, s",
    ]
    show(f"The API's processes took at most {peak[0] / 1e6:.0f} MB.", header, rows, digits=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        service.await_api()
        headers = {"Authorization": f"Bearer {service.token}"}
        with httpx.Client(base_url=service.url, headers=headers, timeout=1800) as http:
            measure(service, http)
