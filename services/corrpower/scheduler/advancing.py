"""Advances the searches. It has its own thread, because calibrating a step can take a while."""

import logging
import threading

from corrpower.operations.local import Studies
from corrpower_schema.errors import CorrpowerError, UnknownStudyError
from corrpower_schema.store import searches
from corrpower_worker.execution.engine_version import ENGINE_VERSION

log = logging.getLogger(__name__)

BRISK_SECONDS, _IDLE_SECONDS = 0.02, 0.05


def advance_searches(studies: Studies, stopping: threading.Event, busy: threading.Event) -> None:
    """`busy` is set while there are any, since someone is waiting for each of their steps."""
    while not stopping.wait(BRISK_SECONDS if busy.is_set() else _IDLE_SECONDS):
        try:
            with studies.database.read() as connection:
                running = searches.running(connection, ENGINE_VERSION)
        except CorrpowerError:  # whoever feeds the workers reports an outage
            stopping.wait(1)
            continue
        (busy.set if running else busy.clear)()
        for search_id in running:
            try:
                studies.advance_search(search_id)
            except UnknownStudyError:
                pass
            except Exception as error:  # one search must not stop the others
                log.warning("search %s: %s", search_id, error)
                stopping.wait(1)
