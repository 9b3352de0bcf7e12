"""Puts right, once it can, what a failure of the database or of the disk has left undone."""

import logging
import threading
import time

from lemmata.errors import LemmataError
from lemmata.server.dispatch import Dispatcher
from lemmata.server.task_dispatch import TaskDispatcher
from lemmata.service.outages import OUTAGES
from lemmata.service.project import Project

log = logging.getLogger(__name__)


def _recover_forever(project: Project, dispatcher: Dispatcher, tasks: TaskDispatcher) -> None:
    while True:
        try:
            if project.in_doubt:
                project.in_doubt = False  # another failure sets it again
                project.ledger.fall_behind()
                dispatcher.resume()
                tasks.recover()
            if project.ledger.is_behind:
                project.ledger.catch_up()
        except (*OUTAGES, OSError, LemmataError):
            pass  # whatever met it first has said so
        except Exception:
            log.exception("the server could not recover")
        time.sleep(1)


def start_recovery(project: Project, dispatcher: Dispatcher, tasks: TaskDispatcher) -> None:
    threading.Thread(target=_recover_forever, args=[project, dispatcher, tasks], name="recovery", daemon=True).start()
