"""Every use of some definitions, called or not."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from indexer.graph.modules import module_of
from indexer.graph.occurrences import Occurrence, is_parameter, occurrences
from indexer.graph.resolving import Certainty, Resolver
from indexer.graph.tree import CALLABLES, Definition, OutlinedFile, OutlineReader, is_under
from indexer.roles import roles_of
from indexer.stored_unit import TYPES
from moorings_core import lexical, schema
from moorings_core.catalog import FileEntry
from moorings_core.languages import LANGUAGES, PROSE, family
from moorings_core.outline import Reference, Symbol

READ_FILES = 200
"""The most files read to find definitions, and again to find their users."""
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "init", "__construct")


@dataclass
class GraphHit:
    """A definition, or a place that uses one."""

    file: OutlinedFile
    symbol: Symbol | None
    match: Certainty | None = None
    lines: list[int] = field(default_factory=list)
    """Of the uses or imports."""
    depth: int = 0
    """How many uses lead from it to the symbol that was asked about, where several may."""
    title: str = ""
    """Of a test that has a description and no name."""

    def note(self, match: Certainty, line: int) -> None:
        """The line of the surest match comes first."""
        if line not in self.lines:
            self.lines.insert(0 if self.match and match > self.match else len(self.lines), line)
        self.match = max(match, self.match or match)


def ordered(hits: Iterable[GraphHit]) -> list[GraphHit]:
    def rank(each: GraphHit) -> tuple[bool, bool, int, str, int]:
        aside = bool(roles_of(each.file.path, each.file.language))
        return each.match == Certainty.NAME, aside, -(each.match or 0), each.file.path, each.lines[0]

    return sorted(hits, key=rank)


def with_classes(definitions: Sequence[Definition]) -> list[Definition]:
    """A constructor is used by its class's name."""
    constructors = (each for each in definitions if each.symbol.name in _CONSTRUCTORS or each.is_named_constructor)
    return list(dict.fromkeys([*definitions, *(owner for each in constructors for owner in each.owners())]))


class Uses:
    """Finds uses in one checkout, in the files whose text holds the name."""

    def __init__(self, tree: OutlineReader, resolver: Resolver, most_files: int | None = None) -> None:
        self.partial = False
        """Whether there were more files than are read."""
        self.unseen: list[tuple[str, int]] = []
        """The files and lines that hold the name as text: in a string, a comment or a file that is not parsed."""
        self.ruled_out = 0
        """How many places have the name for something else."""
        self._tree = tree
        self._resolver = resolver
        self._most_files = most_files or READ_FILES

    def within(self, most_files: int) -> "Uses":
        """Another, which keeps its own notes."""
        return Uses(self._tree, self._resolver, most_files)

    def of(self, targets: Sequence[Definition], under: str = "", *, calls: bool = False) -> list[GraphHit]:
        """With `calls`, imports are left out, as are uses of a type that neither make one nor derive from it."""
        names = list(dict.fromkeys(each.symbol.name for each in targets))
        hits: dict[tuple[OutlinedFile, Symbol | None, Certainty | None], GraphHit] = {}
        importers = [each for each in self._default_importers(targets) if is_under(each.path, under)]
        defaults = ["default", ""] if importers else []
        for name in names:  # it grows by the names that re-exports give
            entries = [each for each in self._tree.candidates(name) if is_under(each.path, under)]
            self._note_unparsed(name, entries)
            for file in self._nearest(name, entries, importers, targets):
                aliases = self._aliases(file, targets, [*names, *defaults])
                names += [each for each in aliases if each not in names and _passes_on(file)]
                for reference, match in self._in_file(file, {name, *aliases}, targets, calls):
                    around = file.around(reference.line)
                    key = file, around, None if calls else match
                    hits.setdefault(key, GraphHit(file, around)).note(match, reference.line)
        return ordered(hits.values())

    def _in_file(
        self, file: OutlinedFile, names: set[str], targets: Sequence[Definition], calls: bool
    ) -> Iterator[tuple[Reference, Certainty]]:
        called = {(each.name, each.line): each for each in file.references if each.name in names}
        is_type = all(
            each.symbol.kind in (*TYPES, "declaration") or each.symbol.name in _CONSTRUCTORS for each in targets
        )
        is_field = any(each.symbol.kind in ("variable", "constant") and each.symbol.container for each in targets)
        for name in sorted(names):
            found = list(occurrences(file, self._tree.text(file.path), name))
            is_global = b"global %b" % name.encode(errors="replace") in self._tree.text(file.path)
            shadowed = [] if is_type or is_global else _shadowed(file, name, found, targets)
            written = {each.reference.line for each in found if each.role != "text"}
            found += [
                Occurrence(each, "use") for key, each in called.items() if key[0] == name and key[1] not in written
            ]
            for reference, role in found:
                if role == "text" or (role == "quoted type" and not is_type):
                    self.unseen.append((file.path, reference.line))
                    continue
                if any(
                    not each.symbol.fingerprint and (each.file, each.symbol.start_line) == (file, reference.line)
                    for each in targets
                ):
                    continue  # a field's own line
                if calls and (role == "import" or (is_type and (name, reference.line) not in called)):
                    continue
                if role == "key":
                    reference = reference._replace(qualifier="?")
                local = not reference.qualifier and any(reference.line in each for each in shadowed)
                if local or (role == "key" and not is_field):
                    meant = {}
                elif role == "import":
                    meant = self._resolver.imported(file, name, targets, reference.line)
                else:
                    meant = self._resolver.resolve(file, reference, targets)
                if match := max((meant[each] for each in targets if each in meant), default=None):
                    yield reference, match
                else:
                    self.ruled_out += 1

    def _aliases(self, file: OutlinedFile, targets: Sequence[Definition], names: list[str]) -> list[str]:
        """The other names that the file gives them, by importing one of these."""
        renamed = (each.alias for each in file.imports if each.alias and each.name in names)
        return [each for each in renamed if not self._resolver.imported(file, each, targets).keys().isdisjoint(targets)]

    def _default_importers(self, targets: Sequence[Definition]) -> list[FileEntry]:
        """They may call a default export anything."""
        files = [each.file for each in targets if each in self._resolver.exported(each.file, "default")]
        stems = " ".join(part for file in files for part in file.path.rpartition(".")[0].split("/")[-2:])
        return self._tree.holders(schema.IMPORTS_FIELD, *lexical.identifiers(stems.lower())) if files else []

    def _note_unparsed(self, name: str, entries: list[FileEntry]) -> None:
        unparsed = [each for each in entries if each.language not in PROSE and not LANGUAGES[each.language].grammar]
        for entry in islice(self._tree.mentioning(name, unparsed), self._most_files):
            text = self._tree.text(entry.path)
            if found := re.search(rb"\b%b\b" % re.escape(name.encode(errors="replace")), text):
                self.unseen.insert(0, (entry.path, text.count(b"\n", 0, found.start()) + 1))

    def _nearest(
        self, name: str, entries: list[FileEntry], importers: list[FileEntry], targets: Sequence[Definition]
    ) -> list[OutlinedFile]:
        """If there are too many to read, those that name a target's class or module come first."""
        families, most = {family(each.file.language) for each in targets}, self._most_files
        code = [entry for entry in entries if family(entry.language) in families]
        if len(code) > most:
            words = {
                word for each in targets for word in (each.owner, *module_of(*each.file.indexed[1:3])[-1:]) if word
            }
            fields = (schema.IMPORTS_FIELD, schema.REFERS_FIELD)
            aware = {entry.id for each in fields for entry in self._tree.holders(each, *sorted(map(str.lower, words)))}
            aware |= {each.file.indexed.id for each in targets}
            folders = {each.file.folder for each in targets}
            code.sort(
                key=lambda entry: (entry.id not in aware, entry.path.rpartition("/")[0] not in folders, entry.path)
            )
        akin = [entry for entry in importers if family(entry.language) in families]
        found = list(dict.fromkeys([*islice(self._tree.mentioning(name, code), most + 1), *akin]))
        self.partial |= len(found) > most
        return self._tree.files(found[:most])


def _passes_on(file: OutlinedFile) -> bool:
    """Whether it is there to export what it imports."""
    return not file.symbols or module_of(file.path, file.language) == module_of(f"{file.folder}.x", "text")


def _shadowed(file: OutlinedFile, name: str, found: list[Occurrence], targets: Sequence[Definition]) -> list[range]:
    """The lines of the functions that have a parameter or a local of this name."""
    if not any(not each.reference.qualifier for each in found):
        return []
    binding = {file.around(each.reference.line) for each in found if each.role == "binding"}
    own = [each.symbol for each in targets if each.file is file]
    return [
        range(each.start_line, each.end_line + 1)
        for each in file.symbols
        if each in binding or (each.kind in CALLABLES and is_parameter(name, each))
        if not any(each.start_line <= target.start_line <= each.end_line for target in own)
    ]
