"""Listening on a socket."""

import logging
import socket
import sys
from asyncio import CancelledError
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from clinvouch.errors import InputError
from clinvouch.web.access import Access
from clinvouch.workspace import notify

# A quick request gives up the interpreter at each file or query, and by default waits 5 ms for it each time
# that a draft is running.
_SWITCH_SECONDS = 0.0002
_SECONDS_TO_FINISH = 3


def run(
    app: ASGIApp, access: Access, port: int, *, certificate: Path | None = None, key: Path | None = None
) -> None:
    """Serve until interrupted. Port 0 takes any that is free."""
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        ws="none",
        log_level="warning",
        # Addresses can hold patients' ids.
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate and its key: {error}. Give both as PEM files."
        ) from None
    host = access.host
    ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    # Accepted sockets inherit this. Without it, a small response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    address = f"http{'s' * config.is_ssl}://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"
    link = f"{address}/" if access.tokens else f"{address}/?{urlencode({'token': access.link_token})}"
    notify(f"Workbench: {link}  JSON API: {address}/api/openapi.json  FHIR: {address}/fhir/metadata")
    logging.getLogger("uvicorn.error").addFilter(_is_fault)
    sys.setswitchinterval(_SWITCH_SECONDS)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _is_fault(record: logging.LogRecord) -> bool:
    """A request that is cut off because the server stops needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))
