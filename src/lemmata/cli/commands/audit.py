from pathlib import Path
from typing import Annotated, NoReturn

import typer

from lemmata import wire
from lemmata.cli import audit_views, history_views
from lemmata.cli.options import Json, Name, Url
from lemmata.cli.session import Session
from lemmata.client.api import require_workspace
from lemmata.client.workspace import audit as auditing
from lemmata.errors import LemmataError
from lemmata.layout import Workspace
from lemmata.settings import Engine

Fresh = Annotated[bool, typer.Option("--fresh", help="Ignore every cache.")]
AuditEngine = Annotated[Engine, typer.Option(help="What builds the proofs. Lake builds the goals in any case.")]


def _report(session: Session, workspace: Workspace, certificate: wire.Certificate) -> NoReturn:
    try:
        if server := auditing.server_to_tell(workspace):
            server.record_audit(certificate)
    except LemmataError as error:
        session.warn(f"The server has not recorded this audit: {error}")
    session.print(certificate, lambda _: audit_views.certificate(certificate))
    raise typer.Exit(0 if certificate.passed else 1)


def _missions(session: Session, workspace: Workspace) -> list[str]:
    try:
        return auditing.mission_theorems(workspace)
    except LemmataError as error:
        session.warn(f"The missions could not be read, so the goals are those of the lock alone: {error}")
        return []


def audit(
    context: typer.Context,
    theorem: Annotated[
        str | None, typer.Argument(metavar="[THEOREM]", help="A Lean name or an id. By default, every goal.")
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Check every accepted proof, and allow open leaves.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="CERTIFICATE", help="Fail if a goal has changed or a proof is lost since.")
    ] = None,
    engine: AuditEngine = "lake",
    ndjson: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the linked proof in lean4export's format.")
    ] = None,
    fresh: Fresh = False,
    json: Json = False,
) -> None:
    """Build the proofs again and link them in the kernel, trusting no stored verdict."""
    session: Session = context.obj
    workspace = require_workspace()
    certificate = auditing.audit(
        workspace,
        theorem,
        missions=_missions(session, workspace) if theorem is None else [],
        partial=partial,
        fresh=fresh,
        engine=engine,
        baseline=baseline,
        ndjson=ndjson,
        report=session.show_activity,
    )
    _report(session, workspace, certificate)


def release(
    context: typer.Context,
    theorem: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    engine: AuditEngine = "lake",
    fresh: Fresh = False,
    json: Json = False,
) -> None:
    """Audit a theorem, and write its proof as a Lake project that stands alone."""
    session: Session = context.obj
    workspace = require_workspace()
    certificate = auditing.audit(
        workspace, theorem, fresh=fresh, engine=engine, release=folder, report=session.show_activity
    )
    _report(session, workspace, certificate)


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
