"""What people send from the pages. A form that is taken is answered by a redirect, and any other by a page."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.server.jobs import JobRequest
from lemmata.server.pages.visit import Visit
from lemmata.server.strictness import require_text
from lemmata.service.pages import decisions, proposals
from lemmata.service.team import discussion
from lemmata.service.team.rights import require_admin
from lemmata.service.types import User

_REGISTRATION_SECONDS = 3600


def _text(longest: int, sent: str) -> str:
    text = sent.replace("\r\n", "\n")
    require_text({"the form": text})
    if len(text) > longest:
        raise BadInput(f"This may have {longest:,} characters, and has {len(text):,}.")
    return text


async def _sender(visit: Visit, token: Annotated[str, Form()] = "") -> User:
    return visit.require_own_form(token)


Sender = Annotated[User, Depends(_sender)]
Line = Annotated[str, Form(), AfterValidator(partial(_text, wire.NAME["max_length"]))]
Prose = Annotated[str, Form(), AfterValidator(partial(_text, wire.PROSE["max_length"]))]
router = APIRouter()


@router.post("/theorems/{id}")
def review(
    visit: Visit,
    user: Sender,
    id: str,
    decision: Annotated[Literal[wire.Decision, "answer"], Form()],
    seen: Line = "",
    comment: Prose = "",
) -> Response:
    require_admin(user, "To confirm or flag a statement")
    request = wire.NewReview("flag" if decision == "flag" else "confirm", comment, answers_flags=decision == "answer")
    decisions.review(visit.project, user, id, request, seen)
    return RedirectResponse(f"{visit.links.theorem(id)}#reviews", 303)


@router.post("/theorems/{id}/description")
def describe(
    visit: Visit, user: Sender, id: str, seen: Line = "", title: Line = "", prose: Prose = "", source: Prose = ""
) -> Response:
    change = wire.TheoremChange(theorem_title=title, natural_language_statement=prose, source=source)
    decisions.describe(visit.project, user, id, change, seen)
    return RedirectResponse(f"{visit.links.theorem(id)}#statement", 303)


@router.post("/tasks/{id}")
def sign_off(
    visit: Visit,
    user: Sender,
    id: str,
    submission: Line,
    check: Line,
    decision: Annotated[Literal["approve", "refuse"], Form()],
    seen: Line = "",
    comment: Prose = "",
) -> Response:
    require_admin(user, "A sign-off")
    decisions.sign_off(visit.project, user, submission, wire.NewSignOff(decision == "approve", check, comment), seen)
    return RedirectResponse(f"{visit.links.task(id)}#{submission}", 303)


def _to_note(visit: Visit, note: wire.Comment) -> Response:
    on_task = visit.links.task(note.task_id) if note.task_id else None
    page = visit.links.theorem(note.theorem_id) if note.theorem_id else on_task or visit.links.page("notes")
    return RedirectResponse(f"{page}#note-{note.id}", 303)


@router.post("/notes")
def note(
    visit: Visit, user: Sender, body: Prose = "", on: Line = "", parent: Line = "", submission: Line = ""
) -> Response:
    """Posts an answer to the note `parent`, or else a note `on` a theorem or task. It may link to a `submission`."""
    if parent:
        return _to_note(visit, discussion.reply(visit.project, user, parent, body))
    if submission and body.strip():
        body = _text(wire.PROSE["max_length"], f"On [a submission](p2m:solution/{submission}):\n\n{body}")
    return _to_note(visit, discussion.post(visit.project, user, wire.NewComment(body), theorem=on))


@router.post("/propose")
async def propose(
    visit: Visit,
    user: Sender,
    step: Annotated[Literal["check", "propose", "register"], Form()],
    lean: Prose = "",
    title: Line = "",
    prose: Prose = "",
    theorem: Prose = "",
    note: Line = "",
) -> Response:
    """Has Lean check a statement, and then may propose or register it. `note` is the proposal that it came from."""
    server, project = visit.server, visit.project
    proposal = proposals.Proposal(lean.rstrip(), title.strip(), prose.strip(), theorem.strip())
    if step == "register":
        require_admin(user, "To register a statement from a page")
        job_id = await run_in_threadpool(proposals.enqueue, project, user, proposal)
        await server.dispatcher.wait([job_id], _REGISTRATION_SECONDS)
        id = await run_in_threadpool(proposals.registered, project, user, job_id, proposal, note)
        return RedirectResponse(f"{visit.links.theorem(id)}", 303)
    if step == "propose" and not proposal.theorem:
        raise BadInput("Name the theorem that this would help with. The proposal becomes a note on it.")
    name = await JobRequest(server, visit.request).run(
        "drafts", partial(proposals.check, project, user.id, proposal.lean)
    )
    if step == "check":
        return await run_in_threadpool(visit.answer, 200, f"Lean accepts the statement `{name}`.")
    comment = proposals.note_for(proposal)
    return _to_note(visit, await run_in_threadpool(discussion.post, project, user, comment, theorem=proposal.theorem))


@router.post("/logout", dependencies=[Depends(_sender)])
async def log_out(visit: Visit) -> Response:
    response = RedirectResponse("./", 303)
    response.delete_cookie(visit.server.logins.cookie_name, path="")
    return response
