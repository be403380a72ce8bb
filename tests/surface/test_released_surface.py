from tests.support import QDRANT_URL
from tests.surface.record import RELEASED, surface


def test_nothing_that_was_released_has_disappeared(tmp_path):
    released = set(RELEASED.read_text().splitlines())
    assert {line.split()[0] for line in released} == {
        "argument",
        "command",
        "prompt",
        "reply",
        "route",
        "setting",
        "tool",
    }
    if QDRANT_URL:  # only the embedded store makes daily backups
        released = {line for line in released if not line.startswith("reply memory_status backups")}
    assert sorted(released - surface(tmp_path)) == []
