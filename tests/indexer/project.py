"""A checkout under a running indexer, for tests."""

import itertools
import shutil

from moorings_core import schema
from moorings_core.repos.scope import Caller
from moorings_core.store.base import scan
from moorings_core.store.filters import AllOf, Eq, HasId, In
from tests.support import eventually

SHOP = {
    "src/auth.py": (
        '"""Signing in."""\n\n\nclass Session:\n    """A signed-in user."""\n\n    def refresh(self, token):\n'
        '        """Exchange an expired token for a new one."""\n        claims = decode_claims(token)\n'
        "        return issue_token(claims.subject, lifetime=3600)\n\n\n"
        'def hash_password(password):\n    """Hash with scrypt and a random salt."""\n    return scrypt(password)\n'
    ),
    "src/billing/invoice.ts": (
        "/** Add up an invoice's lines, with tax. */\nexport function computeInvoiceTotal(lines: Line[]): number {\n"
        "  return lines.reduce((sum, line) => sum + line.price * (1 + line.tax), 0);\n}\n"
    ),
    "src/retry.go": (
        "package shop\n\n// Backoff waits longer after each failed attempt.\n"
        "func Backoff(attempt int) time.Duration {\n\treturn time.Second << attempt\n}\n"
    ),
    "tests/test_auth.py": "def test_refresh_of_an_expired_token():\n    assert Session().refresh(expired_token)\n",
    "README.md": "# Shop\n\n## Tokens\n\nAn expired token is exchanged through refresh.\n",
}


class Project:
    _copies = itertools.count()

    def __init__(self, host, root, **caller):
        self.host, self.root = host, root
        self.caller = Caller(root=root, local=True, **caller)

    def call(self, tool, **arguments):
        return self.host.tools.call(tool, arguments, self.caller)

    def search(self, query, **arguments):
        return self.call("context_search", query=query, **arguments)["results"]

    def paths(self, query, **arguments):
        return [hit["path"] for hit in self.search(query, **arguments) if hit["source"] == "code"]

    def status(self):
        return self.call("index_status")["checkouts"][0]

    def check(self):
        self.call("index_repo")
        eventually(lambda: self.status()["state"] != "indexing")
        return self

    def embed(self):
        self.check()
        eventually(lambda: self.status()["state"] == "ready" and self.host.index.vectors.complete, 180)
        return self

    def stored(self):
        checkout = self.host.engine.registry.checkout_id(self.root)
        where = AllOf(Eq(schema.CHECKOUT, checkout), In(schema.KIND, ["file", "code"]))
        return list(scan(self.host.engine.collection.code, where))

    def points_of(self, path):
        """As a filter by id, since a server in strict mode changes nothing by a field without an index."""
        return HasId([each.id for each in self.stored() if each.payload["metadata"]["path"] == path])

    def files(self):
        return {
            each.payload["metadata"]["path"] for each in self.stored() if each.payload["metadata"]["kind"] == "file"
        }

    def text(self):
        return "\n".join(each.payload["information"] for each in self.stored())

    def points(self):
        """Without what names the checkout or the moment, so that two indexes can be compared."""
        found = {}
        for each in self.stored():
            metadata = {k: v for k, v in each.payload["metadata"].items() if k not in ("checkout", "repo")}
            state = {k: v for k, v in each.payload["state"].items() if k not in ("file", "stamp", "file_in", "recipe")}
            found[metadata["path"], schema.ordinal_of(each.id)] = each.payload["information"], metadata, state
        return found

    def fresh_points(self):
        """What a first index of the same files gives."""
        copy = self.root.with_name(f"{self.root.name}-copy-{next(self._copies)}")
        shutil.copytree(self.root, copy, symlinks=True)
        points = Project(self.host, copy).check().points()
        self.host.tools.call("repo_forget", {"repo": str(copy)}, self.caller)
        return points
