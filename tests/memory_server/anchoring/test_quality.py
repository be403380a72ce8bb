from tests.memory_server.anchoring.workspaces import RENDER


def test_quality_suggests_an_anchor_for_code_that_came_after_the_memory(workspace):
    project = workspace({"other.py": "x = 1\n"})
    memory = project.remember(text="`render` escapes nothing, so sanitise untrusted values.")
    project.change({"views.py": RENDER})
    [found] = project.call("memory_review", section="quality")["quality"]
    assert (found["id"], found["suggested_anchors"]) == (memory, [{"path": "views.py", "symbol": "render"}])
    project.call("memory_update", id=memory, anchors=found["suggested_anchors"])
    assert project.call("memory_review", section="quality")["count"] == 0
