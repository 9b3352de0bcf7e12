"""What has happened lately, for those who wait for it. An event is announced only once it is committed."""

import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

from sqlmodel import Session

from lemmata import wire
from lemmata.store.tables import Module, now
from lemmata.store.task_tables import Task

KEPT = 10_000
_UNSENT = "events"


def naming(subject: Module | Task | None) -> dict[str, str]:
    """Returns the keys of an event that name its subject. A task never goes under a theorem's keys."""
    kind = "task" if isinstance(subject, Task) else "theorem"
    return {f"{kind}_id": subject.uid, f"{kind}_name": subject.name} if subject else {}


def announce(session: Session, type: wire.EventType, subject: Module | Task | None = None, **details: str) -> None:
    session.info.setdefault(_UNSENT, []).append((type, naming(subject) | details))


class Events:
    def __init__(self) -> None:
        self._recent: deque[wire.Event] = deque(maxlen=KEPT)
        self._lock = threading.Lock()
        # From the clock, so that an id from before a restart is seen to be too old.
        self.last_id = time.time_ns() // 1000
        self.listener: Callable[[], object] = lambda: None

    def send(self, committed: Session) -> None:
        if unsent := committed.info.pop(_UNSENT, None):
            # A transaction is one act, so what follows from it, such as a theorem that reopens, has the same actor.
            actor = {"username": next((details["username"] for _, details in unsent if "username" in details), "")}
            with self._lock:
                for type, details in unsent:
                    self.last_id += 1
                    self._recent.append(wire.Event(id=self.last_id, type=type, at=now(), **actor | details))
            self.listener()

    def since(self, after: int) -> list[wire.Event]:
        """Returns the events after an id, or after 0 all that are kept. If some were missed, returns one `reset`."""
        with self._lock:
            count = self.last_id - after if after else len(self._recent)
            if not 0 <= count <= len(self._recent):
                return [wire.Event(id=self.last_id, type="reset", at=now())]
            return list(islice(reversed(self._recent), count))[::-1]
