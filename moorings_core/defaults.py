"""The defaults that the stdio bridge and the hooks need without paying for the import of the settings."""

from pathlib import Path

import platformdirs

COLLECTION_NAME = "codebase"
TOOL_TIER = "essential"


def home() -> Path:
    return platformdirs.user_data_path("moorings", appauthor=False)


def model_cache() -> Path:
    return platformdirs.user_cache_path("moorings", appauthor=False) / "models"
