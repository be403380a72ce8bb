"""The same as `moorings backup`, with the same options. Run it with the Python that Moorings is installed in."""

import sys

from moorings.__main__ import main

if __name__ == "__main__":
    sys.argv.insert(1, "backup")
    main()
