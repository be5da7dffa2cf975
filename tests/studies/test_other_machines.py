"""Laptops, containers and clusters: their home folders, caches and quotas."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import text

from corrpower.operations.local import Studies
from corrpower_schema.errors import UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store.database import Database
from tests.support.specs import spec

ROOT = Path(__file__).parents[2]
KERNEL = """
from corrpower_worker.kernels.jit import kernel

@kernel
def twice(x):
    return 2 * x

print(twice(21), "loaded" if twice.stats.cache_hits else "compiled")
"""


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def run_kernel(tmp_path):
    (tmp_path / "twice.py").write_text(KERNEL)
    cache = str(tmp_path / "cache")
    return lambda **more: python(tmp_path / "twice.py", NUMBA_CACHE_DIR=cache, **more)


def test_a_damaged_or_outdated_kernel_is_compiled_again(tmp_path, run_kernel):
    assert run_kernel().stdout == "42 compiled\n"
    (file,) = tmp_path.rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:500] + bytes(100) + whole[600:]):
        file.write_bytes(damaged)
        file.chmod(0o444 if os.name == "posix" else 0o666)
        assert run_kernel().stdout == "42 compiled\n"
    assert run_kernel().stdout == "42 loaded\n"
    (tmp_path / "twice.py").write_text(KERNEL + "# edited\n")
    assert run_kernel().stdout == "42 compiled\n"


def test_processors_of_different_kinds_share_no_file(tmp_path, run_kernel):
    run_kernel()
    before = {path: path.read_bytes() for path in (tmp_path / "cache").rglob("*.nb?")}
    assert run_kernel(NUMBA_CPU_NAME="generic").stdout == "42 compiled\n"
    assert before
    assert before == {path: path.read_bytes() for path in before}


def test_a_cache_that_cannot_be_written_is_named(tmp_path, run_kernel):
    (tmp_path / "cache").touch()  # stops root too, unlike permissions
    done = run_kernel()
    assert done.stdout == "42 compiled\n"
    assert str(tmp_path / "cache") in done.stderr
    assert "set NUMBA_CACHE_DIR" in done.stderr


@pytest.mark.parametrize("place", ["file/folder/x.db", "folder"])
def test_a_database_that_cannot_be_made_says_what_to_set(tmp_path, place):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with (
        pytest.raises(UnavailableError, match="set CORRPOWER_DATABASE_URL"),
        Studies(Settings(database_url=f"sqlite:///{tmp_path / place}")) as studies,
    ):
        studies.list()


@pytest.mark.parametrize("url", ["sqlite:///~/x.db", ""])
def test_the_database_goes_to_the_home_folder(tmp_path, monkeypatch, url):
    home = tmp_path / "Zoë 100%25"
    for name in ("HOME", "USERPROFILE", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CORRPOWER_DATABASE_URL", url)
    monkeypatch.chdir(tmp_path)
    with Studies(Settings()) as studies:
        studies.list()
    assert list(tmp_path.iterdir()) == [home]
    assert list(home.rglob("x.db" if url else "studies.sqlite3"))


def test_a_write_ahead_log_is_folded_in(tmp_path):
    def opened(name):
        database = Database(f"sqlite:///{tmp_path / name}")
        with contextlib.closing(database), database.write() as connection:
            return [connection.scalar(text(q)) for q in ("SELECT x FROM t", "PRAGMA journal_mode")]

    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t(x); INSERT INTO t VALUES (7)")
        assert opened("old.db") == [7, "wal"]  # still in use
        for ending in ("", "-wal"):  # as a killed run leaves them
            shutil.copy(tmp_path / f"old.db{ending}", tmp_path / f"left.db{ending}")
    (tmp_path / "left.db-shm").mkdir()  # so that shared memory cannot be had
    assert opened("left.db") == [7, "delete"]


def test_writers_a_poll_and_long_reads_all_get_their_turns(local_database):
    # Two of them, as two processes would have.
    ours, theirs = Database(local_database), Database(local_database)
    with ours.write() as connection:
        connection.execute(text("CREATE TABLE t(x)"))
    stop = threading.Event()

    def write():
        with ours.write() as connection:
            connection.execute(text("INSERT INTO t VALUES (1)"))

    def read(database, seconds=0):
        with database.read() as connection:
            first = connection.scalar(text("SELECT count(*) FROM t"))
            time.sleep(seconds)
            assert connection.scalar(text("SELECT count(*) FROM t")) == first
        return first

    def keep_writing():
        written = 0
        while not stop.wait(0.001):
            write()
            written += 1
        return written

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(keep_writing) for _ in range(4)]
        try:
            poll = pool.submit(lambda: [read(ours, 0.01) for _ in range(20)])
            read(theirs, 1.5)  # longer than SQLite itself waits
            read(ours, 0.2)
            assert poll.result()[-1] > poll.result()[0]
        finally:
            stop.set()
    written = [writer.result() for writer in writers]
    assert min(written) > 0
    assert read(theirs) == sum(written)
    ours.close()
    theirs.close()


def test_simultaneous_first_runs_store_one_study(local_database):
    together = threading.Barrier(12)

    def first_run(_):
        with Studies(Settings()) as studies:
            together.wait()
            return studies.resume(spec())[1].id

    with ThreadPoolExecutor(together.parties) as pool:
        assert len(set(pool.map(first_run, range(together.parties)))) == 1


def test_all_cores_keeps_to_a_quota():
    """In a mount namespace, where the test can write what a container would find."""
    contained = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs none /sys/fs/cgroup"
    if not shutil.which("unshare") or subprocess.run([*contained, mount]).returncode:
        pytest.skip("needs a mount namespace")
    script = f'{mount}; echo 100000 100000 > /sys/fs/cgroup/cpu.max; "$0" -c "$1"'
    ask = "from corrpower_worker.execution.runner import usable_cores; print(usable_cores())"
    assert subprocess.check_output([*contained, script, sys.executable, ask], text=True) == "1\n"


WITHOUT_POSIX = """
import os, signal, sys
import celery.apps.worker, platformdirs, pytest  # they go by the platform's name
for name in ("fcntl", "grp", "pty", "pwd", "resource", "termios", "psycopg"):
    sys.modules[name] = None
for name in ("fork", "geteuid", "getuid", "killpg", "mkfifo", "setsid", "wait4"):
    vars(os).pop(name, None)
for name in ("SIGALRM", "SIGCONT", "SIGHUP", "SIGKILL", "SIGQUIT", "SIGSTOP", "SIGUSR1"):
    vars(signal).pop(name, None)
sys.exit(pytest.main(["--collect-only", "-qq", "-n0", "--assert=plain", "-pno:cacheprovider"]))
"""


def test_the_tests_are_collected_without_posix():
    assert "test_faults.py" in python("-c", WITHOUT_POSIX).stdout
