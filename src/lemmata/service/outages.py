"""Faults that pass by themselves. Work that meets one is done later, and never gets it as a verdict."""

from sqlalchemy.exc import OperationalError

from lemmata.errors import LemmataError


class Postponed(LemmataError):
    """This machine cannot do the work just now."""


OUTAGES = (Postponed, OperationalError)


def cause_of(error: BaseException) -> str:
    """One line, without the query that failed."""
    return " ".join(str(getattr(error, "orig", None) or error).split())[:500] or type(error).__name__
