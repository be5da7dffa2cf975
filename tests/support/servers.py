"""Real processes on loopback: PostgreSQL, Redis and anything else."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import redis

from tests.support.programs import programs, skip_unless_posix

_given_ports = set()


def free_port():
    """From below the range that the system hands out, so that a restart finds it free."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def eventually(condition, seconds=60, ignoring=()):
    """Waits for `condition()` to be true, and returns its value."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(ignoring):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)


class Process:
    """A program in a process group of its own, which can be stopped and started again."""

    def __init__(self, command, log, **options):
        skip_unless_posix()
        self.command, self.log, self._options = [str(part) for part in command], log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self._options
            )

    def children(self):
        return psutil.Process(self.popen.pid).children()

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def stop(self, number):
        self.popen.send_signal(number)
        return self.popen.wait(60)

    def kill(self):
        if self.popen.returncode is None:
            self.signal_all(signal.SIGKILL)
            self.popen.wait()


def _unprivileged(folder):
    """The options for a server that refuses to run as root."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


class Postgres:
    def __init__(self, password=None, port=None, arguments=()):
        binaries = programs("servers")
        self.port, self.password = port or free_port(), password or secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="corrpower-postgres-"))
        (self._folder / "password").write_text(self.password)
        options = _unprivileged(self._folder)
        setup = ["-U", "corrpower", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"]
        subprocess.run(
            [binaries / "initdb", "-D", "data", "--no-locale", *setup],
            check=True,
            capture_output=True,
            **options,
        )
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        command = [binaries / "postgres", "-D", "data", *listen, *arguments]
        self.process = Process(command, self._folder / "log", **options)
        self._await_ready()

    def url(self, name):
        return f"postgresql://corrpower:{self.password}@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        import psycopg  # on Windows on ARM it cannot be imported without a libpq

        return psycopg.connect(self.url("postgres"), autocommit=True)

    def _await_ready(self):
        import psycopg

        eventually(self._connect, ignoring=psycopg.OperationalError).close()

    def execute(self, statement):
        with self._connect() as connection:
            connection.execute(statement)

    def new_database(self, name=None, options=""):
        name = name or f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    @contextlib.contextmanager
    def down(self):
        """As after a crash: SIGQUIT skips the shutdown checkpoint."""
        self.process.stop(signal.SIGQUIT)
        try:
            yield
        finally:
            self.process.start()
            self._await_ready()

    def close(self):
        self.process.stop(signal.SIGQUIT)
        shutil.rmtree(self._folder)


class PgBouncer:
    """In front of one database, with the configuration that the docs give."""

    def __init__(self, postgres, user, pool_size):
        import psycopg

        self.port, self._folder = free_port(), Path(tempfile.mkdtemp(prefix="corrpower-pooler-"))
        self.url = f"postgresql://{user}:{postgres.password}@127.0.0.1:{self.port}/{user}"
        manual = (Path(__file__).parents[2] / "docs/service.md").read_text()
        settings = manual.partition("```ini\n")[2].partition("```")[0].replace("corrpower", user)
        local = {
            "port=5432": postgres.port,
            "listen_port = 6432": self.port,
            "size = 20": pool_size,
        }
        for setting, value in local.items():
            assert setting in settings
            settings = settings.replace(setting, f"{setting.rstrip('0123456789')}{value}")
        (self._folder / "pgbouncer.ini").write_text(f"{settings}unix_socket_dir =\n")
        (self._folder / "users.txt").write_text(f'"{user}" "{postgres.password}"\n')
        command, options = [self.program(), "pgbouncer.ini"], _unprivileged(self._folder)
        self.process = Process(command, self._folder / "log", **options)
        eventually(lambda: psycopg.connect(self.url), ignoring=psycopg.OperationalError).close()

    @staticmethod
    def program():
        return shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")

    def close(self):
        self.process.kill()
        shutil.rmtree(self._folder)


class Redis:
    def __init__(self, folder):
        self.port, self.password = free_port(), "redis-" + secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        listen = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", self.password]
        command = [programs("servers") / "redis-server", *listen, "--save", ""]
        self.process = Process(command, folder / "redis.log", cwd=folder)
        self.client = redis.Redis.from_url(self.url)
        eventually(self.client.ping, ignoring=redis.ConnectionError)

    def restart(self, after=0.0):
        self.process.kill()
        time.sleep(after)
        self.process.start()
        eventually(self.client.ping, ignoring=redis.ConnectionError)

    def close(self):
        self.client.close()
        self.process.kill()
