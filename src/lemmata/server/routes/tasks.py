from dataclasses import replace

from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Limit, Offset, Server, Serving, Wait, Words
from lemmata.server.lazy_routes import Routes
from lemmata.service.tasks import contracts, frontier, revisions, submissions, views
from lemmata.service.team import claims, discussion

router = Routes(tags=["tasks"])


def _as_task(reference: str) -> str:
    return wire.TASK_PREFIX + reference.removeprefix(wire.TASK_PREFIX)


@router.post("/tasks", dependencies=ADMIN)
def add_contracts(server: Serving, caller: Caller, body: wire.ContractUploads) -> wire.AddedContracts:
    """Registers contracts, or new versions of them: all, or none."""
    return contracts.add(server.project, caller, body.contracts)


@router.get("/tasks")
def list_tasks(
    server: Serving,
    q: Words = "",
    state: wire.TaskState | None = None,
    under: str = "",
    limit: Limit = 50,
    offset: Offset = 0,
) -> wire.Tasks:
    return views.listing(server.project, limit, offset, state, q, under)


@router.get("/tasks/{task_id}")
def task(server: Serving, task_id: str) -> wire.Task:
    return views.task(server.project, task_id)


@router.get("/task-leaves")
@router.get("/tasks/{task_id}/open-leaves")
def task_leaves(server: Serving, task_id: str | None = None, limit: Limit = 50, offset: Offset = 0) -> wire.Tasks:
    """Returns the tasks that an agent can get further, best first."""
    return frontier.leaves(server.project, task_id, limit, offset)


@router.get("/tasks/{task_id}/inputs")
def task_inputs(server: Serving, task_id: str) -> wire.TaskInputs:
    """Returns the trees that the next submission's checks would see. With a submission's id, those that it saw."""
    return submissions.inputs(server.project, task_id)


@router.get("/tasks/{task_id}/submissions")
def task_submissions(server: Serving, task_id: str, limit: Limit = 20, offset: Offset = 0) -> wire.TaskSubmissions:
    """Lists a task's submissions, newest first, with the ends of their output."""
    return views.submissions_of(server.project, task_id, limit, offset)


async def _awaited(server: Server, taken: wire.TaskSubmission, wait: float) -> wire.TaskSubmission:
    return replace(await task_submission(server, taken.id, wait), duplicate=taken.duplicate) if wait else taken


@router.post("/tasks/{task_id}/submissions")
async def submit_task(
    server: Serving, caller: Caller, task_id: str, body: wire.NewTaskSubmission, wait: Wait = 0
) -> wire.TaskSubmission:
    """Stores a revision for checking. The same, sent again, gets the first submission unless that failed."""
    return await _awaited(
        server, await run_in_threadpool(submissions.submit, server.project, caller, task_id, body), wait
    )


@router.post("/tasks/{task_id}/verify")
async def verify_task(server: Serving, caller: Caller, task_id: str, wait: Wait = 0) -> wire.TaskSubmission:
    """Checks the task's revision against its real dependencies. With a submission's id, checks that one's."""
    return await _awaited(server, await run_in_threadpool(submissions.verify, server.project, caller, task_id), wait)


@router.get("/task-submissions/{task_submission_id}")
async def task_submission(server: Serving, task_submission_id: str, wait: Wait = 0) -> wire.TaskSubmission:
    await server.dispatcher.wait([task_submission_id], wait)
    return await run_in_threadpool(views.submission, server.project, task_submission_id)


@router.post("/task-submissions/{task_submission_id}/sign-offs", status_code=201, dependencies=ADMIN)
def sign_off(server: Serving, caller: Caller, task_submission_id: str, body: wire.NewSignOff) -> wire.TaskSubmission:
    return submissions.sign_off(server.project, caller, task_submission_id, body)


@router.post("/tasks/{task_id}/claim")
def claim_task(server: Serving, caller: Caller, task_id: str, body: wire.ClaimRequest | None = None) -> wire.LeafClaim:
    return claims.claim(server.project, caller, _as_task(task_id), body or wire.ClaimRequest())


@router.delete("/tasks/{task_id}/claim")
def release_task(
    server: Serving, caller: Caller, task_id: str, agent: str = "", force: bool = False
) -> wire.LeafClaims:
    return claims.release(server.project, caller, _as_task(task_id), agent, force)


@router.get("/tasks/{task_id}/comments")
def task_comments(server: Serving, task_id: str, limit: Limit = 20, offset: Offset = 0) -> wire.Comments:
    return discussion.listing(server.project, discussion.Filter(None, _as_task(task_id), "", [], False), limit, offset)


@router.post("/tasks/{task_id}/comments", status_code=201)
def post_task_note(server: Serving, caller: Caller, task_id: str, body: wire.NewComment) -> wire.Comment:
    return discussion.post(server.project, caller, body, theorem=_as_task(task_id))


@router.post("/git-objects/missing")
def missing_objects(server: Serving, body: wire.GitIds) -> wire.GitIds:
    return revisions.missing(server.project, body.ids)


@router.post("/git-objects")
def keep_objects(server: Serving, caller: Caller, body: wire.GitObjects) -> wire.GitIds:
    """Stores git objects, each as `git cat-file TYPE ID` prints it."""
    return revisions.keep(server.project, caller, body.objects)


@router.post("/git-objects/read")
def read_objects(server: Serving, body: wire.GitIds) -> wire.GitObjects:
    """Returns as many of these git objects as fit in one answer."""
    return revisions.read(server.project, body.ids)
