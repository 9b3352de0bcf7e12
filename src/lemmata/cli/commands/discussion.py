import sys
from typing import Annotated, get_args

import typer

from lemmata import wire
from lemmata.cli.options import Json, Limit, Name, Offset, Url
from lemmata.cli.session import Session
from lemmata.errors import BadInput, Refused
from lemmata.layout import decode

_TAGS = ", ".join(get_args(wire.Tag))
Markdown = Annotated[str, typer.Argument(metavar="TEXT", help="Markdown, or - to read it from stdin.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", "-t", help=f"May be repeated. One of: {_TAGS}.")]
NoteId = Annotated[str, typer.Argument(metavar="ID")]


def _text(given: str) -> str:
    return decode(sys.stdin.buffer.read(), "The text") if given == "-" else given


def _tags(given: list[str]) -> list[wire.Tag]:
    known: dict[str, wire.Tag] = {tag: tag for tag in get_args(wire.Tag)}
    if unknown := [tag for tag in given if tag not in known]:
        raise BadInput(f"There is no tag `{unknown[0]}`. The tags are {_TAGS}.")
    return [known[tag] for tag in given]


def _print(session: Session, comment: wire.Comment) -> None:
    session.print_team(comment, lambda views: views.comment(comment))


def note(
    context: typer.Context,
    on: Annotated[str, typer.Argument(metavar="THEOREM|TASK", help="Or, with --mission, a mission.")],
    text: Markdown,
    tag: Tags = None,
    mission: Annotated[bool, typer.Option("--mission", help="Post to a mission's discussion.")] = False,
    reply_to: Annotated[str | None, typer.Option(metavar="ID")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Leave what you learned for the next agent. A link to p2m:theorem/NAME or p2m:solution/ID is a reference."""
    client = context.obj.client()
    _print(context.obj, (client.comment if mission else client.note)(on, _text(text), _tags(tag or []), reply_to))


def notes(
    context: typer.Context,
    theorem: Annotated[
        str | None, typer.Argument(metavar="[THEOREM|TASK]", help="Those on it or referring to it.")
    ] = None,
    mission: Annotated[str | None, typer.Option(help="Those in this mission's discussion.")] = None,
    search: Annotated[str | None, typer.Option(metavar="WORDS", help="Those with all these words.")] = None,
    tag: Annotated[wire.Tag | None, typer.Option("--tag", "-t", metavar="TAG")] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """Read and search notes and discussions, newest first."""
    session: Session = context.obj
    found = session.client().notes(theorem, mission=mission, words=search, tag=tag, limit=limit, offset=offset)
    session.print_team(found, lambda views: views.comments(found))


def edit_note(
    context: typer.Context, id: NoteId, text: Markdown, tag: Tags = None, url: Url = None, json: Json = False
) -> None:
    """Change a note of your own."""
    _print(context.obj, context.obj.client().edit_note(id, _text(text), _tags(tag) if tag else None))


def delete_note(context: typer.Context, id: NoteId, url: Url = None, json: Json = False) -> None:
    """Hide a note of your own."""
    _print(context.obj, context.obj.client().delete_note(id))


def confirm(
    context: typer.Context,
    theorem: Name,
    comment: Markdown = "",
    answer: Annotated[bool, typer.Option("--answer", help="The comment answers other people's flags.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Record that you have read a statement, and that it says what it should. For admins."""
    client = context.obj.client()
    id = client.theorem(theorem).theorem_id  # the name may pass to a new version meanwhile
    if (printed := client.printed(id)).error:
        raise Refused(printed.error)
    review = client.review(id, "confirm", _text(comment), answer)
    done = f"Confirmed {theorem}."
    if any(earlier.is_open_flag for earlier in client.theorem(id).audits):
        done += " Another person's flag stands until it is answered, with a comment and --answer."
    context.obj.print(review, lambda views: views.Group(views.plain(done), views.statement(printed)))


def flag(context: typer.Context, theorem: Name, comment: Markdown, url: Url = None, json: Json = False) -> None:
    """Warn that a statement does not say what it should. `next` then passes it over. For admins."""
    review = context.obj.client().review(theorem, "flag", _text(comment))
    context.obj.print(review, lambda views: views.plain(f"Flagged {theorem}."))
