"""The judge's text of a statement, for the people who are to read and confirm it."""

import threading
from collections import Counter

from lemmata import wire
from lemmata.errors import LemmataError
from lemmata.lean import printing
from lemmata.lean.launcher import HostDied
from lemmata.lean.process import LeanError
from lemmata.lean.verdict import Rejection
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project
from lemmata.store.tables import User

_PLACES = 8
_PATIENCE_SECONDS = 2


class _Places:
    """Bounds the statements being printed, so that a crawler of the pages cannot take all of the server's threads.

    As on the queue, there are as many places again for shares that have none.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._taken: Counter[int | None] = Counter()

    def take(self, share: int | None) -> bool:
        """Returns whether the share got a place in time."""

        def has_room() -> bool:
            return self._taken.total() < (_PLACES if self._taken[share] else 2 * _PLACES)

        with self._changed:
            if is_taken := self._changed.wait_for(has_room, _PATIENCE_SECONDS):
                self._taken[share] += 1
            return is_taken

    def release(self, share: int | None) -> None:
        with self._changed:
            self._taken -= Counter([share])
            self._changed.notify_all()


_places = _Places()


def of_module(project: Project, caller: User | None, module: str) -> wire.Printed:
    """Returns a module as the judge prints it. Do not call this while writing, since Lean may have to start."""
    share = project.agents.share_of(caller.id) if caller else None  # all who are not logged in count as one
    if not _places.take(share):
        return wire.Printed(error="The judge is busy printing other statements. Ask again in a moment.")
    try:
        with project.lean.checker() as checker:
            return printing.printed(checker, module)
    except OUTAGES:
        raise
    except (Rejection, LeanError, HostDied, LemmataError) as error:
        return wire.Printed(error=f"The judge could not print this. {error}".strip())
    finally:
        _places.release(share)


def printed(project: Project, caller: User, reference: str) -> wire.Printed:
    with project.database.reading() as session:
        module = project.module(session, reference).module
    return of_module(project, caller, module)
