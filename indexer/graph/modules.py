"""Which files an import means, going by paths. Of build configuration, go.mod and what packages.py reads count."""

import posixpath
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

from indexer.graph.packages import Packages
from indexer.graph.tree import OutlinedFile, OutlineReader, SourcePath, squash
from moorings_core.languages import LANGUAGES, family, language_of
from moorings_core.outline import Import

Parts = tuple[str, ...]

_SEPARATOR = re.compile(r"[/\\.:]+")
_EXTENSION = re.compile(
    r"\.([cm]?[jt]sx?|d\.ts|[ch](pp|xx|\+\+)?|cc|hh|inl|ipp|mm?|rb|php|dart|zig|vue|svelte|astro|(ba|z|k)?sh)$"
)
_ROOTS = frozenset({"src", "lib", "app", "source", "sources", "include", "lua"})
"""Folders that imports usually start inside."""
_GO_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_GO_MOD_LINES = 50


class Reach(IntEnum):
    """How surely an import leads to a file."""

    NONE = 0
    INDIRECT = 1
    """The import is of the same project, so it may pass the file's names on."""
    PACKAGE = 2
    FILE = 3


@lru_cache(maxsize=1 << 14)
def module_of(path: str, language: str) -> Parts:
    """`src/shop/__init__.py` gives src and shop."""
    folder, _, name = path.rpartition("/")
    stem = name.removesuffix(".d.ts") if name.endswith(".d.ts") else posixpath.splitext(name)[0]
    return split(folder if squash(stem) in LANGUAGES[language].folder_files.split() else f"{folder}/{stem}")


@lru_cache(maxsize=1 << 14)
def split(module: str) -> Parts:
    return tuple(squash(part) for part in _SEPARATOR.split(module) if part)


def local_name(imported: Import, language: str) -> str:
    """What the importing file calls it."""
    if imported.alias or imported.name:
        return imported.alias or imported.name
    module = re.sub(r"[/.]v\d+$", "", imported.module) if LANGUAGES[language].imports == "go" else imported.module
    return "*" if "imports_all" in LANGUAGES[language].traits else _SEPARATOR.split(module)[-1]


class Modules:
    """Tells which files of a checkout an import leads to."""

    def __init__(self, tree: OutlineReader) -> None:
        self._tree = tree
        self._packages = Packages(tree)
        self._files: dict[tuple[str, str, str], list[OutlinedFile]] = {}
        self._go_packages: dict[str, str | None] = {}

    def files(self, importer: OutlinedFile, imported: Import) -> list[OutlinedFile]:
        """The files that an import surely leads to."""
        if (key := (importer.path, imported.module, imported.name)) not in self._files:
            if importer.import_rules == "node":
                stems = [part for each in self._node_modules(importer, imported.module) for part in each[-1:] or ("",)]
            else:
                stems = [*_absolute(importer, imported.module)[0][-2:], squash(imported.name), "src", ""]
            entries = (entry for stem in dict.fromkeys(stems) for entry in self._tree.named(stem))
            self._files[key] = self._tree.files(
                each
                for each in entries
                if self.reach(importer, imported, SourcePath(each.path, each.language)) == Reach.FILE
            )
        return self._files[key]

    def other_names(self, files: Sequence[SourcePath]) -> list[str]:
        """The names by which configuration may let these be imported."""
        return self._packages.names([each.folder for each in files if each.import_rules == "node"])

    def _node_modules(self, importer: OutlinedFile, wanted: str) -> list[Parts]:
        paths = (
            [f"{importer.folder}/{wanted}"]
            if wanted.startswith(".")
            else [*self._packages.places(importer.folder, wanted), wanted]
        )
        found = (split(posixpath.normpath("/" + _EXTENSION.sub("", path))) for path in paths)
        return [parts[:-1] if parts[-1:] == ("index",) else parts for parts in found]

    def reach(self, importer: OutlinedFile, imported: Import, target: SourcePath) -> Reach:
        kind = importer.import_rules
        if family(importer.language) != family(target.language):
            return Reach.NONE
        if kind == "go" and (package := self.go_package(target.folder)):
            return Reach.PACKAGE if imported.module == package else Reach.NONE
        module, wanted = module_of(target.path, target.language), imported.module
        if kind == "node" and not wanted.startswith(".") and module in self._node_modules(importer, wanted)[:-1]:
            return Reach.FILE
        if kind == "file" and "shared_folder" in importer.traits:  # a module of Terraform is a folder
            is_there = posixpath.normpath(posixpath.join(importer.folder, wanted)) == target.folder
            return Reach.PACKAGE if is_there else Reach.NONE
        if kind in ("file", "node") or (
            "includes_files" in importer.traits and language_of(wanted) == importer.language
        ):
            return self._by_file_name(importer, _EXTENSION.sub("", wanted), target)
        parts, relative = _absolute(importer, wanted)
        named = bool(imported.name) and parts[-1:] == (squash(imported.name),)
        # The last name of `a.b.c` may be a module or something in one, and so may the `c` of `from a.b import c`.
        spellings = [parts, parts[:-1]] if named else [parts, (*parts, squash(imported.name))]
        if kind == "rust" and not imported.name:  # `mod a;`
            spellings, relative = [module_of(importer.path, importer.language) + parts], True
        if relative:
            return Reach.FILE if module in spellings else Reach.INDIRECT
        if any(self._is_module(spelling, target) for spelling in spellings):
            return Reach.FILE
        folder = split(target.folder)
        if kind in ("package", "jvm", "go") and any(ends_alike(spelling, folder) for spelling in spellings):
            return Reach.PACKAGE
        if kind == "python":
            inside = any(self._is_top(target, at) for at, part in enumerate(folder) if part == parts[0])
        else:
            depth = 2 if kind == "jvm" else 1  # `com` and `java` are folders of every such project
            inside = kind != "go" and any(folder[at : at + depth] == parts[:depth] for at in range(len(folder)))
        return Reach.INDIRECT if inside or wanted.startswith("crate") else Reach.NONE

    def _by_file_name(self, importer: OutlinedFile, wanted: str, target: SourcePath) -> Reach:
        module = module_of(target.path, target.language)
        spellings = (module, (*module, "index")) if target.import_rules == "node" else (module,)
        if split(posixpath.normpath(f"/{importer.folder}/{wanted.lstrip('/')}")) in spellings and (
            wanted.startswith(".") or importer.import_rules != "node"
        ):
            return Reach.FILE
        if wanted.startswith(".") and "shell" not in importer.traits:
            return Reach.INDIRECT
        aliased = wanted.startswith(("@/", "~", "#", "$"))
        parts = split(wanted.rpartition(")")[2].partition("/")[2] if aliased else wanted.lstrip("@"))
        if importer.import_rules == "node" and len(parts) == 1 and not aliased:  # a package's name
            if parts == _without_roots(module):
                return Reach.FILE
            return Reach.INDIRECT if parts[0] in split(target.folder)[:2] else Reach.NONE
        return Reach.FILE if ends_alike(parts, module) else Reach.INDIRECT if aliased else Reach.NONE

    def _is_module(self, parts: Parts, target: SourcePath) -> bool:
        module = module_of(target.path, target.language)
        if target.import_rules == "python":  # `import json` does not mean shop/json.py
            return module[-len(parts) :] == parts and self._is_top(target, len(module) - len(parts))
        if target.import_rules == "rust":
            module = tuple(part for part in module if part != "src")
        return target.import_rules != "go" and ends_alike(parts, module)

    def _is_top(self, target: SourcePath, depth: int) -> bool:
        """Whether Python imports can start this many folders down the file's path."""
        folder = "/".join(target.path.split("/")[:depth])
        return not folder or f"{folder}/__init__.py" not in self._tree.catalog.by_path

    def go_package(self, folder: str) -> str | None:
        """A folder's import path, by the nearest go.mod."""
        if folder not in self._go_packages:
            package, entry = None, self._tree.catalog.by_path.get(posixpath.join(folder, "go.mod"))
            for file in self._tree.files([entry] if entry else []):
                stated = _GO_MODULE.search("\n".join(self._tree.lines(file, 1, _GO_MOD_LINES)))
                package = stated[1] if stated else None
            if package is None and folder and (above := self.go_package(posixpath.dirname(folder))):
                package = f"{above}/{posixpath.basename(folder)}"
            self._go_packages[folder] = package
        return self._go_packages[folder]


def _absolute(importer: OutlinedFile, wanted: str) -> tuple[Parts, bool]:
    """The parts of a module's name, and whether it was relative to the importer and so starts at the root."""
    parts = split(wanted)
    if importer.import_rules == "python" and wanted.startswith("."):
        folder, up = split(importer.folder), len(wanted) - len(wanted.lstrip(".")) - 1
        return folder[: max(len(folder) - up, 0)] + parts, True
    if importer.import_rules == "rust" and parts[:1] in (("crate",), ("self",), ("super",)):
        base = module_of(importer.path, importer.language)
        if parts[0] == "crate":
            if "src" not in base:
                return parts[1:], False
            base = base[: len(base) - base[::-1].index("src")]
        rest = tuple(part for part in parts if part not in ("crate", "self", "super"))
        return base[: max(len(base) - parts.count("super"), 0)] + rest, True
    return parts or ("",), False


def _without_roots(parts: Parts) -> Parts:
    return parts[1:] if parts[:1] and parts[0] in _ROOTS else parts


def ends_alike(imported: Parts, path: Parts) -> bool:
    """One ends with the other. A namespace may have a prefix that is no folder, and a path one that is no namespace."""
    path = _without_roots(path)
    shared = min(len(imported), len(path))
    return shared > 0 and imported[-shared:] == path[-shared:]
