from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli.options import Full, Json, Url
from lemmata.cli.session import Session, exit_code
from lemmata.client.api import Client, require_workspace
from lemmata.client.workspace.pull import Puller
from lemmata.client.workspace.sync import Synced, Syncer
from lemmata.errors import BadInput
from lemmata.layout import Workspace

_RESTORE = "Also put back edited and missing files, and what a checkout has set aside."
_SET_ASIDE = "Agree that a served graph goes on without what the checked-out tree lacks."


def _finish_sync(session: Session, result: Synced) -> None:
    session.print(result, lambda views: views.synced(result))
    codes = [2 if refusal.reason == "bad_input" else exit_code(refusal.status) for refusal in result.refused]
    codes += [exit_code(entry.submission.status) for entry in result.judged]
    codes += [0 if file.new_path else 1 for file in result.renamed]
    raise typer.Exit(max([*codes, 1 if result.drift else 0]))


def _folder(client: Client) -> Path:
    """Returns the workspace's root or, for a client of a URL outside any workspace, the current folder."""
    return Path.cwd() if client.transport.is_remote and not Workspace.find() else require_workspace().root


def add(context: typer.Context, files: list[Path], full: Full = False, url: Url = None, json: Json = False) -> None:
    """Register statements, and definition files (Def_<name>.lean)."""
    session: Session = context.obj
    workspace = Workspace.find()
    syncer = Syncer(session.client(), workspace.root if workspace else None, session.report, full)
    _finish_sync(session, syncer.add(files))


def sync(
    context: typer.Context,
    restore: Annotated[bool, typer.Option("--restore", help=_RESTORE)] = False,
    set_aside: Annotated[bool, typer.Option("--set-aside", help=_SET_ASIDE)] = False,
    full: Full = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Register what is new in Definitions/ and Theorems/, then judge what is new in Proofs/ and Solutions/."""
    session: Session = context.obj
    if restore and set_aside:
        raise BadInput("Give either --restore or --set-aside.")
    client = session.client()
    _finish_sync(session, Syncer(client, _folder(client), session.report, full).sync(restore, set_aside))


def pull(
    context: typer.Context,
    theorem: Annotated[str | None, typer.Argument(metavar="[THEOREM]", help="Only it and what is under it.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that differs. Yours is set aside.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Write registered files and their imports into this folder, as a Lake project that an editor can open."""
    session: Session = context.obj
    client = session.client()
    pulled = Puller(client, _folder(client), session.report).pull(theorem, force)
    session.print_team(pulled, lambda views: views.pulled(pulled))
    raise typer.Exit(1 if pulled.conflicts or pulled.clashes else 0)
