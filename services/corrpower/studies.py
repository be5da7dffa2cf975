"""What can be done with studies in a database. The CLI, the HTTP API and Python all call this."""

import platform
import threading
from functools import partial
from importlib.metadata import version
from typing import Self

from corrpower import aggregator
from corrpower.analysis.condense import study_data
from corrpower.analysis.data import StudyData
from corrpower.analysis.redraw import draw_sample
from corrpower.analysis.sample import Sample
from corrpower.results import Results
from corrpower.sources import SpecSource, load_spec
from corrpower_migrations import migrate
from corrpower_schema.database import Database, Record
from corrpower_schema.errors import ConflictError, InputError
from corrpower_schema.extension import extend_study
from corrpower_schema.fields import canonical_keys, shown
from corrpower_schema.plan import Plan, plan_study
from corrpower_schema.settings import Settings
from corrpower_schema.status import StudyPage, StudyStatus
from corrpower_schema.store import progress, totals
from corrpower_schema.store import studies as stored
from corrpower_schema.study import Study, check_limit, resolve_study
from corrpower_schema.tables import chunks
from corrpower_schema.work import Work
from corrpower_worker.catalog import catalog
from corrpower_worker.engine_version import ENGINE_VERSION


def prepare(spec: SpecSource, settings: Settings, **overrides: object) -> tuple[Study, Plan]:
    """Reads, checks and plans a study. An override replaces the spec's key, unless it is None."""
    document = load_spec(spec, settings)
    given = {key: value for key, value in overrides.items() if value is not None}
    with document.locating(*given):
        study = resolve_study(canonical_keys(document.data) | given, catalog(), settings)
        return study, plan_study(study, settings)


def software_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("corrpower", "numpy", "scipy", "numba")}
    return packages | {"python": platform.python_version()}


class Studies:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._database = Database(settings.database_url.get_secret_value())
        self._migrated, self._migrating = False, threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @property
    def database(self) -> Database:
        """Checked on first use, so that a server can start while its database is down."""
        with self._migrating:
            if not self._migrated:
                migrate(self._database, only_if_safe=True)
                self._migrated = True
        return self._database

    def submit(self, spec: SpecSource, idempotency_key: str | None = None) -> StudyStatus:
        study, plan = prepare(spec, self.settings)
        with self.database.write() as connection:
            study_id = idempotency_key and stored.find_submitted(connection, study, idempotency_key)
            study_id = study_id or stored.create(
                connection, study, plan, ENGINE_VERSION, software_versions(), idempotency_key
            )
        return self.status(study_id)

    def find_or_create(self, study: Study, plan: Plan) -> StudyStatus:
        with self.database.write() as connection:
            study_id = stored.find_same(connection, study) or stored.create(
                connection, study, plan, ENGINE_VERSION, software_versions()
            )
        return self.status(study_id)

    def status(self, study_id: str) -> StudyStatus:
        with self.database.read() as connection:
            return progress.status(connection, study_id, ENGINE_VERSION)

    def list(self, limit: int = 20, offset: int = 0) -> StudyPage:
        with self.database.read() as connection:
            return progress.page(connection, limit, offset, ENGINE_VERSION)

    def results(self, study_id: str) -> Results:
        with self.database.read() as connection:
            rows = aggregator.result_rows(connection, study_id)
        return Results(study_id, rows, partial(_fetch_data, self.settings, study_id))

    def data(self, study_id: str) -> StudyData:
        with self.database.read() as connection:
            return study_data(connection, study_id)

    def sample(self, study_id: str, cell: int, replicate: int) -> Sample:
        with self.database.read() as connection:
            _require_this_engine(study := stored.get(connection, study_id))
            cells = {row.number: row for row in totals.described_cells(connection, study_id)}
            scenarios = totals.scenario_entries(connection, study_id)
        sizes = {"cell": (cell, len(cells)), "replicate": (replicate, study.spec["replicates"])}
        for name, (number, size) in sizes.items():
            if not 0 <= number < size:
                raise InputError(f"must be from 0 to {size - 1}, got {shown(number)}", name)
        scenario, n = scenarios[cells[cell].scenario], cells[cell].n
        work = Work(study.spec["seed"], None, scenario, n, replicate, replicate + 1, [])
        return draw_sample(work, cell, study.tests)

    def cancel(self, study_id: str) -> StudyStatus:
        with self.database.write() as connection:
            stored.get_for_change(connection, study_id)
            stored.cancel(connection, study_id)
        return self.status(study_id)

    def retry(self, study_id: str) -> StudyStatus:
        """Revives failed chunks, and lifts a cancellation."""
        with self.database.write() as connection:
            _require_this_engine(stored.get_for_change(connection, study_id))
            stored.revive(connection, study_id)
        return self.status(study_id)

    def extend(self, study_id: str, addition: SpecSource) -> StudyStatus:
        document = load_spec(addition, self.settings)
        while True:
            with self.database.read() as connection:
                _require_this_engine(row := stored.get(connection, study_id))
                earlier_chunks = stored.count_rows(connection, chunks, study_id)
            # Outside the lock, because calibrating scenarios can take a while.
            earlier = resolve_study(row.spec, catalog(), self.settings)
            with document.locating():
                study = extend_study(earlier, document.data, catalog(), self.settings)
                plan = plan_study(study, self.settings, earlier)
            check_limit(earlier_chunks + plan.chunk_count, self.settings.max_chunks, "chunks")
            with self.database.write() as connection:
                if stored.get_for_change(connection, study_id).fingerprint == row.fingerprint:
                    stored.extend(connection, study_id, study, plan)
                    break
        return self.status(study_id)

    def delete(self, study_id: str) -> None:
        self.cancel(study_id)  # so that schedulers need not wait for a long deletion
        with self.database.write() as connection:
            stored.get_for_change(connection, study_id)
            stored.delete(connection, study_id)


def _fetch_data(settings: Settings, study_id: str) -> StudyData:
    """On a connection of its own, because results outlive the `Studies` that gave them."""
    with Studies(settings) as studies:
        return studies.data(study_id)


def _require_this_engine(study: Record) -> None:
    if study.engine_version != ENGINE_VERSION:
        raise ConflictError(progress.other_engine(study.id, study.engine_version, ENGINE_VERSION))
