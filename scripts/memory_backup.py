"""The same as `moorings backup`, with the same options, wherever Moorings is installed."""

import importlib.util
import shutil
import subprocess
import sys

if __name__ == "__main__":
    if importlib.util.find_spec("moorings"):
        sys.exit(subprocess.call([sys.executable, "-m", "moorings", "backup", *sys.argv[1:]]))
    if program := shutil.which("moorings"):
        sys.exit(subprocess.call([program, "backup", *sys.argv[1:]]))
    sys.exit("Moorings is not installed here. Run `uv tool install .` in its checkout, then `moorings backup`.")
