import os

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from corrpower.operations.local import Studies
from corrpower_schema.settings import Settings
from tests.support.servers import Postgres

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--soak", type=int, default=6, help="random faults in the soak test")


def pytest_configure():
    """A developer's own service and studies stay out of reach."""
    for name in [name for name in os.environ if name.startswith("CORRPOWER_")]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def local_database(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path / 'studies.sqlite3'}"
    monkeypatch.setenv("CORRPOWER_DATABASE_URL", url)
    return url


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, local_database):
    if request.param == "sqlite":
        return local_database
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def studies(database_url):
    with Studies(Settings(database_url=database_url)) as studies:
        yield studies
