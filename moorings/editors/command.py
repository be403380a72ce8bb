"""The command line by which an editor, or systemd, runs this installation of Moorings."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path


def program(*, shared: bool) -> list[str]:
    """A file that is `shared` with a team names no path of this machine, if an editor will find us without one."""
    scripts = Path(sysconfig.get_path("scripts"))
    started = Path(sys.argv[0]).absolute()
    own = str(started) if started.stem == "moorings" and started.is_file() else shutil.which("moorings", path=scripts)
    if own is None:
        return [sys.executable, "-P", "-m", "moorings"]
    # A virtual environment is on this shell's PATH only because it was activated, which no editor will do.
    activated = scripts if sys.prefix != sys.base_prefix else None
    folders = [folder for folder in os.get_exec_path() if Path(folder) != activated]
    found = shutil.which("moorings", path=os.pathsep.join(folders))
    return ["moorings" if shared and found and Path(found).samefile(own) else own]


def settings_option() -> list[str]:
    """The `--env-file` that this run was given, for the installed commands to use too."""
    for argument, following in zip(sys.argv, [*sys.argv[1:], ""], strict=True):
        name, equals, value = argument.partition("=")
        if name == "--env-file":
            return [name, os.path.normpath(Path(value if equals else following).expanduser().absolute())]
    return []
