from pathlib import Path
from typing import Annotated

import msgspec
import typer

from lemmata import case_clashes, wire
from lemmata.cli.options import Json, Limit, Node, Offset, Url
from lemmata.cli.session import Session
from lemmata.client.calls.tasks import theorem_or_task
from lemmata.client.identity import attempt_folder
from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.wire.common import CLAIM_SECONDS

Seconds = Annotated[int, typer.Option(min=1, max=86_400, help="How long the claim lasts.")]


def next(
    context: typer.Context,
    root: Annotated[
        str | None, typer.Argument(metavar="[THEOREM|MISSION|TASK]", help="Without it: any, missions first.")
    ] = None,
    seconds: Seconds = CLAIM_SECONDS,
    wait: Annotated[int, typer.Option(min=0, help="Seconds to wait while every leaf is claimed or flagged.")] = 0,
    claim: Annotated[bool, typer.Option(help="With --no-claim, only say which leaf it would be.")] = True,
    tasks: Annotated[bool, typer.Option("--tasks", help="Pick a task, not a theorem.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Pick the open leaf that is most worth proving, and claim it. Exits with 1 if there is none to be had."""
    session: Session = context.obj
    found = session.client().next(root, seconds=seconds, claim=claim, tasks=tasks, wait=wait)
    session.print_team(found, lambda views: views.picked(found))
    raise typer.Exit(int(found.outcome != "picked"))


def claim(
    context: typer.Context,
    theorem: Node,
    seconds: Seconds = CLAIM_SECONDS,
    url: Url = None,
    json: Json = False,
) -> None:
    """Claim a theorem or a task, or renew your claim on it."""
    session: Session = context.obj
    held = session.client().claim(theorem, seconds=seconds)
    session.print_team(held, lambda views: views.claim(held))


def unclaim(
    context: typer.Context,
    theorem: Node,
    force: Annotated[bool, typer.Option("--force", help="Release another's claim. For admins.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Release your claim on a theorem or a task."""
    session: Session = context.obj
    released = session.client().unclaim(theorem, force=force)
    session.print(released, lambda _: "Released." if released.total else "It was not claimed.")


def claims(
    context: typer.Context,
    mine: Annotated[bool, typer.Option("--mine", help="Only those made with your key.")] = False,
    limit: Limit = 50,
    offset: Offset = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """List who is working on what."""
    session: Session = context.obj
    found = session.client().claims(mine=mine, limit=limit, offset=offset)
    session.print_team(found, lambda views: views.claims(found))


def _write_starter(path: str, content: str) -> Path | None:
    workspace = Workspace.find()
    file = (attempt_folder() or (workspace.root if workspace else Path.cwd())) / "Solutions" / Path(path).name
    try:
        file.parent.mkdir(exist_ok=True)
        with file.open("xb") as starter:
            starter.write(content.encode())
    except FileExistsError:
        case_clashes.require_apart(file.parent, {file.name, *case_clashes.files_beside(file.parent, [file.name])})
        return None
    except OSError as error:
        raise BadInput(f"{file} was not written: {error.strerror}.") from None
    return file


def brief(
    context: typer.Context,
    theorem: Node,
    write: Annotated[
        bool, typer.Option("--write", help="Put the starter file in Solutions/, unless one is there.")
    ] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show all that is needed to start on a theorem: definitions, past attempts, notes and a starter file."""
    session: Session = context.obj
    client = session.client()
    shown = theorem_or_task(lambda: client.brief(theorem), lambda: client.task_brief(theorem))
    if not isinstance(shown, wire.Brief):
        return session.print_task(shown, lambda views: views.task(shown.task, shown.notes))
    file = _write_starter(shown.starter_path, shown.starter or client.starter(theorem).content) if write else None
    session.print_team(msgspec.to_builtins(shown) | {"written": file and str(file)}, lambda views: views.brief(shown))
    if write:
        session.warn(f"Wrote {file}" if file else f"{shown.starter_path} is there already, and was left alone.")
