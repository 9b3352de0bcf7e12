"""An open workspace: what every use case works on."""

import difflib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import event
from sqlmodel import Session

from lemmata.errors import BadInput, LemmataError, NotFound, TooLarge
from lemmata.files import remove_tree
from lemmata.layout import Workspace
from lemmata.lean.checker import Checker
from lemmata.lean.lakefile import mathlib_revision
from lemmata.lean.releases import pin_for, version_in
from lemmata.lean.toolchain import pin_of
from lemmata.service.core import evidence, meanings, staleness
from lemmata.service.core.agents import Agents
from lemmata.service.core.checkers import Checkers
from lemmata.service.core.events import Events
from lemmata.service.core.ledger import Ledger
from lemmata.service.core.limits import Limits
from lemmata.service.core.outages import OUTAGES
from lemmata.service.core.readiness import Readiness
from lemmata.service.core.task_board import Tasks
from lemmata.settings import Settings
from lemmata.store import aside_queries, queries, task_queries, team_queries
from lemmata.store.database import on_commit
from lemmata.store.home import open_as_server
from lemmata.store.tables import Module, PublishJob, Submission
from lemmata.store.task_tables import Task, TaskSubmission
from lemmata.store.team_tables import Mission
from lemmata.wire import TASK_PREFIX, StaleReason

if TYPE_CHECKING:
    from lemmata.store.shared_queue import SharedQueue

StoredJob = PublishJob | Submission | TaskSubmission


class Project:
    """An open workspace. The caller holds its server lock."""

    def __init__(self, workspace: Workspace, settings: Settings, is_served: bool = False) -> None:
        self.workspace, self.settings = workspace, settings
        workspace.make_state()
        remove_tree(workspace.scratch)
        self.database = open_as_server(workspace, settings)
        self.events = Events()
        self.database.after_commit = self.events.send
        self.ledger = Ledger(workspace, self.database, lambda module: self.lean.forget(module), is_served)
        self.lean: Checkers = Checkers(
            workspace.root,
            workspace.state,
            settings,
            self.database,
            self._refresh_evidence,
            self.ledger.require_settled,
        )
        self.readiness = Readiness(workspace.root, self.ledger)
        self.queue: SharedQueue | None = None
        if self.database.is_shared:
            from lemmata.store import shared_queue  # PostgreSQL's driver is slow to import

            self.queue = shared_queue.SharedQueue(self.database, settings.stall_seconds)
        self.in_doubt = False
        """Whether the database has failed. A commit that seemed to fail may have been made."""
        event.listen(self.database.engine, "handle_error", lambda _: setattr(self, "in_doubt", True), insert=True)
        self.tasks = Tasks(self.database, self.events, self.refresh)
        with self.database.writing() as session:
            self.owner = queries.account(session, "owner", is_admin=True)
            """The account of whoever can reach the workspace's own socket."""
        self.agents = Agents(self.database, self.owner)
        self.limits = Limits(self.agents)
        self.take_up: Callable[[Sequence[StoredJob]], None] = lambda _: None
        """Starts the jobs of pending rows, if there is a dispatcher. Whoever stores one passes this to `on_commit`."""

    def reading(self) -> Session:
        """Returns a session that shows statuses as they stand for the present toolchain and library."""
        self.refresh()
        return self.database.reading()

    def refresh(self) -> None:
        """Brings the statuses in line with the tree, toolchain and library. Not to be called inside a transaction."""
        if not self.database.is_writer():
            self.ledger.look()
        try:
            if self.lean.is_started or self._has_evidence():
                with self.lean.checker():
                    pass
        except OUTAGES:
            raise
        except LemmataError:
            # With no Lean to be had, only the pin can be compared.
            pin = pin_for(version_in(pin_of(self.workspace.root)))
            evidence.refresh(
                self.database, lambda row: row.current and row.toolchain == pin, self.ledger.enter_submissions
            )

    def _has_evidence(self) -> bool:
        with self.database.reading() as session:
            return bool(queries.environments(session))

    def _refresh_evidence(self, checker: Checker) -> None:
        meanings.recover_once(self.workspace, self.database, checker.machinery)
        evidence.refresh(self.database, partial(evidence.holds, checker), self.ledger.enter_submissions)

    def set_stale(self, submissions: list[int], reason: StaleReason) -> None:
        with self.database.writing() as session:
            # A checkout may have set some aside since the caller looked.
            submissions = [id for id, row in queries.by_ids(session, Submission, submissions).items() if row.path]
            evidence.set_stale(session, submissions, reason)
            self.ledger.enter_submissions(session, submissions)

    def forget(self, session: Session, module: str) -> None:
        """Drops what Lean knows of a module that the session's transaction changes, once that is committed."""
        on_commit(session, self.lean.forget, module)

    def module(self, session: Session, reference: str) -> Module:
        """Returns the statement or definition file that a reference names, or raises `NotFound`."""
        if found := queries.find_module(session, reference):
            return found
        if task_queries.find_task(session, reference):
            raise NotFound(f"`{reference}` is a task, not a theorem. See `lemmata task --help`.")
        close = difflib.get_close_matches(reference[:200], queries.names_near(session, reference), n=1)
        hint = f"Did you mean `{close[0]}`?" if close else "`lemmata sync` registers the files in Theorems/."
        if aside_queries.has_module_named(session, reference):
            hint = "The checked-out tree lacks it, so it was set aside. An admin can run `lemmata sync --restore`."
        raise NotFound(f"There is no theorem `{reference[:200]}`. {hint}")

    def node(self, session: Session, reference: str) -> Module | Task:
        """Returns what a claim or a note can be on. A name that both have means the theorem."""
        if found := queries.find_module(session, reference) or task_queries.find_task(session, reference):
            return found
        if reference.startswith(TASK_PREFIX):
            raise NotFound(f"There is no task `{reference.removeprefix(TASK_PREFIX)[:200]}`.")
        return self.module(session, reference)

    def theorem(self, session: Session, reference: str) -> Module:
        if (found := self.module(session, reference)).kind != "problem":
            raise BadInput(f"`{reference}` is a definition file, not a theorem.")
        return found

    latest = staticmethod(staleness.latest)

    @staticmethod
    def mission(session: Session, reference: str) -> Mission:
        if found := team_queries.find_mission(session, reference):
            return found
        raise NotFound(f"There is no mission `{reference[:200]}`. `lemmata mission list` shows them.")

    @staticmethod
    def refuse_private(private: bool) -> None:
        if private:
            raise BadInput("`private` is refused: Lemmata serves one team, and all of it sees everything.")

    def require_environment(self, env: str | None) -> None:
        if env and env != mathlib_revision(self.workspace.root):
            raise BadInput(f"`env` is `{env[:200]}`, and this workspace has another. See GET /environments.")

    def is_registered(self, module: str) -> bool:
        return self.lean.registry.find(module) is not None

    def require_size(self, content: bytes, name: str) -> None:
        if len(content) > self.settings.source_mb * 2**20:
            raise TooLarge(f"{name} is larger than the limit of {self.settings.source_mb} MiB (`source_mb`).")

    def close(self) -> None:
        self.lean.close()
        self.database.close()
