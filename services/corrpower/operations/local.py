"""The operations on studies, on a database."""

import platform
import threading
import time
from collections.abc import Collection
from importlib.metadata import version

from sqlalchemy import Connection

from corrpower.aggregator.collecting import Foresee, take_snapshot
from corrpower.aggregator.design import Where
from corrpower.aggregator.snapshot import DETAILS, Detail, Snapshot, View
from corrpower.inputs.sources import SpecSource, load_spec
from corrpower.operations import computing
from corrpower.operations.estimate import timed_estimate
from corrpower.operations.protocol import Arguments, Check
from corrpower.operations.redraw import draw_sample
from corrpower.operations.sample import Sample
from corrpower.operations.searching import Searches
from corrpower.presentation.progress_bar import Progress, Watcher
from corrpower.results import Results
from corrpower_migrations import migrate
from corrpower_schema.errors import ConflictError, InputError
from corrpower_schema.settings import Settings
from corrpower_schema.spec.extension import extend_study
from corrpower_schema.spec.fields import shown
from corrpower_schema.spec.plan import Plan, plan_study
from corrpower_schema.spec.study import Study, check_limit, resolve_study, resolve_without_n
from corrpower_schema.status import StudyPage, StudyStatus
from corrpower_schema.store import progress, tallies
from corrpower_schema.store import studies as stored
from corrpower_schema.store.database import Database, Record
from corrpower_schema.store.tables import chunks
from corrpower_schema.work import Work
from corrpower_worker.catalog import FullCatalog
from corrpower_worker.catalog import catalog as installed_catalog
from corrpower_worker.execution.engine_version import ENGINE_VERSION, check_streams
from corrpower_worker.execution.runner import Runner, usable_cores
from corrpower_worker.execution.subprocesses import Processes
from corrpower_worker.functions.calling import FunctionError
from corrpower_worker.functions.gathering import FunctionCatalog


class Studies(Searches):
    def __init__(
        self, settings: Settings, workers: int | None = None, catalog: FullCatalog | None = None
    ) -> None:
        if workers is not None and not 1 <= workers <= 1024:
            raise InputError(f"must be from 1 to 1024, got {workers}", "workers")
        super().__init__(settings, catalog or installed_catalog())
        self._workers = workers or usable_cores()
        self._database = Database(settings.database_url.get_secret_value())
        self._migrated, self._migrating = False, threading.Lock()
        self.foresee: Foresee = lambda seconds: None
        self._processes = (
            Processes(catalog, self._workers) if isinstance(catalog, FunctionCatalog) else None
        )

    def close(self) -> None:
        if self._processes:
            self._processes.close()
        self._database.close()

    @property
    def database(self) -> Database:
        """Checked on first use, so that a server can start while its database is down."""
        with self._migrating:
            if not self._migrated:
                migrate(self._database, only_if_safe=True)
                self._migrated = True
        return self._database

    def prepare(self, spec: SpecSource, **overrides: object) -> tuple[Study, Plan]:
        """Reads, checks and plans. An override replaces the spec's key, unless it is None."""
        with load_spec(spec, self.settings).overridden(**overrides) as data:
            study = resolve_study(data, self.catalog, self.settings)
            return study, plan_study(study, self.settings)

    def check(
        self,
        spec: SpecSource,
        *,
        replicates: int | None = None,
        precision: float | None = None,
        quick: bool = False,
    ) -> Check:
        document = load_spec(spec, self.settings)
        with document.overridden(replicates=replicates, precision=precision) as data:
            resolve = resolve_study if "n" in data else resolve_without_n
            study = resolve(data, self.catalog, self.settings)
            plan = plan_study(study, self.settings) if "n" in data else None
        return Check(
            name=study.spec.name,
            scenarios=len(study.scenarios),
            cells=len(study.cells) if plan else 0,
            tests=[test.label for test in study.tests],
            replicates=study.spec.replicates,
            chunks=plan.chunk_count if plan else 0,
            cpu_seconds=plan
            and (plan.seconds if quick else timed_estimate(study, plan, self.catalog)),
            spec=study.spec.model_dump(exclude_none=True, exclude=set() if plan else {"n"}),
        )

    def submit(self, spec: SpecSource, idempotency_key: str | None = None) -> StudyStatus:
        study, plan = self.prepare(spec)
        with self.database.write() as connection:
            study_id = idempotency_key and stored.find_submitted(connection, study, idempotency_key)
            study_id = study_id or self._create(connection, study, plan, idempotency_key or None)
        return self.status(study_id)

    def resume(self, spec: SpecSource, **overrides: object) -> tuple[Study, StudyStatus]:
        study, plan = self.prepare(spec, **overrides)
        return study, self.find_or_create(study, plan)

    def find_or_create(self, study: Study, plan: Plan) -> StudyStatus:
        """The stored study that holds this one's counts."""
        with self.database.write() as connection:
            study_id = stored.find_same(connection, study, ENGINE_VERSION)
            study_id = study_id or self._create(connection, study, plan)
        return self.status(study_id)

    def _create(
        self, connection: Connection, study: Study, plan: Plan, idempotency_key: str | None = None
    ) -> str:
        software = {name: version(name) for name in ("corrpower", "numpy", "scipy", "numba")}
        software["python"] = platform.python_version()
        if isinstance(self.catalog, FunctionCatalog):
            software["functions"] = ", ".join(f.name for f in self.catalog.functions)
        return stored.create(connection, study, plan, ENGINE_VERSION, software, idempotency_key)

    def finish(
        self,
        study: Study,
        status: StudyStatus,
        progress: Progress,
        details: Collection[Detail] = DETAILS,
    ) -> Results:
        """The results of what `resume` gave."""
        if not status.chunks.done or (
            status.state != "done" and self.as_asked(status.id, study, ()).partial
        ):
            self.retry(status.id)
            self.wait(status.id, progress, patience=0).raise_unless_done()
        results = Results(self.as_asked(status.id, study, details))
        return results._with_pictures(self.catalog) if self._processes else results

    def as_asked(self, study_id: str, study: Study, details: Collection[Detail]) -> Snapshot:
        """Without anything that an extension has added to `study`."""
        return take_snapshot(
            self.database, study_id, self.settings, details=details, as_asked=study
        )

    def attend(self, study_id: str, watch: Watcher) -> StudyStatus:
        if (status := self.status(study_id)).finished:
            return status
        with self.database.read() as connection:
            self._require_its_code(stored.get(connection, study_id))
        check_streams()

        def report() -> None:
            watch(self.status(study_id).model_copy(update={"warnings": []}))

        # A run that was killed has left leases behind. If its owner lives, a repeat is harmless.
        computing.release_leases(self.database, study_id)
        while True:
            runner = Runner(self.database, self.catalog, self.settings.lease_seconds)
            if self._processes:
                runner.count = self._processes.count
            try:
                computing.work_through(runner, study_id, self._workers, report)
            except (FunctionError, KeyboardInterrupt):
                if self._processes:  # nothing can take it up again
                    self.cancel(study_id)
                raise
            if (status := self.status(study_id)).finished:
                return status
            time.sleep(0.5)  # another process holds the last chunks
            computing.release_overdue(self.database, study_id)

    def status(self, study_id: str) -> StudyStatus:
        with self.database.read() as connection:
            return progress.status(connection, study_id, ENGINE_VERSION)

    def list(self, limit: int = 20, offset: int = 0) -> StudyPage:
        asked = Arguments.parse({"limit": limit, "offset": offset})
        with self.database.read() as connection:
            return progress.page(connection, asked.limit, asked.offset, ENGINE_VERSION)

    def snapshot(
        self,
        study_id: str,
        where: Where | None = None,
        details: Collection[Detail] = DETAILS,
        view: View | None = None,
    ) -> Snapshot:
        details = Arguments.parse({"details": details}).details
        return take_snapshot(
            self.database, study_id, self.settings, where, details, view, self.foresee
        )

    def sample(self, study_id: str, cell: int, replicate: int) -> Sample:
        asked = Arguments.parse({"cell": cell, "replicate": replicate})
        cell, replicate = asked.cell, asked.replicate
        with self.database.read() as connection:
            study = stored.get(connection, study_id)
            cells = {row.number: row for row in tallies.study_cells(connection, study_id)}
            scenarios = tallies.of_scenarios(connection, study_id, "entry")
        sizes = {"cell": (cell, len(cells)), "replicate": (replicate, study.spec["replicates"])}
        for name, (number, size) in sizes.items():
            if not 0 <= number < size:
                raise InputError(f"must be from 0 to {size - 1}, got {shown(number)}", name)
        scenario, n = scenarios[cells[cell].scenario], cells[cell].n
        self._require_its_functions(study)
        model = self.catalog.scenario(scenario)
        # Of engine 1's data, only those with error added to a pilot margin were mended.
        if study.engine_version != 1 or (
            model.reliability and any(map(model.pilot_margin, (0, 1)))
        ):
            _require_this_engine(study)
        work = Work(study.spec["seed"], None, scenario, n, replicate, replicate + 1, [], {})
        return draw_sample(
            work, cell, study.spec["alpha"][0], study.tests, self.catalog, self.foresee
        )

    def cancel(self, study_id: str) -> StudyStatus:
        with self.database.write() as connection:
            stored.get_for_change(connection, study_id)
            stored.cancel(connection, study_id)
        return self.status(study_id)

    def retry(self, study_id: str) -> StudyStatus:
        with self.database.write() as connection:
            self._require_its_code(stored.get_for_change(connection, study_id))
            stored.revive(connection, study_id)
        return self.status(study_id)

    def extend(self, study_id: str, addition: SpecSource) -> StudyStatus:
        document = load_spec(addition, self.settings)
        while True:
            with self.database.read() as connection:
                self._require_its_code(row := stored.get(connection, study_id))
                earlier_chunks = stored.count_rows(connection, chunks, study_id)
            # Outside the lock, because calibrating scenarios can take a while.
            earlier = resolve_study(row.spec, self.catalog, self.settings)
            if earlier.code and earlier.fingerprint != row.fingerprint:
                raise ConflictError(
                    f"the code of a plug-in ({', '.join(earlier.code)}) has changed since study "
                    f"{study_id} was made, so its counts cannot be added to; run a new study"
                )
            with document.locating():
                study = extend_study(earlier, document.data, self.catalog, self.settings)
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

    def _require_its_code(self, study: Record) -> None:
        _require_this_engine(study)
        self._require_its_functions(study)

    def _require_its_functions(self, study: Record) -> None:
        if (names := study.software.get("functions")) and not self._processes:
            raise ConflictError(
                f"study {study.id} was run with Python functions ({names}), which are not stored. "
                "Its results can be read, but for anything more, call corrpower.run again"
            )


def _require_this_engine(study: Record) -> None:
    if study.engine_version != ENGINE_VERSION:
        raise ConflictError(progress.other_engine(study.id, study.engine_version, ENGINE_VERSION))
