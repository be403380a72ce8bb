"""An owner that a command or an editor started. It takes no fixed port, and ends when nobody needs it."""

import logging
import os
import signal
import threading

from filelock import FileLock, Timeout

from moorings.host.logs import start_logging
from moorings.host.private_socket import Hosted, PrivateSocket
from moorings.owner.address import Address
from moorings_core.settings import Settings, load_settings

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 2.0
"""Opening the store holds the GIL, so the jobs wait this long for the handshake of the client that started us."""


def run_in_background() -> None:
    settings, address = load_settings(), Address()
    lock = FileLock(address.lock, timeout=0)
    try:
        with FileLock(address.takeover_lock, timeout=0):
            lock.acquire()
    except Timeout:
        return
    start_logging(settings)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    host = _host(settings)
    private = PrivateSocket(host, address, stopping, background=True)
    private.open()
    private.first_client_served.wait(_HANDSHAKE_SECONDS)
    host.start()
    log.info("Process %d owns the store", os.getpid())
    idle = settings.moorings_idle_seconds
    while not stopping.wait(min(idle, 1)) and private.idle_seconds < idle and address.lock.exists():
        pass
    stopping.set()
    private.close()
    host.close()
    log.info("Process %d has stopped", os.getpid())
    os._exit(0)  # a download or a model may still be busy in a thread; the lock goes with the process


def _host(settings: Settings) -> Hosted:
    if settings.moorings_url:
        from moorings.host.remote import Proxy

        return Proxy(settings.moorings_url, settings)
    from moorings.host.assembly import Host

    return Host(settings)
