import pytest

from moorings_core.errors import MooringsError
from moorings_core.repos.scope import Caller


def test_landing_stores_a_checkpoint_and_prepares_the_next_conversation(host):
    def call(tool, **arguments):
        return host.tools.call(tool, arguments, Caller(repo="shop"))

    call("memory_store", information="Add refunds", metadata={"type": "todo"})
    call("memory_store", information="Add invoices", metadata={"type": "todo", "status": "done"})
    call("memory_store", information="Another repo's work", metadata={"type": "todo", "repo": "blog"})
    call("memory_store", information="Amounts are in cents", metadata={"type": "decision"})
    landing = {"summary": "Checkout works. <private>Tired.</private>", "next_hints": "Test it, then ship\nRest"}
    reply = call("session_land", **landing)
    assert [each["information"] for each in reply["open_items"]] == ["Add refunds"]
    assert [each["information"] for each in reply["recent_decisions"]] == ["Amounts are in cents"]
    assert all(words in reply["prompt"] for words in ("Checkout works", "1. Test it, then ship\n2. Rest", "refunds"))
    assert "Tired" not in str(reply)

    call("session_land", summary="Something else.")
    assert call("session_land", **landing)["id"] == reply["id"]
    assert call("memory_list", type="checkpoint")["results"][0]["id"] == reply["id"]
    with pytest.raises(MooringsError, match="summary"):
        call("session_land", summary="  ")
    assert any(each.name == "session-handoff" and "session_land" in each.text for each in host.tools.prompts)
