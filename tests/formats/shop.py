"""The project that the fixtures' memories are about. They are anchored to this very text, so it never changes."""

from pathlib import Path

REMOTE = "https://example.com/team/shop.git"
PASSPHRASE = "open sesame"
FILES = {
    "cart.py": '''\
class Cart:
    def __init__(self):
        self.lines = []

    def total(self):
        """The price of everything in the cart."""
        return sum(line.price * line.count for line in self.lines)
''',
    "README.md": "# Shop\n\nA cart and a till.\n",
}


def fixture_folder(version):
    return Path(__file__).parents[1] / "fixtures" / f"format-{version}"
