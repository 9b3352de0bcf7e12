from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli import history_views
from lemmata.cli.options import Json, Name, Url
from lemmata.cli.session import Session
from lemmata.client.api import require_workspace
from lemmata.client.workspace import audit as auditing
from lemmata.errors import LemmataError

Fresh = Annotated[bool, typer.Option("--fresh", help="Ignore every cache.")]


def _audit(session: Session, theorem: str, partial: bool, fresh: bool, folder: Path | None) -> None:
    workspace = require_workspace()
    certificate = auditing.audit(
        workspace, theorem, partial=partial, fresh=fresh, release=folder, report=session.show_activity
    )
    try:
        if server := auditing.server_to_tell(workspace):
            server.record_audit(certificate)
    except LemmataError as error:
        session.warn(f"The server has not recorded this audit: {error}")
    session.print(certificate, lambda _: history_views.certificate(certificate))
    raise typer.Exit(0 if certificate.passed else 1)


def audit(
    context: typer.Context,
    theorem: Name,
    partial: Annotated[
        bool, typer.Option("--partial", help="Check every accepted proof, and allow open leaves.")
    ] = False,
    fresh: Fresh = False,
    json: Json = False,
) -> None:
    """Build the proofs with Lake and link them in the kernel, trusting no stored verdict."""
    _audit(context.obj, theorem, partial, fresh, None)


def release(
    context: typer.Context,
    theorem: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    fresh: Fresh = False,
    json: Json = False,
) -> None:
    """Audit a theorem, and write its proof as a Lake project that stands alone."""
    _audit(context.obj, theorem, False, fresh, folder)


def snapshot(
    context: typer.Context,
    message: Annotated[str, typer.Option("--message", "-m")] = "",
    url: Url = None,
    json: Json = False,
) -> None:
    """Commit the server's registered and accepted files to git, in a consistent state."""
    session: Session = context.obj
    made = session.client().snapshot(message)
    session.print(made, lambda _: history_views.snapshot(made))
