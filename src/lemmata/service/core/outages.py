"""Faults that pass by themselves. Work that meets one is done later, and never gets it as a verdict."""

import shutil
from pathlib import Path

from sqlalchemy.exc import OperationalError

from lemmata.errors import LemmataError, access_error


class Postponed(LemmataError):
    """This machine cannot do the work just now."""


OUTAGES = (Postponed, OperationalError)
_FULL_DISK = 2**26


def postpone_if_full(folder: Path) -> None:
    """Raises `Postponed` if the disk is full. Call it after a failure, since a full disk shows as many errors."""
    if shutil.disk_usage(folder).free < _FULL_DISK:
        raise Postponed(f"The disk that holds {folder} is full.") from None


def cause_of(error: BaseException) -> str:
    """Returns an error as one line, without the query that failed."""
    error = access_error(error) or error
    return " ".join(str(getattr(error, "orig", None) or error).split())[:500] or type(error).__name__
