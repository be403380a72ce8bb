"""Kills, damaged and cut-off files, a full disk, many clients, many edits and oversized input, on throwaway stores.

python -m benchmarks.faults                      everything, at full size
python -m benchmarks.faults kills --kills 10     one part, smaller
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.faults import damage, disk, edits, kills, load, oversize, truncation

PARTS = {part.__name__.rpartition(".")[2]: part for part in (kills, damage, truncation, disk, load, edits, oversize)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300, help="how long the clients work")
    parser.add_argument("--edits", type=int, default=10_000)
    parser.add_argument("--small-disk", type=Path, help="a folder on a file system of 300 MB to 1 GB, to be filled")
    parser.add_argument("--sources", type=Path, help="a folder of real code, for more files to cut off")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    parts = options.parts or list(PARTS)
    if "disk" in parts and (problem := disk.unsuitable(options.small_disk)):
        parser.error(problem)
    failed = False
    for name in parts:
        with tempfile.TemporaryDirectory(prefix="moorings-faults-") as folder:
            figures, faults = PARTS[name].run(Path(folder).resolve(), options, random.Random(options.seed))
        print(json.dumps({"part": name, **figures, "faults": len(faults)}), *faults[:20], sep="\n", flush=True)
        failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
