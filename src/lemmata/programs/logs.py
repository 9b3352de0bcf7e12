"""The log: one JSON object to a line."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from pythonjsonlogger.json import JsonFormatter

from lemmata.layout import LOG_BYTES
from lemmata.settings import LogLevel

_FORMAT = JsonFormatter(
    ["levelname", "name", "message"],
    rename_fields={"levelname": "level", "name": "logger", "message": "event"},
    timestamp="time",
)


def start(level: LogLevel = "warning") -> None:
    """Starts logging to stderr. Libraries are heard only when they warn."""
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMAT)
    logging.basicConfig(level=max(logging.WARNING, getattr(logging, level.upper())), handlers=[handler], force=True)
    logging.getLogger("lemmata").setLevel(level.upper())
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a full disk under one handler floods the other
    # These repeat, for every connection and every try, what we say once of an outage.
    for name in ("psycopg", "procrastinate"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def keep_warnings_in(path: Path, only_there: bool = False) -> None:
    """Writes warnings and errors to a file of bounded size. `only_there` is for when stderr is that same file."""
    if only_there:
        logging.root.handlers.clear()
    handler = RotatingFileHandler(path, maxBytes=LOG_BYTES, backupCount=1)
    handler.setFormatter(_FORMAT)
    handler.setLevel(logging.WARNING)
    logging.root.addHandler(handler)
