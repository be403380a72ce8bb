"""For each use of the names on standard input: its path, line and name, and where jedi says that it is defined."""

import json
import sys
from pathlib import Path

import jedi

root, names = Path(sys.argv[1]), set(json.load(sys.stdin))
project = jedi.Project(root, added_sys_path=[str(root / "src")])
for file in sorted(root.rglob("*.py")):
    script = jedi.Script(path=file, project=project)
    for name in script.get_names(all_scopes=True, references=True):
        for found in script.goto(name.line, name.column, follow_imports=True) if name.name in names else ():
            place = found.module_path
            own = place.relative_to(root).as_posix() if place and place.is_relative_to(root) else ""
            if not (
                place == file
                and found.name == name.name
                and name.type in ("function", "class")
                and found.line == name.line
            ):
                print(json.dumps([file.relative_to(root).as_posix(), name.line, name.name, own, found.line or 0]))
