"""A checkout with the product running on it, and code to refactor."""

from moorings_core.repos.scope import Caller
from tests.support import eventually, write

PARSE = '''\
def parse(text, separator=","):
    """Read a list of numbers."""
    words = [word.strip() for word in text.split(separator)]
    if not any(words):
        raise ValueError("there is nothing to read")
    return [int(word, 10) for word in words if word]
'''
EDITED = PARSE.replace("int(word, 10)", "float(word)")
RENDER = """\
def render(template, values):
    for key, value in values.items():
        template = template.replace("{" + key + "}", str(value))
    return template
"""
CART = """\
class Cart {
    void add(int count) {
        total += count * unitPrice();
        audit.record("added units", count);
    }

    void add(String code) {
        total += catalogue.find(code).price();
        audit.record("added units", code);
    }
}
"""


class Workspace:
    def __init__(self, host, root):
        self.host, self.root, self.caller = host, root, Caller(root=root, local=True)
        self.settle()

    def call(self, tool, **arguments):
        return self.host.tools.call(tool, arguments, self.caller)

    def settle(self):
        eventually(lambda: self.call("index_repo")["checkouts"][0]["state"] != "indexing")

    def change(self, files):
        """None removes a file."""
        write(self.root, {path: text for path, text in files.items() if text is not None})
        for path in (path for path, text in files.items() if text is None):
            (self.root / path).unlink()
        self.settle()

    def remember(self, *anchors, text="Zebras dislike this.", **more):
        return self.call("memory_store", information=text, anchors=list(anchors), **more)["id"]

    def anchor(self, memory_id):
        [anchor] = self.call("memory_get", id=memory_id)["anchors"]
        return anchor

    def where(self, memory_id):
        anchor = self.anchor(memory_id)
        return anchor["status"], ":".join(anchor[key] for key in ("path", "symbol") if key in anchor)

    def attached(self, query, **more):
        """Memory ids by the path of the hit."""
        results = self.call("context_search", query=query, **more)["results"]
        return {hit["path"]: [each["id"] for each in hit["memories"]] for hit in results if "memories" in hit}

    def listed(self, **filters):
        return {each["id"] for each in self.call("memory_list", **filters)["results"]}
