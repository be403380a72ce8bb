"""The defaults that the stdio bridge and the hooks need without paying for the import of the settings."""

import os
import sys
from pathlib import Path

COLLECTION_NAME = "codebase"
TOOL_TIER = "essential"


def home() -> Path:
    if sys.platform == "linux" and "XDG_DATA_HOME" not in os.environ:  # importing platformdirs is a fifth of a hook
        return Path.home() / ".local/share/moorings"
    import platformdirs

    return platformdirs.user_data_path("moorings", appauthor=False)


def model_cache() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("moorings", appauthor=False) / "models"
