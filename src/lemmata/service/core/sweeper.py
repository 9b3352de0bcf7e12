"""Keeps the compiled modules of a server or a worker in proportion to the graph."""

import gc
import threading
from contextlib import suppress
from pathlib import Path

from lemmata.errors import LemmataError
from lemmata.lean import cache
from lemmata.service.core.outages import OUTAGES
from lemmata.store import file_queries
from lemmata.store.database import Database

_FIRST_SECONDS, _EVERY_SECONDS = 30, 600


class Sweeper:
    """Removes what refused statements and drafts have left, and all but the latest forms of registered files."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = folder, database
        self._is_started = False

    def start(self) -> None:
        """Sweeps in the background from now on, until the database is closed."""
        if not self._is_started:
            self._is_started = True
            threading.Thread(target=self._run, name="sweeper", daemon=True).start()

    def _run(self) -> None:
        pause = _FIRST_SECONDS
        while not self._database.closed.wait(pause):
            self.sweep()
            pause = _EVERY_SECONDS

    def sweep(self) -> None:
        """Sweeps once, but not before `start`. A failure leaves the work to the next time."""
        if self._is_started:
            gc.collect()  # the traceback of a refusal may be all that still refers to an entry
            with suppress(LemmataError, OSError, *OUTAGES):
                cache.sweep(self._folder, self._sources())

    def _sources(self) -> list[str]:
        with self._database.reading() as session:
            return file_queries.module_hashes(session)
