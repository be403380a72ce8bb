"""The questions about a symbol, in one checkout."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.graph.modules import Reach, ends_alike, local_name, module_of, split
from indexer.graph.occurrences import occurrences
from indexer.graph.resolving import Certainty, Resolver
from indexer.graph.tree import Definition, OutlinedFile, OutlineReader, is_under, squash
from indexer.graph.uses import READ_FILES, GraphHit, Uses, ordered, with_classes
from indexer.roles import roles_of
from indexer.stored_unit import TYPES
from moorings_core import lexical, schema
from moorings_core.catalog import FileEntry
from moorings_core.languages import LANGUAGES, family
from moorings_core.outline import DEFINITION_WEIGHTS, Import, Reference, Symbol

CALLED_NAMES = 200
"""The most different names followed from one definition."""
_GUESSES = 3
"""A call that may mean more definitions than this, by name alone, is unresolved."""
_RECEIVER = re.compile(r"(?:^func )?\((?:\w+ )?\*?(\w+)(?:\[.*?\])?\)(?=[. ]\w)")
"""As Go writes it: `(*Ring).Rotate`."""
_SEPARATOR = re.compile(r"::|->|[.:\\]|(?<=\w)#")


class SymbolQuery(NamedTuple):
    """The symbol that a lookup is about, and where to look."""

    text: str
    path: str
    """The file or folder that defines it, or the end of that path."""
    under: str
    """The folder that results must be in."""

    @property
    def parts(self) -> list[str]:
        name = self.text.strip("`")
        name = _RECEIVER.sub(r"\1", name)
        name = name if "operator" in name else name.partition("(")[0]
        return [part for part in _SEPARATOR.split(name) if part] or [self.text]


class Lookup:
    """Answers the graph's questions about one symbol in one checkout."""

    def __init__(self, tree: OutlineReader, wanted: SymbolQuery) -> None:
        self.tree = tree
        self.partial = False
        """Whether a limit on reading was met."""
        self.unresolved: list[str] = []
        """Names that were called, and that nothing here defines, or too many things."""
        self._wanted = wanted
        self._resolver = Resolver(tree)
        self.uses = Uses(tree, self._resolver)
        self.definitions = self._definitions() or self._fields()

    def definition(self) -> list[GraphHit]:
        return [GraphHit(*each) for each in self.definitions if self._is_under(each.file.path)]

    def references(self) -> list[GraphHit]:
        return self._users(calls=False)

    def callers(self) -> list[GraphHit]:
        return self._users(calls=True)

    def subjects(self) -> list[Definition]:
        """The definitions, or else all that is defined in the files that are named."""
        if files := self.modules():
            self.definitions = []
            return [Definition(file, each) for file in files for each in file.symbols if not each.container]
        return self.definitions

    def _users(self, *, calls: bool) -> list[GraphHit]:
        """What has no definition here is matched by name alone."""
        if self.definitions:
            return self.uses.of(with_classes(self.definitions), self._wanted.under, calls=calls)
        *owners, last = self._wanted.parts
        hits: dict[tuple[OutlinedFile, Symbol | None], GraphHit] = {}
        parsed = [each for each in self.tree.candidates(last) if LANGUAGES[each.language].grammar]
        for file in self._nearest(list(self.tree.mentioning(last, parsed))):
            imports = (each for each in file.imports if each.name == last)
            imported = any(split(each.module)[-1:] == split(".".join(owners))[-1:] for each in imports)
            for reference, role in occurrences(file, self.tree.text(file.path), last) if last.isidentifier() else ():
                if role == "text":
                    self.uses.unseen.append((file.path, reference.line))
                elif (role == "use" or not calls) and (owners[-1:] in ([], [reference.qualifier]) or imported):
                    around = file.around(reference.line)
                    hits.setdefault((file, around), GraphHit(file, around)).note(Certainty.NAME, reference.line)
        return ordered(hits.values())

    def _fields(self) -> list[Definition]:
        """Outlines leave most fields out, so `Owner.name` is looked for in its owner's text."""
        *owners, name = self._wanted.parts
        if not owners or not name.isidentifier():
            return []
        self._wanted, asked = self._wanted._replace(text=".".join(owners)), self._wanted
        types, self._wanted = [each for each in self._definitions() if each.symbol.kind in TYPES], asked
        found = []
        for file, owner in types:
            for reference, role in occurrences(file, self.tree.text(file.path), name):
                is_own = reference.qualifier in ("self", "this") or (
                    not reference.qualifier and file.around(reference.line) == owner
                )
                if is_own and role != "text" and owner.start_line <= (line := reference.line) <= owner.end_line:
                    signature = self.tree.lines(file, line, line)[0].strip()[:200]
                    found.append(
                        Definition(file, Symbol(name, owner.qualified, "variable", line, line, signature, "", ""))
                    )
                    break
        return found

    def callees(self) -> list[GraphHit]:
        """In the order of their first call. Where a call may mean several things, only the best are given."""
        found: dict[tuple[str, str], GraphHit] = {}
        followed: set[str] = set()
        for file, symbol in self.definitions:
            for reference in file.references:
                if not symbol.start_line <= reference.line <= symbol.end_line:
                    continue
                if reference.name not in followed and len(followed) >= CALLED_NAMES:
                    self.partial = True
                    continue
                followed.add(reference.name)
                meant = self._resolver.resolve(file, reference)
                best = max(meant.values(), default=None)
                chosen = [each for each, match in meant.items() if match == best]
                if best == Certainty.NAME and len({each.key for each in chosen}) > _GUESSES:
                    chosen = []
                for each in chosen:
                    if best and self._is_under(each.file.path):
                        found.setdefault(each.key, GraphHit(*each)).note(best, reference.line)
                if not chosen:
                    self.unresolved.append(f"{reference.qualifier}.{reference.name}".lstrip("?."))
        return sorted(found.values(), key=lambda each: each.match == Certainty.NAME)

    def importers(self) -> list[GraphHit]:
        """Of a symbol, a file or a module. A module that is not here is matched by name alone."""
        modules = self.modules()
        targets = self.definitions = [] if modules else self.definitions
        words = {word for each in targets for word in each.symbol.qualified.split(".")}
        for file in [*modules, *(each.file for each in targets)]:
            words.update([*file.path.rpartition(".")[0].split("/")[-2:], *module_of(file.path, file.language)[-1:]])
            if file.import_rules == "go":
                words.update((self._resolver.modules.go_package(file.folder) or "").split("/")[-1:])
        words.update(self._resolver.modules.other_names([*modules, *(each.file for each in targets)]))
        terms = sorted(set(lexical.identifiers(" ".join(words or [self._wanted.text]).lower())))
        found: dict[OutlinedFile, GraphHit] = {}
        for file in self._nearest(self.tree.holders(schema.IMPORTS_FIELD, *terms) if terms else [], targets):
            for each in file.imports:
                matches = [self._takes(file, each, target) for target in targets]
                if any(self._resolver.modules.reach(file, each, module) >= Reach.PACKAGE for module in modules):
                    matches.append(Certainty.RESOLVED)
                if not (targets or modules) and _holds((*split(each.module), squash(each.name)), self._wanted.text):
                    matches.append(Certainty.NAME)
                if match := max(filter(None, matches), default=None):
                    found.setdefault(file, GraphHit(file, None)).note(match, each.line)
        return ordered(found.values())

    def _takes(self, file: OutlinedFile, imported: Import, target: Definition) -> Certainty | None:
        """By its name or its class's, or with its whole module."""
        reach = self._resolver.modules.reach(file, imported, target.file)
        names = target.symbol.qualified.split(".")
        local = local_name(imported, file.language)
        if self._resolver.imported(file, local, [target]).get(target) == Certainty.RESOLVED:
            return Certainty.RESOLVED
        if (imported.name or imported.alias) in names and reach:
            if reach >= Reach.PACKAGE:
                return Certainty.RESOLVED
            meant = self._resolver.resolve(file, Reference(local_name(imported, file.language), "", imported.line))
            return None if Certainty.RESOLVED in meant.values() else Certainty.LIKELY  # else it is re-exported
        whole = imported.name in ("", "*") or (squash(imported.name),) == module_of(*target.file.indexed[1:3])[-1:]
        declares = file.import_rules == "rust" and not imported.name  # `mod a;` brings in no names
        if reach < Reach.PACKAGE or declares or not (whole or {"imports_open", "shared_folder"}.issubset(file.traits)):
            return None
        if any(squash(name) in file.mentions for name in names):
            return Certainty.RESOLVED
        return Certainty.LIKELY if reach == Reach.FILE or local_name(imported, file.language) == "*" else None

    def _definitions(self) -> list[Definition]:
        parts = self._wanted.parts
        spellings = dict.fromkeys([".".join(parts[-2:]).lower(), parts[-1].lower()])
        entries = [entry for name in spellings for entry in self.tree.holders(schema.DEFINES_FIELD, name)]
        if place := self._wanted.path:
            entries = [entry for entry in entries if f"/{place}/" in f"/{entry.path}/"]
        owner = squash(parts[-2]) if len(parts) > 1 else None
        owned = {entry.id for entry in self.tree.holders(schema.DEFINES_FIELD, next(iter(spellings)))}
        entries = [each for each in entries if each.id in owned or owner in module_of(each.path, each.language)]
        entries.sort(key=lambda entry: not self._is_under(entry.path))
        found = [
            Definition(file, symbol)
            for file in self._read(entries)
            for symbol in file.symbols
            if symbol.name.lower() == parts[-1].lower() and symbol.kind != "section"
        ]
        preferences = (
            lambda each: "secondary" not in roles_of(each.file.path, each.file.language),
            lambda each: len(parts) == 1 or _fits(parts[:-1], each, whole=True),
            lambda each: each.symbol.name == parts[-1],
            lambda each: each.symbol.name != each.owner or len(parts) > 1,
            lambda each: len(parts) == 1 or each.symbol.qualified == ".".join(parts),
            lambda each: each.symbol.kind != "declaration",
        )
        found = [each for each in found if _fits(parts[:-1], each, whole=False)]
        for preferred in preferences:
            found = list(filter(preferred, found)) or found
        return sorted(found, key=_rank)

    def modules(self) -> list[OutlinedFile]:
        """The files that the text names, by the end of their path or as a module. In Go, a folder is one."""
        text, parts = "/" + self._wanted.text.removeprefix("./"), split(self._wanted.text)
        is_path = "/" in self._wanted.text or self._wanted.text in self.tree.catalog.by_path
        if not parts or (not is_path and any(each.symbol.name == self._wanted.parts[-1] for each in self.definitions)):
            return []
        return self._read(
            entry
            for entry in self.tree.catalog.entries()
            if f"/{entry.path}".endswith(text)
            or (LANGUAGES[entry.language].imports == "go" and f"/{entry.path}".rpartition("/")[0].endswith(text))
            or (parts[-1] in squash(entry.path) and module_of(entry.path, entry.language)[-len(parts) :] == parts)
        )

    def _nearest(self, entries: list[FileEntry], targets: Sequence[Definition] = ()) -> list[OutlinedFile]:
        families = {family(each.file.language) for each in targets}
        return self._read(
            e for e in entries if self._is_under(e.path) and (not families or family(e.language) in families)
        )

    def _read(self, entries: Iterable[FileEntry]) -> list[OutlinedFile]:
        distinct = list(dict.fromkeys(entries))
        self.partial |= len(distinct) > READ_FILES
        return self.tree.files(distinct[:READ_FILES])

    def _is_under(self, path: str) -> bool:
        return is_under(path, self._wanted.under)


def _fits(owners: list[str], definition: Definition, *, whole: bool) -> bool:
    """The owners are its containers, after its module or package. Unless `whole`, some may be left out."""
    file, wanted = definition.file, [squash(each) for each in owners if each not in ("crate", "self")]
    containers = split(definition.symbol.container)
    module = module_of(file.path, file.language)
    if whole:
        return any(ends_alike(tuple(wanted), (*each, *containers)) for each in (module, split(file.folder)))
    if "free_namespaces" in file.traits and containers:
        wanted = wanted[-len(containers) :]
    remaining = iter((*module, *containers))
    return all(each in remaining for each in wanted)


def _holds(parts: tuple[str, ...], text: str) -> bool:
    wanted = split(text)
    return bool(wanted) and any(parts[at : at + len(wanted)] == wanted for at in range(len(parts)))


def _rank(definition: Definition) -> tuple[bool, float, str, int]:
    file, symbol = definition
    return bool(roles_of(file.path, file.language)), -DEFINITION_WEIGHTS[symbol.kind], file.path, symbol.start_line
