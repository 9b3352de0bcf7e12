"""Statements that people write on a page. A proposal is a note in a fixed form, which an admin can register."""

import re
from dataclasses import dataclass

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import STATEMENT_PREFIX
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.service.core.lockfile import digest_of
from lemmata.service.core.project import Project
from lemmata.service.core.staleness import refuse_old_imports
from lemmata.service.pages import notes, summary
from lemmata.service.reading import theorems
from lemmata.service.statements import publishing
from lemmata.service.statements.registration import NewModule, admit, module_for
from lemmata.service.team import discussion
from lemmata.store import page_queries
from lemmata.store.tables import Module, User
from lemmata.store.team_tables import Comment

_HEADING = "**Proposed statement**"


@dataclass(frozen=True)
class Proposal:
    lean: str
    title: str = ""
    prose: str = ""
    theorem: str = ""
    """The theorem that it is meant to help with, on which the note is left."""


class LeanRefusal(BadInput):
    """Lean does not take the statement."""

    def __init__(self, text: str, source: str, messages: list[wire.Message]) -> None:
        super().__init__(text)
        self.source, self.messages = source, messages


def note_for(proposal: Proposal) -> wire.NewComment:
    # It is longer than any fence in the prose or the Lean, so that neither can end it.
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", proposal.prose + proposal.lean)))
    parts = [f"{_HEADING} {proposal.title}".strip(), proposal.prose, f"{fence}lean\n{proposal.lean}\n{fence}"]
    if len(body := "\n\n".join(filter(None, parts))) > wire.PROSE["max_length"]:
        raise BadInput(f"A proposal may have {wire.PROSE['max_length']:,} characters in all.")
    return wire.NewComment(body)


def in_note(comment: wire.Comment) -> Proposal | None:
    body, _, fence = comment.body_md.rstrip().rpartition("\n")
    words, opener, lean = body.rpartition(f"\n{fence}lean\n")
    if not (words.startswith(_HEADING) and fence.startswith("```") and opener):
        return None
    title, _, prose = words.removeprefix(_HEADING).partition("\n")
    return Proposal(lean, title.strip(), prose.strip(), comment.theorem_name or "")


def start(project: Project, theorem: str | None, note: str | None) -> Proposal:
    """Returns what the form starts with: the proposal in a note, or else the imports of the theorem or first goal."""
    with project.reading() as session:
        if note:
            [comment] = discussion.shown(session, [theorems.require(session, Comment, note, "note")])
            if proposal := in_note(comment):
                return proposal
            raise BadInput("That note does not propose a statement.")
        goals = summary.goal_ids(session, project.module(session, theorem) if theorem else None)
        if not goals:
            return Proposal("")
        row = session.get_one(Module, goals[0])
        imports = [name for name in row.imports if name != "Init" and not name.startswith(STATEMENT_PREFIX)]
        return Proposal("".join(f"import {name}\n" for name in imports) + ("\n" if imports else ""), theorem=row.name)


def latest(project: Project, limit: int) -> notes.Discussion:
    with project.database.reading() as session:
        return notes.threads(session, page_queries.comments_starting(_HEADING), limit)


def check(project: Project, author: int, text: str, trace: Trace) -> str:
    """Returns the name of the statement if it could be registered, and otherwise raises `LeanRefusal`."""
    try:
        with project.lean.judging() as checker:
            imports = checker.header(text).imports
            with project.database.reading() as session:
                refuse_old_imports(session, imports)
            about = checker.modules.compile(STATEMENT_PREFIX + digest_of(text.encode())[:16], text, trace).about
        with project.database.reading() as session:
            admit(project, session, NewModule("problem", about.name, text.encode(), author), module_for(about))
    except Rejection as rejection:
        raise LeanRefusal(rejection.text, text, rejection.messages) from None
    return about.name


def enqueue(project: Project, user: User, proposal: Proposal) -> str:
    """Queues the job that registers a statement, and returns its id."""
    description = {"theorem_title": proposal.title, "natural_language_statement": proposal.prose}
    sent = publishing.SentFile("problem", "statement.lean", proposal.lean + "\n", description)
    return publishing.enqueue(project, user, [sent])[0].uid


def registered(project: Project, user: User, job_id: str, proposal: Proposal, note: str) -> str:
    """Returns the id of the theorem that a job has registered, and says so under the note that proposed it."""
    [job] = theorems.publish_jobs(project, [job_id]).jobs
    if job.status == "PENDING":
        raise BadInput("Lean is still at work on it. It will be registered if Lean accepts it.")
    if not job.theorem_id:
        raise LeanRefusal(job.error_message, proposal.lean, job.messages)
    if job.existing:
        with project.database.reading() as session:
            row = project.module(session, job.theorem_id)
            if proposal.title not in ("", row.title) or proposal.prose not in ("", row.prose):
                raise BadInput(
                    f"This statement is registered already, as `{row.name}`, with another description. "
                    'Yours was not saved: use "Edit the description" on its page.'
                )
    elif note:
        discussion.reply(project, user, note, f"[Registered.](p2m:theorem/{job.theorem_id})")
    return job.theorem_id
