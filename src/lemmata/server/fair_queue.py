"""A pool of threads that serves its users in turn, so that one with many jobs delays no other."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable


class FairQueue:
    def __init__(self, workers: int) -> None:
        self._waiting: OrderedDict[int, deque[Callable[[], None]]] = OrderedDict()
        self._changed = threading.Condition()
        for number in range(workers):
            threading.Thread(target=self._work, name=f"check-{number}", daemon=True).start()

    def put(self, user: int, job: Callable[[], None]) -> None:
        """`job` must not raise."""
        with self._changed:
            self._waiting.setdefault(user, deque()).append(job)
            self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                user, jobs = self._waiting.popitem(last=False)
                job = jobs.popleft()
                if jobs:
                    self._waiting[user] = jobs
            job()
