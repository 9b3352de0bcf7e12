"""Runs probes, one at a time, and only while no agent's file is waiting or being checked."""

import logging
import threading
import time

from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.proofs import probes

_LULL_SECONDS = 1.0

log = logging.getLogger(__name__)


def _probe_forever(project: Project, dispatcher: Dispatcher) -> None:
    while True:
        time.sleep(_LULL_SECONDS)
        try:
            # A lull, so that a batch whose proofs are about to follow is left alone.
            if (dispatcher.quiet_seconds() or 0) >= _LULL_SECONDS:
                while probes.probe_next(project, dispatcher) and dispatcher.quiet_seconds() is not None:
                    pass
        except OUTAGES:
            pass  # the statement is still waiting for its probe
        except Exception:
            log.exception("a probe failed")
            time.sleep(60)


def start_probes(project: Project, dispatcher: Dispatcher) -> None:
    if project.settings.probes:
        threading.Thread(target=_probe_forever, args=[project, dispatcher], name="probes", daemon=True).start()
