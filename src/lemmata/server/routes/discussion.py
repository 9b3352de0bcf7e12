from typing import Annotated

from fastapi import Query

from lemmata import wire
from lemmata.server.context import Caller, Limit, Offset, Serving, Words
from lemmata.server.lazy_routes import Routes
from lemmata.service.team import discussion

router = Routes(tags=["discussion"])


@router.get("/comments")
def comments(
    server: Serving,
    mission_id: str | None = None,
    theorem_id: str | None = None,
    q: Words = "",
    tag: Annotated[str, Query(description="Comma-separated. It must have one of them.")] = "",
    include_deleted: bool = False,
    limit: Limit = 20,
    offset: Offset = 0,
) -> wire.Comments:
    """Lists comments, newest first. With `theorem_id`, lists the notes on it and the comments that refer to it."""
    wanted = discussion.Filter(mission_id, theorem_id, q, tag.replace(",", " ").split(), include_deleted)
    return discussion.listing(server.project, wanted, limit, offset)


# The same, with one filter in the path.
router.add_api_route("/missions/{mission_id}/comments", comments, name="mission_comments")
router.add_api_route("/theorems/{theorem_id}/comments", comments, name="theorem_comments")


@router.post("/missions/{mission_id}/comments", status_code=201)
def post_comment(server: Serving, caller: Caller, mission_id: str, body: wire.NewComment) -> wire.Comment:
    return discussion.post(server.project, caller, body, mission=mission_id)


@router.post("/theorems/{theorem_id}/comments", status_code=201)
def post_note(server: Serving, caller: Caller, theorem_id: str, body: wire.NewComment) -> wire.Comment:
    """Posts a note on a theorem or a definition. It needs no mission."""
    return discussion.post(server.project, caller, body, theorem=theorem_id)


@router.patch("/missions/{mission_id}/comments/{comment_id}")
@router.patch("/comments/{comment_id}")
def edit_comment(
    server: Serving, caller: Caller, comment_id: str, body: wire.CommentChange, mission_id: str | None = None
) -> wire.Comment:
    return discussion.edit(server.project, caller, comment_id, body, mission_id)


@router.delete("/missions/{mission_id}/comments/{comment_id}")
@router.delete("/comments/{comment_id}")
def delete_comment(server: Serving, caller: Caller, comment_id: str, mission_id: str | None = None) -> wire.Comment:
    return discussion.delete(server.project, caller, comment_id, mission_id)


@router.get("/theorems/{theorem_id}/mentions")
def theorem_mentions(server: Serving, theorem_id: str, limit: Limit = 20, offset: Offset = 0) -> wire.Mentions:
    return discussion.mentions_of_theorem(server.project, theorem_id, limit, offset)


@router.get("/submissions/{submission_id}/mentions")
def submission_mentions(server: Serving, submission_id: str, limit: Limit = 20, offset: Offset = 0) -> wire.Mentions:
    return discussion.mentions_of_submission(server.project, submission_id, limit, offset)
