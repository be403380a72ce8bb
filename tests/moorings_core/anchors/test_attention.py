import pytest

from moorings_core.anchors.attention import attention, relevant_lines
from moorings_core.anchors.documentation import comment_above, same_documentation
from moorings_core.anchors.model import Anchor, AnchorResolution, SymbolSnapshot

FETCH = """\
def fetch(url, attempts=3):
    log.debug("starting")
    for attempt in range(attempts):
        reply = session.get(url, timeout=30)
        if reply.status < 500:
            return reply
        sleep(backoff(attempt))
    raise Unavailable(url)"""


def snapshot(source, **more):
    return SymbolSnapshot(path="a.py", name="fetch", kind="function", source=source, fingerprint=source, **more)


def rated(text, old, new, *, auto=False):
    resolution = AnchorResolution("changed", None, snapshot(FETCH), snapshot(FETCH.replace(old, new)))
    return attention(text, resolution, auto=auto)


@pytest.mark.parametrize(
    ("text", "old", "new", "level", "reason"),
    [
        ("Gives up after 30 seconds", "30", "60", "high", "`30`"),
        ("Tries three times", "=3)", "=5)", "high", "`3`"),
        ("Callers catch `Unavailable`", "raise Unavailable(url)", "return None", "high", "`Unavailable`"),
        ("The timeout is half a minute", "30", "60", "high", "`timeout`"),
        ("Any status of the server's is tried again", "< 500", "<= 500", "high", "operator"),
        ("Safe to repeat", "url, attempts", "url, body, attempts", "high", "parameters"),
        ("Gives up after 30 seconds", "starting", "fetching", "low", "shares no"),
        ("The url is not checked", "(url, attempts=3)", "(url: str, attempts: int = 3) -> Reply", "low", "type"),
    ],
)
def test_attention_follows_what_the_memory_says(text, old, new, level, reason):
    found = rated(text, old, new)
    assert found.level == level
    assert reason in found.reason


def test_an_automatic_anchor_needs_more_but_not_where_a_value_is_gone():
    assert rated("Safe to repeat", "url, attempts", "url, body, attempts", auto=True).level == "low"
    assert rated("Gives up after 30 seconds", "30", "60", auto=True).level == "high"


def test_the_relevant_lines_of_a_long_diff_are_those_about_the_memory():
    new = FETCH.replace("    for", "".join(f"    step_{at}()\n" for at in range(20)) + "    for").replace("=30", "=60")
    lines = relevant_lines("The timeout is 30 seconds", snapshot(FETCH), snapshot(new))
    assert [line[0] for line in lines if "timeout" in line] == ["-", "+"]
    assert lines[-1] == "… and 14 more"


@pytest.mark.parametrize(
    ("path", "text", "comment"),
    [
        ("a.go", "// Other.\n\n// One\n// two.\nfunc", "// One\n// two."),
        ("a.js", "/**\n * One.\n */\n\nfunction", "/**\n * One.\n */"),
        ("a.java", "int a; /* of a */\nvoid", ""),
        ("a.md", "# Title\n## Part", ""),
    ],
)
def test_the_comment_above(path, text, comment):
    lines = text.split("\n")
    assert comment_above(lines, len(lines), path) == comment


def test_an_anchor_stored_without_its_comment_is_not_taken_to_have_had_none():
    now = snapshot(FETCH, comment="# Never retries.")
    assert same_documentation(snapshot(FETCH), now)
    assert not same_documentation(snapshot(FETCH, comment=""), now)


def test_copies_agree_on_the_later_doubt_and_a_confirmation_drops_it():
    anchor = Anchor(id="a").confirmed(snapshot(FETCH), "repo")
    raised = anchor.with_doubt("lost")
    withdrawn = raised.with_doubt("lost", stands=False)
    assert anchor.joined([raised]) == raised.joined([anchor]) == raised
    assert raised.joined([withdrawn]) == withdrawn.joined([raised]) == withdrawn
    assert not raised.confirmed(snapshot(FETCH + "\n    pass"), "repo").joined([raised]).has_doubt("lost")
