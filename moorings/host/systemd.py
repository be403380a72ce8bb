"""Telling systemd that the service is ready, alive and stopping: datagrams, as sd_notify(3) describes them."""

import logging
import os
import socket
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)

_PINGS_PER_TIMEOUT = 3
"""One more than systemd advises, so that a single missed ping does not end the process."""
_SEND_SECONDS = 5


def notify_systemd(stopping: threading.Event, healthy: Callable[[], bool]) -> None:
    """Call it once the ports answer. The watchdog is fed only while `healthy`. Outside systemd it does nothing."""
    # Taken out of the environment, so that no child process speaks for us.
    address, timeout, watched = (
        os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
    )
    if not address.startswith(("/", "@")) or not hasattr(socket, "AF_UNIX"):
        return
    microseconds = int(timeout) if timeout.isdecimal() and watched in ("", str(os.getpid())) else 0
    pause = min(microseconds / 1e6 / _PINGS_PER_TIMEOUT, threading.TIMEOUT_MAX) or None

    def keep_alive() -> None:
        _send(address, "READY=1")
        while not stopping.wait(pause):
            if healthy():
                _send(address, "WATCHDOG=1")
        _send(address, "STOPPING=1")

    threading.Thread(target=keep_alive, name="systemd", daemon=True).start()


def _send(address: str, state: str) -> None:
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(_SEND_SECONDS)
            sender.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
    except OSError as error:
        log.warning("systemd was not told %s: %s", state, error)
