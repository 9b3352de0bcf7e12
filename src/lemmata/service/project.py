"""An open workspace: what every use case works on."""

import difflib
import shutil
from collections.abc import Sequence

from sqlmodel import Session

from lemmata.errors import BadInput, NotFound, TooLarge
from lemmata.layout import Workspace
from lemmata.service.lean_access import LeanAccess, StoredRegistry
from lemmata.service.ledger import Ledger
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.database import Database
from lemmata.store.tables import Module, PublishJob, Submission


class Project:
    """The caller holds the workspace's server lock."""

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self.workspace, self.settings = workspace, settings
        workspace.make_state()
        shutil.rmtree(workspace.scratch, ignore_errors=True)
        self.database = Database(workspace.state / "lemmata.db")
        self.ledger = Ledger(workspace, self.database)
        self._registry = StoredRegistry(self.database)
        self.lean = LeanAccess(workspace, settings, self._registry)
        with self.database.writing() as session:
            self.owner = queries.user_named(session, "owner")
            """Whoever can reach the workspace's own socket."""

    def theorem(self, session: Session, reference: str) -> Module:
        found = queries.find_module(session, reference)
        if found and found.kind == "problem":
            return found
        if found:
            raise BadInput(f"`{reference}` is a definition file. Only a statement can be proved.")
        close = difflib.get_close_matches(reference[:200], queries.names_near(session, reference), n=1)
        hint = f"Did you mean `{close[0]}`?" if close else "`lemmata sync` registers the files in Theorems/."
        raise NotFound(f"There is no theorem `{reference[:200]}`. {hint}")

    def is_registered(self, module: str) -> bool:
        return self._registry.find(module) is not None

    def unfinished(self) -> tuple[Sequence[PublishJob], Sequence[Submission]]:
        with self.database.reading() as session:
            return queries.pending_jobs(session), queries.pending_submissions(session)

    def require_size(self, content: bytes, name: str) -> None:
        if len(content) > self.settings.source_mb * 2**20:
            raise TooLarge(f"{name} is larger than the limit of {self.settings.source_mb} MiB (`source_mb`).")

    def close(self) -> None:
        self.lean.close()
        self.database.close()
