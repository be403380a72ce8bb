"""One memory as a Markdown file: YAML front matter, the public text, and a list of [[links]]."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import yaml

from moorings_core.errors import MooringsError
from moorings_core.store.base import Payload

CONFIRMED = "confirmed"
"""The key of an anchor under which it stands as it is stored."""
_OWN = "moorings"
"""The key of the front matter under which stands what is not metadata."""
_LINKS = "<!-- links -->"
_LINK = re.compile(r"[-*+] +(?:([\w-]+):? +)?\[\[([^\]|]+)(?:\|[^\]]*)?\]\](?: +\((\d(?:\.\d+)?)\))?")
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_TITLE_CHARACTERS = 80


class NoteLink(NamedTuple):
    """A link as a Markdown file has it."""

    type: str
    to: str
    weight: float
    title: str = ""


class Note(NamedTuple):
    """A memory as a Markdown file has it."""

    text: str
    metadata: Payload
    id: str | None = None
    revision: int | None = None
    state: str = "active"
    anchors: Sequence[Payload] = ()
    links: Sequence[NoteLink] = ()


class _Loader(yaml.SafeLoader):
    """Dates stay text, as in JSON. Aliases are refused, because a few lines of them can expand without end."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases (*name) are not supported")
        return super().compose_node(parent, index)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def title(text: str) -> str:
    """A first line, without the characters that would end a link or start markup."""
    return " ".join(re.sub(r"[\[\]|<>#`\\]", " ", text.strip().partition("\n")[0][:_TITLE_CHARACTERS]).split())


def render(note: Note) -> str:
    clashing = {key: value for key, value in note.metadata.items() if key.lower() in ("id", _OWN)}
    own = {"revision": note.revision, "state": note.state, "anchors": list(note.anchors), "metadata": clashing}
    front = {
        "id": note.id,
        **{key: value for key, value in note.metadata.items() if key not in clashing},
        _OWN: {key: value for key, value in own.items() if value},
    }
    links = [
        f"- {link.type} [[{link.to}{'|' * bool(link.title)}{link.title}]] ({link.weight:g})" for link in note.links
    ]
    ending = f"\n{_LINKS}\n" + "".join(f"{line}\n" for line in links) if links or _LINKS in note.text else ""
    return f"---\n{yaml.safe_dump(front, allow_unicode=True, sort_keys=False)}---\n\n{note.text}\n{ending}"


def parse(text: str) -> Note:
    """A file without front matter is a new memory."""
    front: Any = {}
    body = text.lstrip()
    if _FENCE.match(body):
        parts = _FENCE.split(body, 2)
        if len(parts) < 3:
            raise MooringsError("The front matter has no closing line of ---.")
        try:
            front, body = yaml.load(parts[1].replace(":\u00a0", ": "), _Loader) or {}, parts[2]
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise MooringsError(f"The front matter is not valid YAML: {' '.join(str(error).split())[:300]}") from None
    if not isinstance(front, dict):
        raise MooringsError("The front matter must be keys and values.")
    front = {key.lower() if key.lower() in ("id", _OWN) else key: front[name] for name in front if (key := str(name))}
    memory_id, own = front.pop("id", None), front.pop(_OWN, None) or {}
    if memory_id and not own and not _ID.fullmatch(str(memory_id).strip()):  # another tool's, such as `id: intro`
        front["id"], memory_id = memory_id, None
    kinds = {"revision": int, "state": str, "anchors": list, "metadata": dict}
    if not isinstance(own, dict) or not all(isinstance(value, kinds.get(key, ())) for key, value in own.items()):
        raise MooringsError(f"'{_OWN}' in the front matter holds only revision, state, anchors and metadata.")
    prose, marker, listed = body.rpartition(_LINKS)
    return Note(
        (prose if marker else body).strip(),
        front | own.get("metadata", {}),
        str(memory_id) if memory_id else None,
        own.get("revision"),
        own.get("state", "active").lower(),
        own.get("anchors", ()),
        [_link(line.strip()) for line in listed.split("\n") if marker and line.strip()],
    )


def _link(line: str) -> NoteLink:
    match = _LINK.fullmatch(line)
    if not match or float(match[3] or 0) > 1:
        raise MooringsError(f"After {_LINKS}, each line must be like `- related_to [[ID]] (0.5)`, not {line[:60]!r}.")
    return NoteLink((match[1] or "related_to").lower(), match[2].strip(), float(match[3] or 0.5))
