"""The log of a hosting process, on standard error, with credentials taken out."""

import logging

import orjson

from moorings_core import clock
from moorings_core.credentials import redact
from moorings_core.settings import Settings

_OURS = ("moorings", "moorings_core", "indexer", "memory_server")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": clock.now(), "level": record.levelname.lower(), "logger": record.name}
        entry["message"] = redact(record.getMessage())
        if record.exc_info:
            entry["exception"] = redact(self.formatException(record.exc_info))
        return orjson.dumps({key: text.encode(errors="replace").decode() for key, text in entry.items()}).decode()


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.moorings_log_format == "json"
    handler.setFormatter(_Json() if as_json else _Text("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO)
