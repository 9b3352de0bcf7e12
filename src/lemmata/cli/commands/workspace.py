from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.client.api import require_workspace
from lemmata.client.transport.local import SocketTransport
from lemmata.errors import BadInput


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    mathlib: Annotated[bool, typer.Option("--mathlib", help="Depend on Mathlib, and fetch its cache.")] = False,
    lean: Annotated[str, typer.Option(metavar="VERSION", help="Pin this Lean, such as 4.34.1 or 4.37.0-rc1.")] = "",
    url: Url = None,
    json: Json = False,
) -> None:
    """Make a workspace, or adopt a Lake project. With --url, the folder is that server's client."""
    from lemmata.client.workspace.create import initialise

    session: Session = context.obj
    done = initialise(folder, mathlib, session.follow, session.url, lean)
    session.print(done, lambda views: views.set_up(done))


def demo(
    context: typer.Context,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Leave the workspace in this new folder.")] = None,
    json: Json = False,
) -> None:
    """Prove Fermat's Last Theorem for n = 4 in a scratch workspace."""
    import tempfile

    from lemmata.cli.demo import run_demo

    if keep and keep.exists():
        raise BadInput(f"{keep} exists. Give --keep a new folder.")
    session: Session = context.obj
    with tempfile.TemporaryDirectory(prefix="lemmata-demo-", ignore_cleanup_errors=True) as scratch:
        toured = run_demo(session, keep or Path(scratch, "flt4"))
    session.print(
        toured,
        lambda views: views.plain(f"\n{toured.theorem_name} is {toured.status} and {toured.state}.", "bold green"),
    )


def doctor(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Say what is wrong with this machine or workspace."""
    from lemmata.client.workspace.doctor import diagnose

    session: Session = context.obj
    found = diagnose(session.url, session.follow)
    session.print(found, lambda views: views.diagnosis(found))
    raise typer.Exit(0 if found.ok else 1)


def stop(context: typer.Context, json: Json = False) -> None:
    """End the workspace's server. Pending submissions are judged when it next starts."""
    stopped = SocketTransport(require_workspace()).stop()
    context.obj.print({"stopped": stopped}, lambda views: "Stopped." if stopped else "No server is running.")
