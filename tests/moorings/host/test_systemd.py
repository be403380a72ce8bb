import os
import socket
import sys
import threading
import uuid

import pytest

from moorings.host.systemd import notify_systemd

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd")


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.settimeout(60)
        yield listener


def test_a_stalled_service_is_not_reported_alive(manager, monkeypatch, tmp_path):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "s"))
    monkeypatch.setenv("WATCHDOG_USEC", "3000")
    manager.bind(str(tmp_path / "s"))
    stopping, health = threading.Event(), [False, False, True]
    notify_systemd(stopping, lambda: health.pop() if health else bool(stopping.set()))
    assert [manager.recv(100) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"STOPPING=1"]
    assert "NOTIFY_SOCKET" not in os.environ


def test_serve_reports_ready_and_feeds_the_watchdog(manager, moorings):
    name = uuid.uuid4().hex
    manager.bind("\0" + name)
    with moorings.serve(ready=False, NOTIFY_SOCKET="@" + name, WATCHDOG_USEC="1500000"):
        assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
    while (state := manager.recv(100)) == b"WATCHDOG=1":
        pass
    assert state == b"STOPPING=1"
