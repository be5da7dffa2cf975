"""`corrpower serve`: the whole service in one process."""

import re
import signal

import pytest

from corrpower.operations.local import Studies
from corrpower.solving.goal import Goal
from corrpower_schema.settings import Settings
from tests.support.alone import Alone
from tests.support.servers import eventually
from tests.support.service import cli
from tests.support.specs import spec


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_search_passes_a_long_study_and_a_stop_leaves_nothing_held(stop, tmp_path):
    with Alone(tmp_path, chunk_seconds=10**4) as server:
        long = server.client.submit(spec(n=[400, 401, 402], tests="hhg", replicates=10**6)).id
        eventually(lambda: server.client.status(long).chunks.running)
        question = {"tests": "spearman", "scenarios": {"model": "bivariate", "r": 0.5}}
        assert server.client.solve(question, Goal()).rows[0]["n"] in range(30, 37)
        status = server.client.status(long)
        assert (status.chunks.done, status.warnings) == (0, [])

        refused = cli("serve", "--no-browser", "--port", server.port)
        assert refused.returncode == 2
        assert f"cannot listen on port {server.port}" in refused.stderr

        assert server.process.stop(stop) == 130
        assert not re.search("Traceback|Warning", server.process.log.read_text())
    with Studies(Settings(database_url=server.database_url)) as studies:
        status = studies.status(long)
    assert status.chunks.running == status.chunks.queued == 0
    assert "nothing is running it" in status.warnings[0]
