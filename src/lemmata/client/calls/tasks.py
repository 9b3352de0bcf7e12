"""Tasks: work that commands check."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lemmata import wire
from lemmata.client.calls import WAIT_SECONDS, Calls, route
from lemmata.client.transport.base import Body
from lemmata.errors import BadInput, LemmataError, NotFound, TooLarge

if TYPE_CHECKING:
    from lemmata.git_objects import Object

A = TypeVar("A")
B = TypeVar("B")
_IDS_AT_ONCE, _PAGE = 10_000, 200


def theorem_or_task(of_theorem: Callable[[], A], of_task: Callable[[], B]) -> A | B:
    """Looks a name up as a theorem, and then as a task. If it is neither, raises the more helpful error."""
    try:
        return of_theorem()
    except NotFound as no_theorem:
        try:
            return of_task()
        except NotFound as no_task:
            is_nearer = "Did you mean" in str(no_task) and "Did you mean" not in str(no_theorem)
            raise (no_task if is_nearer else no_theorem) from None


class TaskCalls(Calls):
    """Calls on tasks, each given by name or id. `claim`, `unclaim`, `note`, `notes` and `next` take one too."""

    def add_contracts(self, *paths: Path | str) -> wire.AddedContracts:
        """Registers contracts (admins). A path is a TOML file, a folder with `contract.toml`, or a folder of those."""
        from lemmata.client.workspace.task_files import read_contracts

        body = Body.json(wire.ContractUploads(read_contracts(map(Path, paths))))
        return self.transport.call("POST", "/tasks", wire.AddedContracts, body)

    def task(self, task: str) -> wire.Task:
        return self.transport.call("GET", route("tasks", task), wire.Task)

    def task_brief(self, task: str) -> wire.TaskBrief:
        """Returns a task with its latest notes."""
        shown, path = self.task(task), route("tasks", task, "comments")
        return wire.TaskBrief(shown, self.transport.call("GET", path, wire.Comments, limit=8).comments)

    def tasks(
        self,
        words: str | None = None,
        *,
        state: wire.TaskState | None = None,
        under: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> wire.Tasks:
        filters = {"q": words, "state": state, "under": under}
        return self.transport.call("GET", "/tasks", wire.Tasks, None, **filters, limit=limit, offset=offset)

    def task_leaves(self, task: str | None = None, limit: int = 50) -> wire.Tasks:
        """Returns the tasks that need work or verification, under one or anywhere, best first."""
        path = route("tasks", task, "open-leaves") if task else "/task-leaves"
        found = self.transport.call("GET", path, wire.Tasks, limit=min(limit, _PAGE))
        for offset in range(_PAGE, min(limit, found.total), _PAGE):
            more = self.transport.call("GET", path, wire.Tasks, limit=min(limit - offset, _PAGE), offset=offset)
            found.tasks.extend(more.tasks)
        return found

    def _missing(self, ids: list[str]) -> Iterator[str]:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            body = Body.json(wire.GitIds(ids[start : start + _IDS_AT_ONCE]))
            yield from self.transport.call("POST", "/git-objects/missing", wire.GitIds, body).ids

    def send_revision(self, revision: str = "HEAD", repository: Path | str = ".") -> str:
        """Sends what the server lacks of a commit, and gives its id. One that only the server has will do too."""
        from lemmata.client.workspace.task_files import Repository

        local = Repository(Path(repository))
        try:
            commit = local.commit(revision)
            objects = local.objects(commit)
        except BadInput:
            if len(revision) in (40, 64) and not list(self._missing([revision])):
                return revision
            raise
        for batch in local.batches({id: objects[id][1] for id in self._missing(list(objects))}):
            try:
                self.transport.call("POST", "/git-objects", wire.GitIds, Body.json(wire.GitObjects(batch)))
            except TooLarge as error:
                raise TooLarge(f"{max((objects[it.id] for it in batch), key=lambda it: it[1])[0]}: {error}") from None
        return commit

    def submit_task(
        self,
        task: str,
        revision: str = "HEAD",
        repository: Path | str = ".",
        *,
        mocks: Mapping[str, str | None] = {},
        pins: Mapping[str, int | None] = {},
        explanation: str = "",
        wait: bool = True,
    ) -> wire.TaskSubmission:
        """Runs a task's checks on a commit, and records the evidence. `wire.NewTaskSubmission` explains the rest."""
        request = wire.NewTaskSubmission(self.send_revision(revision, repository), dict(mocks), dict(pins), explanation)
        return self._checked(route("tasks", task, "submissions"), Body.json(request), wait)

    def verify_task(self, task: str, *, wait: bool = True) -> wire.TaskSubmission:
        """Checks a task's revision, or that of the submission with this id, against the real dependencies."""
        return self._checked(route("tasks", task, "verify"), None, wait)

    def _checked(self, path: str, body: Body | None, wait: bool) -> wire.TaskSubmission:
        first = self.transport.call("POST", path, wire.TaskSubmission, body, wait=WAIT_SECONDS if wait else 0)
        latest = first
        while wait and latest.result == "PENDING":
            latest = self.task_submission(latest.id, WAIT_SECONDS)
        return replace(latest, duplicate=first.duplicate)

    def task_submission(self, id: str, wait: float = 0) -> wire.TaskSubmission:
        return self.transport.call("GET", route("task-submissions", id), wire.TaskSubmission, wait=wait)

    def task_submissions(self, task: str, limit: int = 20, offset: int = 0) -> wire.TaskSubmissions:
        """Lists a task's submissions, newest first."""
        path = route("tasks", task, "submissions")
        return self.transport.call("GET", path, wire.TaskSubmissions, limit=limit, offset=offset)

    def sign_off(
        self, submission: str, approve: bool = True, *, check: str | None = None, comment: str = ""
    ) -> wire.TaskSubmission:
        """Decides a `review` check of one submission. For admins, who are people."""
        body = Body.json(wire.NewSignOff(approve, check, comment))
        return self.transport.call(
            "POST", route("task-submissions", submission, "sign-offs"), wire.TaskSubmission, body
        )

    def _objects(self, ids: Collection[str]) -> Iterator[tuple[str, Object]]:
        from base64 import b64decode

        from lemmata.git_objects import Object

        wanted = dict.fromkeys(ids)
        while wanted:
            body = Body.json(wire.GitIds(list(wanted)[:_IDS_AT_ONCE]))
            found = self.transport.call("POST", "/git-objects/read", wire.GitObjects, body).objects
            if not found:
                raise LemmataError("The server sent none of the files that were asked for.")
            for each in found:
                del wanted[each.id]
                yield each.id, Object(each.type, b64decode(each.base64))

    def fetch_task(self, task: str, folder: Path | str) -> wire.TaskInputs:
        """Writes what a task's checks would see into a new folder. With a submission's id, its revision too."""
        from lemmata.git_objects import write_out

        inputs, folder = self.transport.call("GET", route("tasks", task, "inputs"), wire.TaskInputs), Path(folder)
        try:
            if folder.exists() and any(folder.iterdir()):
                raise BadInput(f"{folder} is not empty. Give a new folder.")
            for name, tree in inputs.trees.items():
                if not (folder / name).resolve().is_relative_to(folder.resolve()):
                    raise LemmataError(f"The server names a folder outside {folder}.")
                write_out(tree, folder / name, self._objects)
        except OSError as error:
            raise BadInput(f"{folder} cannot be written: {error.strerror}.") from None
        return inputs
