"""The Celery queue on Redis. It only distributes work: any message may be lost or doubled."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from corrpower_schema.errors import InputError, UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store.chunks import Ticket

TASK = "corrpower.count_chunk"
# An idle worker sends nothing, so only probes show that Redis dropped it during an outage.
_PROBES = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def celery_app(settings: Settings) -> Any:
    url = settings.broker_url.get_secret_value()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("redis", "rediss") and parts.port != 0 and "@" not in parts.path
    except ValueError:
        usable = False
    if not usable:
        raise InputError("expected redis://:password@host:port/0", "CORRPOWER_BROKER_URL")
    # These are meant for some other program, and Celery would let them override ours.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("corrpower", broker=url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "socket_keepalive_options": {
                getattr(socket, name): n for name, n in _PROBES.items() if hasattr(socket, name)
            },
        },
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
    )
    return app


class Broker:
    """The sending end of the queues."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        self._connection: Any = None

    def check(self) -> None:
        with self._connected() as connection:
            connection.default_channel.client.ping()

    def length(self, queue: str) -> int:
        with self._connected() as connection:
            return int(connection.default_channel.client.llen(queue))

    def publish(self, queue: str, ticket: Ticket, description: str) -> None:
        with self._connected() as connection:
            self._app.send_task(
                TASK, ticket, queue=queue, argsrepr=description, connection=connection
            )

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            if self._connection is None:
                self._connection = self._app.connection_for_write().ensure_connection(max_retries=0)
            yield self._connection
        except (OperationalError, RedisError, OSError) as error:
            self.close()
            raise UnavailableError(f"Redis is unavailable: {error}") from None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.collect()
            self._connection = None
