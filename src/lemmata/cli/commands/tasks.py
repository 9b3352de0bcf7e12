from pathlib import Path
from typing import Annotated

import typer

from lemmata import wire
from lemmata.cli.options import Json, Limit, Offset, Url
from lemmata.cli.session import Session
from lemmata.errors import BadInput

task = typer.Typer(no_args_is_help=True, help="Work that commands check, where Lean cannot.")

Task = Annotated[str, typer.Argument(metavar="TASK", help="A name or an id.")]
TaskOrSubmission = Annotated[str, typer.Argument(metavar="TASK|SUBMISSION")]
Submission = Annotated[str, typer.Argument(metavar="SUBMISSION", help="Its id.")]
Wait = Annotated[bool, typer.Option(help="With --no-wait, end once the server has stored it.")]


def _report(session: Session, shown: wire.TaskSubmission) -> None:
    session.print_task(shown, lambda views: views.submission(shown))
    if shown.result == "ERROR":
        raise typer.Exit(3)
    raise typer.Exit(1 if shown.state in ("failed", "stale") else 0)


def _pin(text: str) -> tuple[str, int | None]:
    name, at, version = text.partition("@")
    if at and not (version.removeprefix("v").isdecimal() and len(version) < 11):
        raise BadInput(f"--pin takes TASK or TASK@VERSION, not `{text[:200]}`.")
    return name, int(version.removeprefix("v")) if at else None


@task.command("add")
def add(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="TOML files, folders with a contract.toml, or folders of those.")],
    url: Url = None,
    json: Json = False,
) -> None:
    """Register contracts, or new versions of them. For admins."""
    session: Session = context.obj
    added = session.client().add_contracts(*paths)
    session.print_task(added, lambda views: views.added(added))


@task.command("list")
def list_tasks(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(help="In a name, a title or what it produces.")] = None,
    state: wire.TaskState | None = None,
    under: Annotated[str | None, typer.Option(metavar="TASK", help="Only this, and what it is built on.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """List tasks, with their states."""
    session: Session = context.obj
    found = session.client().tasks(" ".join(words or []), state=state, under=under, limit=limit, offset=offset)
    session.print_task(found, lambda views: views.tasks(found, "No tasks. `lemmata task add` registers contracts."))


@task.command("show")
def show(context: typer.Context, name: Task, url: Url = None, json: Json = False) -> None:
    """Show a task's contract, dependencies and latest submissions."""
    session: Session = context.obj
    shown = session.client().task(name)
    session.print_task(shown, lambda views: views.task(shown))


@task.command("fetch")
def fetch(context: typer.Context, name: TaskOrSubmission, folder: Path, url: Url = None, json: Json = False) -> None:
    """Write what the checks see into a new folder: contract/, deps/ and, for a submission, revision/."""
    session: Session = context.obj
    inputs = session.client().fetch_task(name, folder)
    session.print_task(inputs, lambda views: views.fetched(inputs, folder))


@task.command("submit")
def submit(
    context: typer.Context,
    name: Task,
    revision: Annotated[str | None, typer.Argument(help="A commit. By default, HEAD.")] = None,
    repository: Annotated[Path, typer.Option("--repository", "-C", help="Where the commit is.")] = Path(),
    mock: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK[=FOLDER]", help="Use its contract's mock, or a folder of the revision."),
    ] = None,
    pin: Annotated[
        list[str] | None, typer.Option(metavar="TASK[@VERSION]", help="Stay with this version of its contract.")
    ] = None,
    explanation: Annotated[str, typer.Option(help="What was done, for people.")] = "",
    wait: Wait = True,
    url: Url = None,
    json: Json = False,
) -> None:
    """Send a git revision, run the task's checks on it, and record the evidence."""
    from lemmata.client.workspace.task_files import Repository

    session: Session = context.obj
    mocks = {task: folder or None for task, _, folder in (text.partition("=") for text in mock or [])}
    pins = dict(map(_pin, pin or []))
    if revision is None and Repository(repository).has_changes():
        session.warn("Only what is committed is checked, and there are changes that are not.")
    sent = session.client().submit_task(
        name, revision or "HEAD", repository, mocks=mocks, pins=pins, explanation=explanation, wait=wait
    )
    _report(session, sent)


@task.command("verify")
def verify(
    context: typer.Context, name: TaskOrSubmission, wait: Wait = True, url: Url = None, json: Json = False
) -> None:
    """Check a submitted revision against the real dependencies, once they have landed."""
    _report(context.obj, context.obj.client().verify_task(name, wait=wait))


@task.command("evidence")
def evidence(context: typer.Context, id: Submission, url: Url = None, json: Json = False) -> None:
    """Show one submission whole: versions, artifacts, commands and output."""
    session: Session = context.obj
    shown = session.client().task_submission(id)
    session.print_task(shown, lambda views: views.submission(shown, whole=True))


@task.command("sign-off")
def sign_off(
    context: typer.Context,
    id: Submission,
    comment: Annotated[str, typer.Argument()] = "",
    check: Annotated[str | None, typer.Option(help="Which review, if the contract has several.")] = None,
    refuse: Annotated[bool, typer.Option("--refuse", help="Fail it instead. This needs a comment.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Decide a review of one submission. For admins."""
    session: Session = context.obj
    shown = session.client().sign_off(id, not refuse, check=check, comment=comment)
    session.print_task(shown, lambda views: views.submission(shown))
