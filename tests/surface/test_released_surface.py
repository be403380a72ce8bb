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
    assert sorted(released - surface(tmp_path)) == []
