"""The Celery queue on Redis. It only distributes work: any message may be lost or doubled."""

from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from corrpower_schema.errors import InputError, UnavailableError
from corrpower_schema.settings import Settings
from corrpower_schema.store.chunks import Ticket

QUEUE = "corrpower"
TASK = "corrpower.count_chunk"


def celery_app(settings: Settings) -> Any:
    url = settings.broker_url.get_secret_value()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("redis", "rediss") and parts.port != 0 and "@" not in parts.path
    except ValueError:
        usable = False
    if not usable:
        raise InputError("expected redis://:password@host:port/0", "CORRPOWER_BROKER_URL")
    app = Celery("corrpower", broker=url)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
        },
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_send_task_events=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
    )
    return app


class Broker:
    """The scheduler's end of the queue."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        self._connection: Any = None

    def length(self) -> int:
        try:
            return int(self._connected().default_channel.client.llen(QUEUE))
        except (OperationalError, RedisError, OSError) as error:
            raise self._lost(error) from None

    def publish(self, ticket: Ticket, description: str) -> None:
        try:
            self._app.send_task(TASK, ticket, argsrepr=description, connection=self._connected())
        except (OperationalError, RedisError, OSError) as error:
            raise self._lost(error) from None

    def _connected(self) -> Any:
        if self._connection is None:
            self._connection = self._app.connection_for_write().ensure_connection(max_retries=0)
        return self._connection

    def _lost(self, error: Exception) -> UnavailableError:
        self.close()
        return UnavailableError(f"the broker is unavailable: {error}")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.collect()
            self._connection = None
