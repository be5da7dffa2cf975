"""A Celery worker with many slots on threads, so that one machine can stand in for hundreds."""

import os
import sys

from corrpower_schema.settings import Settings
from corrpower_schema.store.chunks import Ticket
from corrpower_worker.execution.broker import TASK, celery_app
from corrpower_worker.execution.slot import Slot, installed_abilities

if __name__ == "__main__":
    settings, slots = Settings(), int(sys.argv[1])
    runner = Slot(settings, installed_abilities(), slots).runner
    app = celery_app(settings)
    app.conf.task_default_queue = installed_abilities().queue

    @app.task(name=TASK)
    def count_chunk(study, chunk, token):
        runner.run(Ticket(study, chunk, token))

    options = [
        "--without-gossip",
        "--without-mingle",
        "--loglevel=info",
        f"--hostname={os.getpid()}@slots",
    ]
    app.conf.worker_disable_prefetch = False  # its check does not suit a pool of threads
    app.worker_main(["worker", "--pool=threads", f"--concurrency={slots}", *options])
