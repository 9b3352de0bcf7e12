"""Comments: on a mission, or as notes on a theorem or a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, get_args
from urllib.parse import unquote

import msgspec
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

from lemmata import wire
from lemmata.errors import BadInput, NotFound
from lemmata.service.core.events import announce
from lemmata.service.core.limits import EDITS
from lemmata.service.core.project import Project
from lemmata.service.reading import terms, theorems
from lemmata.service.team import rights
from lemmata.store import queries, task_queries, team_queries, text_index
from lemmata.store.tables import Module, Submission, User, now
from lemmata.store.task_tables import Task
from lemmata.store.team_tables import Comment, Mission

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_REFERENCES = 100
_SNIPPET = 200


@dataclass(frozen=True)
class Filter:
    mission: str | None
    theorem: str | None
    words: str
    tags: Sequence[str]
    include_deleted: bool


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # most servers are started for a proof, and never need it

    return MarkdownIt()


def _links_in(body: str) -> list[str]:
    """Returns the `p2m:` links that a page would render, which leaves out those in code."""
    tokens = (inline for block in _markdown().parse(body) for inline in block.children or []) if "p2m:" in body else ()
    targets = (unquote(str(token.attrs["href"])) for token in tokens if token.type == "link_open")
    links = list(dict.fromkeys(target for target in targets if target.startswith("p2m:")))
    if len(links) > MAX_REFERENCES:
        raise BadInput(f"A comment may refer to {MAX_REFERENCES} things.")
    return links


def _resolve(session: Session, link: str) -> tuple[str, str] | None:
    type, _, reference = link.removeprefix("p2m:").partition("/")
    if type not in get_args(wire.ReferenceType) or not reference.isprintable():
        return None
    if type in ("sketch", "solution"):
        return (type, reference.lower()) if queries.by_uid(session, Submission, reference.lower()) else None
    if type == "task":
        return (type, task.uid) if (task := task_queries.find_task(session, reference)) else None
    module = queries.find_module(session, reference)
    return ("theorem" if module.kind == "problem" else "definition", module.uid) if module else None


def _subject(session: Session, comment: Comment) -> Module | Task | None:
    if comment.task_id:
        return session.get_one(Task, comment.task_id)
    return session.get_one(Module, comment.theorem_id) if comment.theorem_id else None


def _save(session: Session, comment: Comment, body: str, links: list[str]) -> None:
    if not body.strip():
        raise BadInput("A comment cannot be blank.")
    resolved = {link: _resolve(session, link) for link in links}
    comment.body, comment.links = body, list(dict.fromkeys(filter(None, resolved.values())))
    comment.unresolved = [link for link, found in resolved.items() if not found]
    session.add(comment)
    session.flush()
    subject = [on.uid] if (on := _subject(session, comment)) else []
    team_queries.set_mentions(session, comment.id, {*subject, *(uid for _, uid in comment.links)})
    text_index.COMMENTS.put(session, comment.id, terms.terms_in(body))


def _announce(session: Session, user: User, comment: Comment, status: str) -> None:
    announce(
        session, "comment", _subject(session, comment), subject_id=comment.uid, status=status, username=user.username
    )


def record(
    session: Session, user: User, request: wire.NewComment, on: Module | Task | Mission, links: list[str]
) -> Comment:
    comment = Comment(author_id=user.id, is_agent=not user.is_admin, tags=list(dict.fromkeys(request.tags)))
    comment.theorem_id, comment.task_id, comment.mission_id = (
        on.id if isinstance(on, kind) else None for kind in (Module, Task, Mission)
    )
    if request.parent_comment_id:
        parent = queries.by_uid(session, Comment, request.parent_comment_id)
        if parent is None or (isinstance(on, Mission) and parent.mission_id != on.id):
            raise BadInput("`parent_comment_id` is not a comment in this discussion.")
        comment.parent_id = parent.id
    _save(session, comment, request.body_md, links)
    _announce(session, user, comment, "posted")
    return comment


def record_reason(session: Session, user: User, on: Module | Mission, what: str, reason: str | None) -> None:
    """Posts the reason for an edit as a comment, where the next agent will look."""
    if reason and reason.strip():
        record(session, user, wire.NewComment(f"{what}: {reason}"), on, _links_in(reason))


def post(
    project: Project, user: User, request: wire.NewComment, *, theorem: str = "", mission: str = ""
) -> wire.Comment:
    project.limits.spend(user, {EDITS: 1})
    links = _links_in(request.body_md)
    with project.database.writing() as session:
        on = project.mission(session, mission) if mission else project.node(session, theorem)
        return shown(session, [record(session, user, request, on, links)])[0]


def reply(project: Project, user: User, uid: str, body: str) -> wire.Comment:
    """Posts an answer to a comment, in the place where that comment is."""
    project.limits.spend(user, {EDITS: 1})
    links = _links_in(body)
    with project.database.writing() as session:
        parent = theorems.require(session, Comment, uid, "comment")
        on = _subject(session, parent) or session.get_one(Mission, parent.mission_id)
        return shown(session, [record(session, user, wire.NewComment(body, parent_comment_id=uid), on, links)])[0]


def _require(project: Project, session: Session, uid: str, mission: str | None) -> Comment:
    comment = theorems.require(session, Comment, uid, "comment")
    if mission is not None and comment.mission_id != project.mission(session, mission).id:
        raise NotFound("That comment is not in this mission's discussion.")
    return comment


def edit(project: Project, user: User, uid: str, change: wire.CommentChange, mission: str | None) -> wire.Comment:
    project.limits.spend(user, {EDITS: 1})
    links = _links_in(change.body_md or "")
    with project.database.writing() as session:
        comment = _require(project, session, uid, mission)
        rights.require_may_reword(user, comment)
        if comment.deleted_at:
            raise NotFound("That comment has been deleted.")
        if change.body_md is not None:
            _save(session, comment, change.body_md, links)
        if change.tags is not None:
            comment.tags = list(dict.fromkeys(change.tags))
        comment.updated_at = now()
        _announce(session, user, comment, "edited")
        return shown(session, [comment])[0]


def delete(project: Project, user: User, uid: str, mission: str | None) -> wire.Comment:
    project.limits.spend(user, {EDITS: 1})
    with project.database.writing() as session:
        comment = _require(project, session, uid, mission)
        rights.require_author(user, comment)
        comment.deleted_at = comment.deleted_at or now()
        text_index.COMMENTS.put(session, comment.id, [])
        _announce(session, user, comment, "deleted")
        return shown(session, [comment])[0]


def _referents(session: Session, uids: set[str]) -> Iterator[tuple[str, tuple[str, str, str | None]]]:
    """Yields each UUID that is known, with the name, status and theorem of its `Reference`."""
    for module in theorems.summaries(
        session, [m for m in queries.by_uids(session, Module, uids) if not m.withdrawn_at]
    ):
        yield module.theorem_id, (module.theorem_name, module.status, None)
    submissions = queries.by_uids(session, Submission, uids)
    targets = queries.by_ids(session, Module, {submission.theorem_id for submission in submissions})
    for submission in submissions:
        target = targets[submission.theorem_id]
        yield submission.uid, (target.name, submission.status, target.uid)
    for task in queries.by_uids(session, Task, uids):
        yield task.uid, (task.name, "Task", None)


def shown(session: Session, rows: Sequence[Comment]) -> list[wire.Comment]:
    authors = theorems.authors(session, rows)
    missions = queries.by_ids(session, Mission, {row.mission_id for row in rows if row.mission_id})
    modules = queries.by_ids(session, Module, {row.theorem_id for row in rows if row.theorem_id})
    tasks = queries.by_ids(session, Task, {row.task_id for row in rows if row.task_id})
    parents = queries.by_ids(session, Comment, {row.parent_id for row in rows if row.parent_id})
    referents = dict(_referents(session, {uid for row in rows for _, uid in row.links}))

    def one(row: Comment) -> wire.Comment:
        mission, theorem = missions.get(row.mission_id or 0), modules.get(row.theorem_id or 0)
        task = tasks.get(row.task_id or 0)
        body, links, unresolved = ("", [], []) if row.deleted_at else (row.body, row.links, row.unresolved)
        return wire.Comment(
            id=row.uid,
            mission_id=mission.uid if mission else None,
            mission_name=mission.name if mission else None,
            theorem_id=theorem.uid if theorem else None,
            theorem_name=theorem.name if theorem else None,
            old_version=theorem.version if theorem and theorem.replaced_by else None,
            task_id=task.uid if task else None,
            task_name=task.name if task else None,
            parent_comment_id=parents[row.parent_id].uid if row.parent_id else None,
            author=authors[row.author_id],
            is_agent=row.is_agent,
            body_md=body,
            snippet=" ".join(body.split())[:_SNIPPET],
            tags=msgspec.convert(row.tags, list[wire.Tag]),
            references=[
                wire.Reference(msgspec.convert(type, wire.ReferenceType), uid, *referents[uid])
                for type, uid in links
                if uid in referents
            ],
            unresolved=unresolved + [f"p2m:{type}/{uid}" for type, uid in links if uid not in referents],
            deleted=row.deleted_at is not None,
            created_at=row.created_at,
            updated_at=row.updated_at,
        )

    return [one(row) for row in rows]


def lineage(session: Session, module: Module | Task) -> list[str]:
    """Returns its UUID and those of its earlier versions, whose notes may say why it was restated."""
    if isinstance(module, Task):
        return [module.uid]
    versions = [module]
    while versions[-1].version > 1 and (earlier := queries.predecessor_of(session, versions[-1].module)):
        versions.append(earlier)
    return [version.uid for version in versions]


def _page(
    session: Session, query: SelectOfScalar[Comment], limit: int, offset: int
) -> tuple[list[wire.Comment], wire.Pagination]:
    rows, total = queries.page(session, query, limit, offset)
    return shown(session, rows), wire.Pagination(limit, offset, total)


def listing(project: Project, wanted: Filter, limit: int, offset: int) -> wire.Comments:
    if unknown := sorted(set(wanted.tags).difference(get_args(wire.Tag))):
        raise BadInput(f"`tag`: `{unknown[0][:200]}` is not one of {', '.join(get_args(wire.Tag))}.")
    with project.reading() as session:
        mission = project.mission(session, wanted.mission) if wanted.mission else None
        query = team_queries.comments(
            mission=mission.id if mission else None,
            targets=lineage(session, project.node(session, wanted.theorem)) if wanted.theorem else [],
            terms=terms.query_words(wanted.words),
            tags=wanted.tags,
            include_deleted=wanted.include_deleted,
        )
        return wire.Comments(*_page(session, query, limit, offset), *((mission.uid, mission.name) if mission else ()))


def mentions_of_theorem(project: Project, reference: str, limit: int, offset: int) -> wire.Mentions:
    with project.reading() as session:
        uids = lineage(session, project.module(session, reference))
        return wire.Mentions(*_page(session, team_queries.comments(targets=uids), limit, offset), theorem_id=uids[0])


def mentions_of_submission(project: Project, uid: str, limit: int, offset: int) -> wire.Mentions:
    with project.reading() as session:
        theorems.require(session, Submission, uid, "submission")
        return wire.Mentions(*_page(session, team_queries.comments(targets=[uid]), limit, offset), submission_id=uid)
