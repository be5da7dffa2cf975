"""The pages, the API and the computing in one process, for one person's machine."""

import os
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable

import uvicorn

from corrpower.operations.local import Studies
from corrpower.scheduler.standalone import computing_everything
from corrpower.web.server import create_app
from corrpower_schema.errors import InputError
from corrpower_schema.settings import Settings
from corrpower_worker.execution.runner import usable_cores


def serve_alone(settings: Settings, port: int, browser: bool, say: Callable[[str], None]) -> None:
    """Ends with a `KeyboardInterrupt`, once the chunks in hand have been given back."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port} ({cause}); try another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    address = f"http://127.0.0.1:{port}"
    with listener, Studies(settings) as studies, computing_everything(studies, usable_cores()):
        config = uvicorn.Config(
            create_app(settings), access_log=False, log_level="warning", timeout_graceful_shutdown=2
        )
        say(f"corrpower is at {address}. Ctrl-C stops it.")
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])
