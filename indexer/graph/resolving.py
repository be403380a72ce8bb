"""Which definitions a reference may mean, by names, scopes and imports. Types are not inferred."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from indexer.graph.modules import Modules, Reach, local_name, module_of
from indexer.graph.occurrences import is_parameter
from indexer.graph.tree import CALLABLES, Definition, OutlinedFile, OutlineReader, is_distinctive, squash
from moorings_core import lexical, schema
from moorings_core.catalog import FileEntry
from moorings_core.languages import LANGUAGES, family
from moorings_core.outline import Import, Reference, Symbol

_RIVAL_FILES = 8
"""Of the files that define a name, only those nearest to the reference are read."""
_SELF = frozenset({"self", "this", "cls", "Self", "static", "__MODULE__"})
_DEFAULT_EXPORT = re.compile(
    rb"(?:export\s+default|module\.exports\s*=|export\s*=)\s*(?:(?:async|abstract|function\*?|class)\s+)*([\w$]+)"
)
_PASSED_ON = 5
"""Through how many files a re-export is followed."""
_GO_RECEIVER = re.compile(r"func \((\w+) ")


class Certainty(IntEnum):
    """How sure it is that a reference means a definition."""

    NAME = 1
    LIKELY = 2
    RESOLVED = 3


class _Fit(IntEnum):
    """How well a definition suits a reference. From IMPORTED on, it rules out whatever suits less."""

    NONE = 0
    NAME = 1
    NEAR = 2
    HINTED = 3
    IMPORTED = 4
    FILE = 5
    INHERITED = 6
    SCOPE = 7


class _Site(NamedTuple):
    file: OutlinedFile
    name: str
    qualifier: str
    scope: str
    """The qualified name of the symbol around it."""
    declared: tuple[str, ...]
    """If the qualifier is a parameter of that symbol, the other words of its declaration."""
    bindings: tuple[Import, ...]
    """The imports that give the qualifier, or the bare name."""


class Resolver:
    """Finds the definitions that a reference may mean."""

    def __init__(self, tree: OutlineReader) -> None:
        self.modules = Modules(tree)
        self._tree = tree
        self._bindings: dict[OutlinedFile, dict[str, list[Import]]] = {}
        self._rivals: dict[tuple[OutlinedFile, str, str], list[Definition]] = {}
        self._exports: dict[tuple[OutlinedFile, str], list[Definition]] = {}
        self._resolved: dict[tuple[object, ...], dict[Definition, Certainty]] = {}
        self._bases: dict[OutlinedFile, dict[str, set[str]]] = {}

    def true_name(self, file: OutlinedFile, reference: Reference) -> str:
        """The name before any `import … as`."""
        renamed = [] if reference.qualifier else self._bound(file).get(reference.name, [])
        return next((each.name for each in renamed if each.name not in ("", "default")), reference.name)

    def resolve(
        self, file: OutlinedFile, reference: Reference, also: Sequence[Definition] = ()
    ) -> dict[Definition, Certainty]:
        """`also` are weighed however many definitions share the name."""
        around = file.around(reference.line)
        key = file, reference.name, reference.qualifier, around, *also
        if key not in self._resolved:
            self._resolved[key] = self._resolve(file, reference, around, also)
        return self._resolved[key]

    def imported(
        self, file: OutlinedFile, name: str, also: Sequence[Definition], line: int = 0
    ) -> dict[Definition, Certainty]:
        """What a name means in the file or, given a line, in the import there, whatever that calls it."""
        named = (each for each in file.imports if line and name in (each.name, each.alias))
        nearest = min(named, key=lambda each: abs(each.line - line), default=None)
        local = (nearest and nearest.alias) or name
        return self.resolve(file, Reference(local, "", 0), also)

    def exported(self, file: OutlinedFile, name: str, depth: int = _PASSED_ON) -> list[Definition]:
        """What a module gives under a name: its own definition, or one that it imports and passes on."""
        if (key := (file, name)) not in self._exports:
            self._exports[key] = []  # which ends a cycle
            found = [Definition(file, each) for each in file.by_name.get(name, ()) if not each.container]
            if not found and depth:
                found = self._origins(
                    file, self._bound(file).get(name) or self._bound(file).get("*", ()), name, depth - 1
                )
            if not found and depth and file.import_rules == "node":
                pattern = (
                    _DEFAULT_EXPORT
                    if name == "default"
                    else re.compile(rb"([\w$]+) as %b\s*[,}]" % re.escape(name.encode()))
                )
                if local := pattern.search(self._tree.text(file.path)):
                    found = self.exported(file, local[1].decode(), depth - 1)
            self._exports[key] = found
        return self._exports[key]

    def _origins(
        self, file: OutlinedFile, imports: Sequence[Import], name: str, depth: int = _PASSED_ON
    ) -> list[Definition]:
        """The definitions that these imports give the file under a name."""
        found: list[Definition] = []
        for each in imports if file.import_rules in ("python", "node", "rust") else ():
            taken = each.name if each.name not in ("", "*") else "default" if each.alias == name else name
            found += [
                one
                for other in self.modules.files(file, each)
                if other is not file
                for one in self.exported(other, taken, depth)
            ]
        return found

    def _through_imports(self, site: _Site, written: Reference) -> list[Definition]:
        """What a name, or a module's member, is once re-exports are followed."""
        if not site.qualifier:
            return self._origins(site.file, site.bindings or self._bound(site.file).get("*", ()), written.name)
        whole = (each for each in site.bindings if site.file.import_rules in ("python", "node", "rust"))
        modules = [(each, other) for each in whole for other in self.modules.files(site.file, each)]
        return [
            found
            for each, other in modules
            if not each.name or (squash(each.name),) == module_of(other.path, other.language)[-1:]
            for found in self.exported(other, written.name)
        ]

    def _resolve(
        self, file: OutlinedFile, reference: Reference, around: Symbol | None, also: Sequence[Definition]
    ) -> dict[Definition, Certainty]:
        qualifier = reference.qualifier.lstrip("$@")
        if qualifier in LANGUAGES[file.language].plain_qualifiers.split():
            qualifier = ""
        if around and (receiver := _GO_RECEIVER.match(around.signature)) and receiver[1] == qualifier:
            qualifier = "self"
        bindings = tuple(self._bound(file).get(qualifier or reference.name, ()))
        if qualifier and bindings and any(is_parameter(qualifier, each) for each in file.enclosing(reference.line)):
            bindings = ()
        if qualifier:
            qualifier = next((each.name for each in bindings if each.alias and each.name), qualifier)
        scope, declared = (around.qualified, _declaration(around.signature, qualifier)) if around else ("", ())
        site = _Site(file, self.true_name(file, reference), qualifier, scope, declared, bindings)
        named = [each for each in also if each.symbol.name == site.name]
        fits = {each: fit for each in (*self._defined(site), *named) if (fit := self._fit(site, each))}
        if followed := self._through_imports(site, reference):
            fits = {each: fit for each, fit in fits.items() if fit > _Fit.IMPORTED} | dict.fromkeys(
                followed, _Fit.IMPORTED
            )
        fits = {each: fit for each, fit in fits.items() if each.symbol.kind != "declaration"} or fits
        best = max(fits.values(), default=_Fit.NONE)
        alone = len({each.key for each, fit in fits.items() if fit == best}) == 1
        if best >= _Fit.IMPORTED:
            return {
                each: Certainty.RESOLVED if alone else Certainty.LIKELY for each, fit in fits.items() if fit == best
            }
        likely = alone and (best == _Fit.HINTED or is_distinctive(site.name) or (best == _Fit.NEAR and not qualifier))
        return {each: Certainty.LIKELY if likely and fit == best else Certainty.NAME for each, fit in fits.items()}

    def _bound(self, file: OutlinedFile) -> dict[str, list[Import]]:
        """Imports by the name that they give. Those that give all of a module's names are under `*`."""
        if file not in self._bindings:
            bound = self._bindings[file] = {}
            for each in file.imports:
                name = local_name(each, file.language)
                bound.setdefault("*" if name == "." else name, []).append(each)
                if "imports_open" in file.traits and not each.alias:
                    bound.setdefault("*", []).append(each)
        return self._bindings[file]

    def _defined(self, site: _Site) -> list[Definition]:
        file, key = site.file, (site.file, site.name, site.qualifier)

        def nearness(entry: FileEntry) -> tuple[bool, bool, bool]:
            mentioned = [part in file.mentions for part in ("", "", *module_of(entry.path, entry.language))[-2:]]
            return mentioned[1], entry.path.rpartition("/")[0] == file.folder, mentioned[0]

        if key not in self._rivals:
            entries = []
            for name in (site.name, f"{site.qualifier}.{site.name}")[: 1 + site.qualifier[:1].isupper()]:
                holders = self._tree.holders(schema.DEFINES_FIELD, name)
                akin = [each for each in holders if family(each.language) == family(file.language)]
                entries += sorted(akin, key=nearness, reverse=True)[:_RIVAL_FILES]
            files = dict.fromkeys([file, *self._tree.files(entries)])
            self._rivals[key] = [Definition(each, s) for each in files for s in each.by_name.get(site.name, ())]
        return self._rivals[key]

    def _fit(self, site: _Site, definition: Definition) -> _Fit:
        symbol, kind = definition.symbol, family(site.file.language)
        is_constructor = definition.is_named_constructor and symbol.kind in (*CALLABLES, "declaration")
        if kind != family(definition.file.language) or is_constructor:
            return _Fit.NONE
        if not site.qualifier:
            return self._bare(site, definition)
        if site.qualifier in _SELF or site.qualifier == LANGUAGES[site.file.language].super_name:
            return self._member(site, definition) if symbol.container else _Fit.NONE
        return self._qualified(site, definition)

    def _member(self, site: _Site, definition: Definition) -> _Fit:
        """Of the class around the reference."""
        if _is_within(site.scope, definition.symbol):
            if site.qualifier == LANGUAGES[site.file.language].super_name:
                return _Fit.NONE
            if definition.file is site.file:
                return _Fit.SCOPE
            if "one_file_classes" not in site.file.traits:
                return _Fit.INHERITED
        inherited = any(definition.owner in self._bases_of(site.file).get(each, ()) for each in site.scope.split("."))
        return _Fit.FILE if inherited else _Fit.NAME

    def _bare(self, site: _Site, definition: Definition) -> _Fit:
        file, (other, symbol) = site.file, definition
        traits = file.traits
        is_member = symbol.kind == "method" or (bool(symbol.container) and "module_members" in traits)
        if other is file and symbol.container and not is_member and _is_within(site.scope, symbol):
            return _Fit.SCOPE
        if other is file and is_member and site.scope == symbol.container and "no_field_symbols" in traits:
            return _Fit.SCOPE  # in the class's own body
        inherited = self._member(site, definition) if is_member and "explicit_self" not in traits else _Fit.NONE
        if inherited > _Fit.NAME or (is_member and "explicit_self" in traits):
            return inherited
        if other is file and not symbol.container:
            return _Fit.FILE
        if site.bindings:
            reach = self._reach(file, site.bindings, other)
            if symbol.container and "imports_top_names" in traits:
                return _Fit.NONE
            return _Fit.IMPORTED if reach >= Reach.PACKAGE else _Fit.HINTED if reach else _Fit.NONE
        everything = self._reach(file, self._bound(file).get("*", ()), other)
        if symbol.container and "headers" not in traits:
            if everything == Reach.FILE and "static_imports" in traits:
                return _Fit.IMPORTED
            return _Fit.NONE if "needs_import" in traits else _Fit.NAME
        if everything >= Reach.PACKAGE or ("shared_folder" in traits and other.folder == file.folder):
            return _Fit.NAME if is_member else _Fit.IMPORTED
        if "needs_import" in traits:
            is_script = file.import_rules == "node" and not file.imports and not other.imports
            return _Fit.NEAR if everything or is_script else _Fit.NONE
        if symbol.signature.startswith(("static ", "local ")) and not other.path.endswith((".h", ".hpp")):
            return _Fit.NONE
        return _Fit.NAME if is_member or file.import_rules == "jvm" else _Fit.NEAR

    def _qualified(self, site: _Site, definition: Definition) -> _Fit:
        file, (other, symbol), qualifier = site.file, definition, site.qualifier
        reach, module = self._reach(file, site.bindings, other), module_of(other.path, other.language)
        if qualifier == definition.owner:
            if other is file:
                return _Fit.FILE
            visible = reach if site.bindings else self._reach(file, self._bound(file).get("*", ()), other)
            origins = (
                self._origins(file, site.bindings, local_name(site.bindings[0], file.language)) if site.bindings else []
            )
            if (
                visible >= Reach.PACKAGE
                or any(each.file is other for each in origins)
                or (other.folder == file.folder and not site.bindings)
            ):
                return _Fit.IMPORTED
            return _Fit.HINTED if reach or not site.bindings or "global_classes" in file.traits else _Fit.NONE
        is_module = any(not each.name or (squash(each.name),) == module[-1:] for each in site.bindings)
        if reach >= Reach.PACKAGE and is_module and (not symbol.container or "module_objects" in file.traits):
            return _Fit.IMPORTED
        if not symbol.container:
            if reach and (is_module or file.import_rules == "rust"):
                return _Fit.NEAR
            if (squash(qualifier),) == module[-1:] and not site.bindings and file.import_rules != "go":
                return _Fit.HINTED
            extends = "extensions" in file.traits or qualifier in ("crate", "super")
            return _Fit.NAME if extends and not site.bindings else _Fit.NONE
        if definition.owner in site.declared:
            return _Fit.HINTED
        if site.bindings and (not reach or file.import_rules == "go"):
            return _Fit.NONE
        if qualifier[0].isupper() and not qualifier.isupper() and "capitalised_values" not in file.traits:
            return _Fit.NONE
        owner = squash(definition.owner)
        if squash(qualifier).endswith(owner) or (len(qualifier) > 3 and owner.endswith(squash(qualifier))):
            return _Fit.NEAR if site.declared else _Fit.HINTED
        return _Fit.NEAR if owner in file.mentions or other is file else _Fit.NAME

    def _reach(self, file: OutlinedFile, imports: Sequence[Import], other: OutlinedFile) -> Reach:
        return max((self.modules.reach(file, each, other) for each in imports), default=Reach.NONE)

    def _bases_of(self, file: OutlinedFile) -> dict[str, set[str]]:
        """By a class's name, the names that it refers to outside its members."""
        if file not in self._bases:
            bases = self._bases[file] = {}
            for reference in file.references:
                if (around := file.around(reference.line)) and around.kind not in CALLABLES:
                    bases.setdefault(around.name, set()).add(self.true_name(file, reference))
        return self._bases[file]


def _declaration(signature: str, name: str) -> tuple[str, ...]:
    """`Cart` for `cart` in any of `(Cart cart)`, `(cart: &Cart)` and `(cart *Cart)`."""
    parameters = map(lexical.identifiers, re.split(r"[(),]", signature)[1:] if name and name in signature else ())
    return next((tuple(word for word in words if word != name) for words in parameters if name in words), ())


def _is_within(scope: str, symbol: Symbol) -> bool:
    return f"{scope}.".startswith(f"{symbol.container}.")
