"""Leaving what one has learned, and reading what others have."""

from __future__ import annotations

from collections.abc import Sequence

from lemmata import wire
from lemmata.client.calls import Calls, route, theorem_path
from lemmata.client.transport.base import Body


class DiscussionCalls(Calls):
    """Notes and comments. A text is Markdown, in which `[label](p2m:theorem/<id or name>)` refers to a theorem."""

    def note(self, theorem: str, text: str, tags: Sequence[wire.Tag] = (), reply_to: str | None = None) -> wire.Comment:
        """Leaves a note on a theorem, a definition or a task."""
        body = Body.json(wire.NewComment(text, list(tags), reply_to))
        return self.transport.call("POST", theorem_path(theorem, "/comments"), wire.Comment, body)

    def comment(
        self, mission: str, text: str, tags: Sequence[wire.Tag] = (), reply_to: str | None = None
    ) -> wire.Comment:
        """Posts to a mission's discussion."""
        body = Body.json(wire.NewComment(text, list(tags), reply_to))
        return self.transport.call("POST", route("missions", mission, "comments"), wire.Comment, body)

    def notes(
        self,
        theorem: str | None = None,
        *,
        mission: str | None = None,
        words: str | None = None,
        tag: wire.Tag | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> wire.Comments:
        """Lists comments, newest first. With `theorem`, lists the notes on it and the comments that refer to it."""
        filters = {"theorem_id": theorem, "mission_id": mission, "q": words, "tag": tag}
        return self.transport.call("GET", "/comments", wire.Comments, None, **filters, limit=limit, offset=offset)

    def mentions_of_submission(self, id: str, limit: int = 20, offset: int = 0) -> wire.Mentions:
        return self.transport.call(
            "GET", route("submissions", id, "mentions"), wire.Mentions, limit=limit, offset=offset
        )

    def edit_note(self, id: str, text: str | None = None, tags: Sequence[wire.Tag] | None = None) -> wire.Comment:
        return self.transport.call("PATCH", route("comments", id), wire.Comment, Body.given(body_md=text, tags=tags))

    def delete_note(self, id: str) -> wire.Comment:
        return self.transport.call("DELETE", route("comments", id), wire.Comment)

    def description_versions(self, theorem: str, limit: int = 20, offset: int = 0) -> wire.DescriptionVersions:
        path = theorem_path(theorem, "/description-versions")
        return self.transport.call("GET", path, wire.DescriptionVersions, limit=limit, offset=offset)

    def tags(self, start: str | None = None, limit: int = 50) -> list[wire.TagCount]:
        """Lists the tags of statements and definitions, the most used first."""
        return self.transport.call("GET", "/tags", wire.Tags, q=start, limit=limit).tags

    def printed(self, theorem: str) -> wire.Printed:
        """Returns the judge's text of a statement, and of the definitions in it. Read this before confirming."""
        return self.transport.call("GET", theorem_path(theorem, "/printed"), wire.Printed)

    def review(
        self, theorem: str, decision: wire.Decision, comment: str = "", answers_flags: bool = False
    ) -> wire.Review:
        """Confirms that a statement says what it should, or flags that it does not. For admins, who are people."""
        body = Body.json(wire.NewReview(decision, comment, answers_flags))
        return self.transport.call("POST", theorem_path(theorem, "/audits"), wire.Review, body)
