"""The tasks' board, kept in step with the database. Only the server writes tasks, so it is read once."""

import difflib
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from sqlmodel import Session

from lemmata import wire
from lemmata.errors import NotFound
from lemmata.graph.tasks import Board, Run, Terms, Theorem, Use
from lemmata.service.core.events import Events, announce
from lemmata.service.core.staleness import latest
from lemmata.store import queries, task_queries
from lemmata.store.database import Database
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module
from lemmata.store.task_tables import Task, TaskContract, TaskSignOff


@dataclass(frozen=True)
class Version:
    contract: wire.Contract
    files: str
    mock: str | None


class TaskIndex:
    """The tasks in memory, for one thread at a time. A row is entered in the transaction that writes it."""

    def __init__(self, session: Session) -> None:
        self.session, self.board = session, Board()
        self.tasks: dict[str, Task] = {}
        self.versions: dict[str, dict[int, Version]] = {}
        self.statements: dict[int, wire.UsedTheorem] = {}
        """For each theorem that a contract names, its latest version."""
        self._by_uid: dict[str, Task] = {}
        self._names: dict[int, str] = {}
        for task in task_queries.tasks(self.session):
            self.enter_task(task)
        for contract in task_queries.contracts(self.session):
            self.enter_contract(contract)
        for run in task_queries.runs(self.session):
            self.enter_submission(run)
        for sign_off in task_queries.sign_offs(self.session):
            self.enter_sign_off(sign_off)
        self._states = {name: self.board.summary(name).state for name in self.board.settle()}
        self.is_ahead = False
        """Whether it is ahead of the database, as it is until the transaction is committed."""

    def find(self, reference: str) -> Task | None:
        name = reference.removeprefix(wire.TASK_PREFIX)
        return self.tasks.get(name) or self._by_uid.get(name)

    def task(self, reference: str) -> Task:
        if found := self.find(reference):
            return found
        close = difflib.get_close_matches(reference[:200], self.tasks, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else "`lemmata task list` shows them."
        raise NotFound(f"There is no task `{reference[:200]}`. {hint}")

    def version(self, terms: Terms) -> Version:
        return self.versions[terms.task][terms.version]

    def enter_task(self, row: Task) -> None:
        self.is_ahead = True
        self.tasks[row.name] = self._by_uid[row.uid] = row
        self._names[row.id], self.versions[row.name] = row.name, {}

    def enter_contract(self, row: TaskContract) -> None:
        self.is_ahead, contract = True, msgspec.convert(row.terms, wire.Contract)
        self.versions[contract.name][row.version] = Version(contract, row.files, row.mock)
        terms = Terms(
            task=contract.name,
            version=row.version,
            depends=tuple(contract.depends),
            theorems=tuple(row.theorem_ids),
            reviews=tuple(check.name for check in contract.checks if check.level == "review"),
            has_mock=row.mock is not None,
            has_own_checks=any(check.level in ("build", "unit") for check in contract.checks),
        )
        self.board.add_terms(terms)
        if new := [id for id in terms.theorems if id not in self.statements]:
            self.read_theorems(new)

    def enter_submission(self, row: Any) -> None:
        """Enters a submission. This must come before any sign-off on it."""
        self.is_ahead = True
        pins, uses = frozenset(row.pins.items()), tuple(Use(*use) for use in row.uses)
        about = (row.id, self._names[row.task_id], row.version, row.revision, row.seal)
        self.board.put_run(Run(*about, pins, uses, tuple(row.theorem_ids), row.final, row.result))

    def enter_sign_off(self, row: TaskSignOff) -> None:
        self.is_ahead, run = True, self.board.runs[row.submission_id]
        self.board.put_run(replace(run, decisions={**run.decisions, row.check_name: row.approve}))

    def read_theorems(self, named: Collection[int]) -> None:
        rows = {id: latest(self.session, row) for id, row in queries.by_ids(self.session, Module, named).items()}
        nodes = GraphStore(self.session).theorems([row.id for row in rows.values() if not row.withdrawn_at])
        for id, row in rows.items():
            node = nodes.get(row.id)
            status = "withdrawn" if node is None else "Proved and Disproved" if node.conflict else node.status.value
            self.statements[id] = wire.UsedTheorem(row.uid, row.name, row.version, status)
            self.board.put_theorem(id, Theorem(row.id, row.name, status))

    def settle(self) -> dict[str, wire.TaskState]:
        """Announces and returns the states that have changed. Call it between entries and the next question."""
        states = {name: self.board.summary(name).state for name in sorted(self.board.settle())}
        changed = {name: state for name, state in states.items() if self._states.get(name) != state}
        self._states |= changed
        for name, state in changed.items():
            announce(self.session, "task", self.tasks[name], status=state)
        return changed


class Tasks:
    def __init__(self, database: Database, events: Events, refresh: Callable[[], None]) -> None:
        self._database, self._events, self._refresh = database, events, refresh
        self._lock = threading.Lock()
        self._index: TaskIndex | None = None
        self._last_event = events.last_id
        self._follows_theorems = False

    def _open(self, session: Session) -> TaskIndex:
        """Returns the index, up to date with the theorems. They know nothing of tasks, so it reads their events."""
        index, events = self._index, self._events.since(self._last_event)
        self._index, self._last_event = None, events[-1].id if events else self._last_event
        if index is None:
            index = TaskIndex(session)
        else:
            index.session = session
            if index.statements and any(event.theorem_id or event.type == "reset" for event in events):
                index.read_theorems(list(index.statements))
                index.settle()
                self._events.send(session)
        self._index, self._follows_theorems = index, bool(index.statements)
        return index

    def _refresh_theorems(self) -> None:
        if self._index is None:
            self.catch_up()
        if self._follows_theorems:
            self._refresh()

    def forget(self) -> None:
        with self._lock:
            self._index = None

    def catch_up(self) -> None:
        if self._index is None or self._follows_theorems:
            with self.as_recorded():
                pass

    @contextmanager
    def as_recorded(self) -> Iterator[TaskIndex]:
        """Yields the index without refreshing the theorems' statuses, so it may be used under the write lock."""
        # The session may wait for a connection, so it comes before the lock. It sees nothing until it is used.
        with self._database.reading() as session, self._lock:
            yield self._open(session)

    def reading(self) -> AbstractContextManager[TaskIndex]:
        self._refresh_theorems()
        return self.as_recorded()

    @contextmanager
    def writing(self) -> Iterator[TaskIndex]:
        self._refresh_theorems()
        with self._database.write_lock, self._lock:
            try:
                with self._database.writing() as session:
                    yield (index := self._open(session))
                    index.settle()
                index.is_ahead, self._follows_theorems = False, bool(index.statements)
            finally:
                if self._index and self._index.is_ahead:
                    self._index = None
