"""Fetches the servers that the tests need from conda-forge, once."""

import asyncio
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
import rattler

PACKAGES = {
    "servers": ["postgresql 18.*", "redis-server 8.*"],
    # The firefox package does not name the libraries that it loads.
    "browser": ["firefox", "geckodriver", "gtk3", "alsa-lib", "dbus"],
    "nginx": ["nginx"],
    "compose": ["docker-compose"],
}


def skip_unless_posix():
    if os.name != "posix":
        pytest.skip("needs POSIX signals, process groups or permissions")


@cache
def programs(group):
    """The folder with the group's executables."""
    skip_unless_posix()
    import fcntl

    # Not under the home folder: run by root, PostgreSQL becomes `nobody`, who must get in.
    home = Path(tempfile.gettempdir()) / f"corrpower-test-programs-{os.getuid()}"
    home.mkdir(mode=0o755, exist_ok=True)
    assert home.stat().st_uid == os.getuid(), f"{home} belongs to someone else"
    prefix = home / group
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record, wanted = prefix / "installed", "\n".join(PACKAGES[group])
        if not record.exists() or record.read_text() != wanted:
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(PACKAGES[group], prefix))
            record.write_text(wanted)
    return prefix / "bin"


async def _install(packages, prefix):
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)
