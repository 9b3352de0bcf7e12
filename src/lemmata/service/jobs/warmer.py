"""Imports a leaf's header while the agent who was given it is still thinking."""

import logging
import queue
import threading
from contextlib import suppress

from lemmata.service.core.project import Project
from lemmata.service.frontier import brief

_MOST_WAITING = 8
"""One who reads brief after brief is not about to prove them all."""

log = logging.getLogger(__name__)


class Warmer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._waiting = queue.Queue[str](_MOST_WAITING)
        threading.Thread(target=self._run, name="warmer", daemon=True).start()

    def expect_proof_of(self, theorem_id: str) -> None:
        if self._project.settings.server_judges or not self._project.queue:
            with suppress(queue.Full):
                self._waiting.put_nowait(theorem_id)

    def _run(self) -> None:
        while True:
            theorem_id = self._waiting.get()
            try:
                brief.warm_up(self._project, theorem_id)
            except Exception as error:  # the check itself will meet it again, and report it
                log.debug("warming up for %s failed: %s", theorem_id, error)
