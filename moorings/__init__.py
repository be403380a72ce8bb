"""The front door: the command line, the process that hosts the services, editor set-up and the dashboard.

The names in `__all__` are the whole Python API. Submodules are internal.
"""

from moorings._client import Client
from moorings_core import __version__
from moorings_core.errors import MooringsError

__all__ = ["Client", "MooringsError", "__version__"]
