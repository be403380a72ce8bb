"""Where a JavaScript import that is not relative leads: by tsconfig.json's `paths`, or to a workspace's package."""

import posixpath
import re
from functools import cached_property
from typing import Any

import orjson

from indexer.graph.tree import OutlineReader

_CONFIGS = ("tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json")
_NOT_JSON = re.compile(rb'("(?:[^"\\]|\\.)*+")|//[^\n]*+|/\*.*?\*/', re.DOTALL)
_LAST_COMMA = re.compile(rb'("(?:[^"\\]|\\.)*+")|,(?=\s*+[\]}])')
_BUILT = re.compile(r"^(?:\./)?(?:dist|build|lib|out)(?:/(?:esm|cjs|es|types))?/")
_MOST_EXTENDED = 5


class Packages:
    """Reads one checkout's configuration files, as they were indexed."""

    def __init__(self, tree: OutlineReader) -> None:
        self._tree = tree
        self._places: dict[tuple[str, str], list[str]] = {}
        self._read: dict[str, dict[str, Any]] = {}

    def places(self, folder: str, module: str) -> list[str]:
        """The paths that the module may have for an importer in this folder. Their endings do not count."""
        if (key := (folder, module)) not in self._places:
            found = [*self._mapped(folder, module), *self._in_workspace(module)]
            self._places[key] = list(map(posixpath.normpath, found))
        return self._places[key]

    def names(self, folders: list[str]) -> list[str]:
        """Of the packages and the mapped paths that are configured at or above these folders."""
        above = {"/".join(folder.split("/")[:depth]) for folder in folders for depth in range(folder.count("/") + 2)}
        configs = [
            each for folder in above for name in _CONFIGS for each in self._extended(posixpath.join(folder, name))
        ]
        mapped = (_object(_object(self._json(each).get("compilerOptions")).get("paths")) for each in configs)
        packages = [self._json(posixpath.join(folder, "package.json")).get("name") for folder in above]
        return [*_strings(packages), *(name for paths in mapped for name in paths if "*" not in name)]

    def _mapped(self, folder: str, module: str) -> list[str]:
        """Every configuration above the importer counts, as a project's references may split them."""
        found = self.places(posixpath.dirname(folder), module)[:] if folder else []
        for config in (each for name in _CONFIGS for each in self._extended(posixpath.join(folder, name))):
            options = _object(self._json(config).get("compilerOptions"))
            base = posixpath.join(posixpath.dirname(config), str(options.get("baseUrl", "")))
            found += [posixpath.join(base, each) for each in _matching(_object(options.get("paths")), module)]
            found += [posixpath.join(base, module)] if "baseUrl" in options else []
        own = _object(self._json(posixpath.join(folder, "package.json")).get("imports"))
        return found + [posixpath.join(folder, each) for each in _matching(own, module)]

    def _extended(self, config: str, depth: int = _MOST_EXTENDED) -> list[str]:
        if not depth or not (content := self._json(config)):
            return []
        parents = (each.removesuffix(".json") + ".json" for each in _strings(content.get("extends")))
        paths = (posixpath.normpath(posixpath.join(posixpath.dirname(config), each)) for each in parents)
        return [config, *(each for path in paths for each in self._extended(path, depth - 1))]

    def _in_workspace(self, module: str) -> list[str]:
        """A package names its built files, so the same names under `src` count too."""
        parts = module.split("/", 2 if module.startswith("@") else 1)
        name, rest = (module, "") if module in self._workspace else ("/".join(parts[:-1]), parts[-1])
        if (file := self._workspace.get(name)) is None:
            return []
        package, entries = self._json(file), [rest or "index", f"src/{rest or 'index'}"]
        entries += _matching(_object(package.get("exports")), f"./{rest}" if rest else ".")
        entries += [] if rest else _strings([package.get(key) for key in ("source", "types", "module", "main")])
        entries += [_BUILT.sub("src/", each) for each in entries]
        return [posixpath.join(posixpath.dirname(file), each) for each in entries]

    @cached_property
    def _workspace(self) -> dict[str, str]:
        files = [entry.path for entry in self._tree.named("package") if entry.path.endswith("package.json")]
        return {str(self._json(file).get("name")): file for file in files}

    def _json(self, path: str) -> dict[str, Any]:
        if path not in self._read:
            text = self._tree.text(path)
            try:
                self._read[path] = _object(orjson.loads(_LAST_COMMA.sub(rb"\1", _NOT_JSON.sub(rb"\1", text)) or b"{}"))
            except orjson.JSONDecodeError:  # it is being edited
                self._read[path] = {}
        return self._read[path]


def _matching(table: dict[str, Any], module: str) -> list[str]:
    """The targets of each pattern that fits, with its `*` filled in."""
    found = []
    for pattern, targets in table.items():
        start, star, end = pattern.partition("*")
        if module == pattern or (star and module.startswith(start) and module.endswith(end)):
            found += [each.replace("*", module[len(start) : len(module) - len(end)]) for each in _strings(targets)]
    return found


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _strings(each)]
    return [value] if isinstance(value, str) else []
