"""The log: one JSON object to a line."""

import logging
from pathlib import Path

from pythonjsonlogger.json import JsonFormatter

from lemmata.settings import LogLevel

_FORMAT = JsonFormatter(
    ["levelname", "name", "message"],
    rename_fields={"levelname": "level", "name": "logger", "message": "event"},
    timestamp="time",
)


def start(level: LogLevel = "warning") -> None:
    """On stderr. Libraries are heard only when they warn."""
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMAT)
    logging.basicConfig(level=max(logging.WARNING, getattr(logging, level.upper())), handlers=[handler], force=True)
    logging.getLogger("lemmata").setLevel(level.upper())
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a full disk under one handler floods the other
    # These repeat, for every connection and every try, what we say once of an outage.
    for name in ("psycopg", "procrastinate"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def keep_warnings_in(path: Path) -> None:
    handler = logging.FileHandler(path)
    handler.setFormatter(_FORMAT)
    handler.setLevel(logging.WARNING)
    logging.root.addHandler(handler)
