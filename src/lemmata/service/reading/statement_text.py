"""The judge's text of a statement, for the people who are to read and confirm it."""

import threading

from lemmata import wire
from lemmata.errors import LemmataError
from lemmata.lean import printing
from lemmata.lean.launcher import HostDied
from lemmata.lean.verdict import Rejection
from lemmata.lean.worker import LeanError
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project

_places = threading.BoundedSemaphore(8)
"""Limits how many are printed at once, so that a crawler of the pages cannot take all the server's threads."""
_PATIENCE_SECONDS = 2


def of_module(project: Project, module: str) -> wire.Printed:
    """Returns the judge's text of a module. Do not call it while writing, since Lean may have to start."""
    if not _places.acquire(timeout=_PATIENCE_SECONDS):
        return wire.Printed(error="The judge is busy printing other statements. Ask again in a moment.")
    try:
        with project.lean.checker() as checker:
            return printing.printed(checker, module)
    except OUTAGES:
        raise
    except (Rejection, LeanError, HostDied, LemmataError) as error:
        return wire.Printed(error=f"The judge could not print this. {error}".strip())
    finally:
        _places.release()


def printed(project: Project, reference: str) -> wire.Printed:
    with project.database.reading() as session:
        module = project.module(session, reference).module
    return of_module(project, module)
