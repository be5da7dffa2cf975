"""A runner that offers itself to the scheduler, for as long as it can work."""

import logging
import threading
from contextlib import closing, suppress
from dataclasses import replace

from corrpower_schema.errors import CorrpowerError, UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store import presence
from corrpower_schema.store.database import Database
from corrpower_worker.catalog import catalog
from corrpower_worker.execution.broker import Broker
from corrpower_worker.execution.engine_version import ENGINE_VERSION
from corrpower_worker.execution.runner import Runner

log = logging.getLogger(__name__)


def installed_abilities() -> presence.Abilities:
    return presence.Abilities.of(ENGINE_VERSION, catalog().plugins())


class Slot:
    def __init__(self, settings: Settings, abilities: presence.Abilities, width: int = 1) -> None:
        """`width` is how many threads call the runner."""
        database = Database(settings.database_url.get_secret_value(), connections=min(width, 10))
        self.runner = Runner(database, catalog(), settings.lease_seconds, attended=False)
        self._settings, self._me = settings, presence.Process(presence.WORKER, abilities, width)
        # Not the runner's heartbeat: a silent Redis must not cost a chunk its lease.
        self._offering = threading.Thread(target=self._offer, name="presence", daemon=True)
        self._offering.start()

    def _offer(self) -> None:
        lease = self._settings.lease_seconds
        with closing(Broker(self._settings)) as broker:
            while not self.runner.stopping.is_set():
                try:
                    me = replace(self._me, trouble=self._trouble(broker))
                    with self.runner.database.write() as connection:
                        presence.announce(connection, me, lease)
                except Exception as error:  # if this thread died, no work would come again
                    log.warning("could not report to the scheduler: %s", error)
                self.runner.stopping.wait(lease / 6)

    def _trouble(self, broker: Broker) -> str | None:
        try:
            broker.check()
        except UnavailableError as error:
            return str(error)
        return self.runner.trouble

    def close(self) -> None:
        self.runner.stop()
        self._offering.join(1)
        with suppress(CorrpowerError), self.runner.database.write() as connection:
            presence.withdraw(connection, self._me.id)
