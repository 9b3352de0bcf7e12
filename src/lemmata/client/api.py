"""One method for each thing that the server does."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from lemmata import wire
from lemmata.client.calls import WAIT_SECONDS, route, theorem_path
from lemmata.client.calls.accounts import AccountCalls
from lemmata.client.calls.discussion import DiscussionCalls
from lemmata.client.calls.library import LibraryCalls
from lemmata.client.calls.missions import MissionCalls
from lemmata.client.calls.questions import QuestionCalls, place
from lemmata.client.calls.queue import QueueCalls
from lemmata.client.calls.tasks import TaskCalls
from lemmata.client.calls.work import WorkCalls, agent_name
from lemmata.client.identity import Identity
from lemmata.client.transport.base import Body
from lemmata.client.transport.local import LocalTransport, SocketTransport
from lemmata.errors import BadInput
from lemmata.files import is_locked
from lemmata.layout import Workspace
from lemmata.settings import API_KEY, Engine, Settings, remote_url

PAGE = 200


def require_workspace(folder: Path | None = None) -> Workspace:
    if workspace := Workspace.find(folder):
        return workspace
    raise BadInput("There is no lemmata.toml in this folder or above it. Run `lemmata init`, or give --url.")


class Client(
    WorkCalls, DiscussionCalls, MissionCalls, AccountCalls, TaskCalls, QueueCalls, QuestionCalls, LibraryCalls
):
    """A client of one server. A theorem is given by Lean name or id.

    A verdict is a result; only a failed request raises. A verdict is cut to 8 KB without `full=True`.
    """

    @classmethod
    def connect(
        cls, url: str | None = None, api_key: str | None = None, folder: Path | None = None, agent: str | None = None
    ) -> Client:
        """Connects to `url` or `LEMMATA_URL`, or else to the server of the workspace that `folder` is in.

        With `agent` or `LEMMATA_AGENT`, it acts as an agent of that name. In a folder that `lemmata work` has given to
        an agent, the defaults are that agent's.
        """
        if identity := Identity.find(folder):
            url, agent = url or identity.url, agent or agent_name() or identity.agent
            api_key = api_key or (identity.api_key if url == identity.url else None)
        if identity and not url:
            # An MCP host may withhold the environment, and with it the settings that the server was started with.
            client = cls(LocalTransport(require_workspace(folder), None))
        else:
            client = cls._connect(url, api_key, folder)
        client.transport.agent = agent or agent_name()
        return client

    @classmethod
    def _connect(cls, url: str | None, api_key: str | None, folder: Path | None) -> Client:
        url = named = url or remote_url()
        if not url:
            workspace = require_workspace(folder)
            settings = Settings.load(workspace)
            if not (url := settings.url):
                return cls(LocalTransport(workspace, settings))
            if is_locked(workspace.serve_lock):  # this folder is the server at that URL
                return cls(SocketTransport(workspace))
        from lemmata.client.transport.remote import RemoteTransport  # with it come TLS and urllib3

        return cls(RemoteTransport(url, api_key or os.environ.get(API_KEY, ""), from_file=not named))

    def _attempt(self, theorem: str, file: str | bytes, claim: wire.Intent, **fields: str | None) -> Body:
        content = file.encode() if isinstance(file, str) else file
        return Body.form({"theorem_id": theorem, "proof_type": claim, **fields}, content)

    def submit(
        self,
        theorem: str,
        file: str | bytes,
        claim: wire.Intent = "prove",
        *,
        engine: Engine | None = None,
        explanation: str | None = None,
        wait: bool = True,
        full: bool = False,
    ) -> wire.Submission:
        """Judges and records `file`, which is the text of a Lean file."""
        body = self._attempt(theorem, file, claim, engine=engine, explanation=explanation)
        seconds = WAIT_SECONDS if wait else 0
        sent = self.transport.call("POST", "/verify", wire.Submission, body, wait=seconds, full=full or None)
        return self.verdict(sent, full=full) if wait else sent

    def verdict(self, submission: wire.Submission, *, full: bool = False) -> wire.Submission:
        """Waits until a submission has been judged."""
        while submission.status == "PENDING":
            submission = self.submission(submission.id, WAIT_SECONDS, full=full)
        return submission

    def check(
        self,
        theorem: str,
        file: str | bytes,
        claim: wire.Intent = "prove",
        *,
        engine: Engine | None = None,
        at: int | str | None = None,
        job_id: str | None = None,
        full: bool = False,
    ) -> wire.Check:
        """Returns the same verdict as `submit`, with nothing recorded. Another thread can cancel it by `job_id`.

        `goals` are those at each `sorry`, or else at `at`: a line, or `"LINE:COLUMN"`.
        """
        body = self._attempt(theorem, file, claim, engine=engine, at=place(at))
        return self.transport.call("POST", "/check", wire.Check, body, job_id=job_id, full=full or None)

    def split(
        self,
        theorem: str,
        file: str | bytes,
        claim: wire.Intent = "prove",
        *,
        preview: bool = False,
        lift_errors: bool = False,
        job_id: str | None = None,
        full: bool = False,
    ) -> wire.Split:
        """Makes each `sorry` of `file` a statement, and submits the rest as a sketch. All of that, or nothing.

        With `lift_errors`, each failing step and each unsolved goal becomes a statement too.
        """
        body = self._attempt(theorem, file, claim)
        return self.transport.call(
            "POST",
            "/split",
            wire.Split,
            body,
            preview=preview,
            lift_errors=lift_errors or None,
            job_id=job_id,
            full=full or None,
        )

    def check_drafts(
        self, theorem: str, file: str, drafts: dict[str, str], claim: wire.Intent = "prove", *, full: bool = False
    ) -> wire.DraftCheck:
        """Checks a file over statements and definitions that are not registered. `drafts` has their paths and texts."""
        request = wire.DraftCheckRequest(theorem, file, [wire.Upload(*draft) for draft in drafts.items()], claim)
        return self.transport.call("POST", "/check-drafts", wire.DraftCheck, Body.json(request), full=full or None)

    def submission(self, id: str, wait: float = 0, *, full: bool = False) -> wire.Submission:
        return self.transport.call("GET", "/verify", wire.Submission, submission_id=id, wait=wait, full=full or None)

    def solution(self, submission: str) -> str:
        """Returns a submission's file, whatever its verdict."""
        return self.transport.call("GET", route("submissions", submission, "solution"), wire.Solution).content

    def own_submissions(self, page: int = 1) -> wire.OwnSubmissions:
        return self.transport.call("GET", "/submissions", wire.OwnSubmissions, page=page)

    def submissions_of(self, theorem: str, limit: int = 50, offset: int = 0) -> wire.Submissions:
        """Returns a page of a theorem's submissions, newest first."""
        return self.transport.call(
            "GET", theorem_path(theorem, "/submissions"), wire.Submissions, limit=limit, offset=offset
        )

    def upload(self, files: list[wire.Upload]) -> list[wire.PublishJob]:
        """Queues statement and definition files for registration."""
        return self.transport.call("POST", "/files", wire.PublishJobs, Body.json(wire.Uploads(files))).jobs

    def submit_problems(self, *problems: wire.Problem) -> wire.QueuedProblems:
        """Queues statements that are given as text, with their descriptions."""
        return self.transport.call("POST", "/submit-problem", wire.QueuedProblems, Body.given(problems=problems))

    def submit_definition(self, definition: wire.NewDefinition) -> wire.QueuedDefinition:
        return self.transport.call("POST", "/submit-definition", wire.QueuedDefinition, Body.json(definition))

    def publish_jobs(self, ids: list[str], wait: float = 0, full: bool = False) -> list[wire.PublishJob]:
        return self.transport.call("GET", "/publish-jobs", wire.PublishJobs, id=ids, wait=wait, full=full or None).jobs

    def settled(self, ids: list[str], full: bool = False) -> list[wire.PublishJob]:
        """Waits until these publish jobs have ended."""
        while True:
            jobs = self.publish_jobs(ids, WAIT_SECONDS, full)
            if not any(job.status in ("PENDING", "COMPILING") for job in jobs):
                return jobs

    def registered_files(self) -> wire.RegisteredFiles:
        return self.transport.call("GET", "/files", wire.RegisteredFiles)

    def sources(self, theorem: str | None = None) -> list[wire.SourceFile]:
        """Lists the files that an editor needs for a theorem and all that is under it, or for the whole workspace."""
        return self.transport.call("GET", "/sources", wire.Sources, theorem_id=theorem).files

    def source_contents(self, names: list[str]) -> list[str]:
        """Returns the contents, in base64, of as many of these files as fit in one answer."""
        return self.transport.call("GET", "/sources/contents", wire.Contents, name=names).contents

    def restore(self) -> wire.Restored:
        return self.transport.call("POST", "/files/restore", wire.Restored)

    def rename_namesakes(self, proofs: bool = True) -> list[wire.Renamed]:
        """Brings back, under new names, what was set aside because another file has its name."""
        return self.transport.call("POST", "/files/rename", wire.Renamings, proofs=proofs).renamed

    def set_aside(self) -> wire.RegisteredFiles:
        """Agrees to setting aside what the server's tree lacks."""
        return self.transport.call("POST", "/files/set-aside", wire.RegisteredFiles)

    def theorem(self, theorem: str, wait: float = 0) -> wire.Theorem:
        """Returns a theorem.

        With `wait`, it answers once the theorem is no longer Open, or after that many seconds (300 at most).
        """
        return self.transport.call("GET", theorem_path(theorem), wire.Theorem, wait=wait or None)

    def leaves(self, theorem: str | None = None, limit: int = 50) -> wire.Leaves:
        """Returns the open leaves under a theorem, or else in the whole workspace, best first."""
        path = "/open-leaves" if theorem is None else theorem_path(theorem, "/open-leaves")
        found = self.transport.call("GET", path, wire.Leaves, limit=min(limit, PAGE))
        for offset in range(PAGE, min(limit, found.total), PAGE):
            more = self.transport.call("GET", path, wire.Leaves, limit=min(limit - offset, PAGE), offset=offset)
            found.open_leaves.extend(more.open_leaves)
        return found

    def decompositions(self, theorem: str) -> list[wire.Decomposition]:
        found = self.transport.call("GET", theorem_path(theorem, "/decompositions"), wire.Decompositions).decompositions
        for sketch in found:
            sketch.children[:] = [child for child in sketch.children if child.theorem_id]
        return found

    def graph(self, theorem: str, depth: int = 5) -> wire.Graph:
        return self.transport.call("GET", theorem_path(theorem, "/graph"), wire.Graph, depth=depth)

    def status(self) -> wire.ProjectStatus:
        return self.transport.call("GET", "/status", wire.ProjectStatus)

    def doctor(self) -> wire.Diagnosis:
        return self.transport.call("GET", "/doctor", wire.Diagnosis)

    def activity(self) -> list[wire.Progress]:
        return self.transport.call("GET", "/activity", list[wire.Progress])

    def recheck(self, accept_changes: bool = False, accept: Sequence[str] = ()) -> wire.Rechecked:
        """Judges again whatever a change of toolchain or library has made stale.

        `accept_changes` takes the changes of meaning that an earlier call returned. `accept` takes some by name or id.
        """
        request = wire.Recheck(accept_changes, [accept] if isinstance(accept, str) else list(accept))
        return self.run_long_job("/recheck", wire.Rechecked, Body.json(request))

    def restate(self, old: str, content: str) -> wire.Restated:
        """Registers the next version of a statement or definition, and tries the old one's proofs against it."""
        return self.run_long_job(theorem_path(old, "/restate"), wire.Restated, Body.json(wire.Restate(content)))

    def withdraw(self, name: str) -> wire.Withdrawn:
        return self.transport.call("DELETE", theorem_path(name), wire.Withdrawn)

    def describe(
        self,
        theorem: str,
        *,
        title: str | None = None,
        text: str | None = None,
        source: str | None = None,
        tags: list[str] | None = None,
    ) -> wire.Theorem:
        """Changes what is said about a statement or definition in words."""
        body = Body.given(theorem_title=title, natural_language_statement=text, source=source, tags=tags)
        return self.transport.call("PATCH", theorem_path(theorem), wire.Theorem, body)

    def explain(self, submission: str, explanation: str) -> wire.Submission:
        body = Body.given(explanation=explanation)
        return self.transport.call("PATCH", route("submissions", submission), wire.Submission, body)

    def deprecate(self, theorem: str, deprecated: bool = True) -> wire.Theorem:
        return self.transport.call("PATCH", theorem_path(theorem), wire.Theorem, Body.given(deprecated=deprecated))

    def deprecate_submission(self, id: str, deprecated: bool = True) -> wire.Submission:
        return self.transport.call(
            "PATCH", route("submissions", id), wire.Submission, Body.given(deprecated=deprecated)
        )

    def snapshot(self, message: str = "") -> wire.Snapshot:
        return self.transport.call("POST", "/snapshot", wire.Snapshot, Body.json(wire.Commit(message)))

    def record_audit(self, certificate: wire.Certificate) -> wire.AuditRecorded:
        return self.transport.call("POST", "/audits", wire.AuditRecorded, Body.json(certificate))

    def set_up(self, mathlib: bool = False, lean: str = "") -> wire.SetupDone:
        return self.transport.call("POST", "/setup", wire.SetupDone, Body.json(wire.Setup(mathlib, lean)))
