"""Puts right, once it can, what a failure of the database or of the disk has left undone."""

import logging
import threading
import time
from contextlib import nullcontext

from lemmata.activity import doing
from lemmata.errors import LemmataError
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.project import Project
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.task_dispatcher import TaskDispatcher
from lemmata.service.proofs import submitting

log = logging.getLogger(__name__)


def _recover_forever(project: Project, dispatcher: Dispatcher, tasks: TaskDispatcher) -> None:
    while True:
        try:
            if project.in_doubt:
                project.in_doubt = False  # another failure sets it again
                project.ledger.fall_behind()
                project.ledger.has_returned = True
                dispatcher.resume()
                tasks.recover()
            if project.ledger.is_behind:
                project.ledger.catch_up()
            if project.ledger.has_returned:
                project.ledger.has_returned = False
                if submitting.take_up_deferred(project):
                    dispatcher.resume()
        except (*OUTAGES, OSError, LemmataError):
            pass  # whatever met it first has said so
        except Exception:
            log.exception("the server could not recover")
        # Clients show this while they wait.
        with doing(f"Waiting. {cause}") if (cause := project.readiness.obstacle) else nullcontext():
            time.sleep(1)


def start_recovery(project: Project, dispatcher: Dispatcher, tasks: TaskDispatcher) -> None:
    threading.Thread(target=_recover_forever, args=[project, dispatcher, tasks], name="recovery", daemon=True).start()
