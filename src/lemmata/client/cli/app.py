"""The commands. Each imports what only it needs, since an agent pays for every import on every call."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from lemmata import __version__
from lemmata.client.api import require_workspace
from lemmata.client.cli.session import Session, exit_code
from lemmata.client.local import SocketTransport
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace, decode, read_file
from lemmata.settings import Engine

if TYPE_CHECKING:
    from lemmata.client.sync import Synced

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _use_json(context: typer.Context, value: bool) -> None:
    context.obj.as_json |= value


def _use_url(context: typer.Context, value: str | None) -> None:
    context.obj.url = value or context.obj.url


Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.", callback=_use_json, is_eager=True)]
Url = Annotated[str | None, typer.Option("--url", help="Use this server, with LEMMATA_API_KEY.", callback=_use_url)]
Name = Annotated[str, typer.Argument(metavar="THEOREM", help="A Lean name or an id.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A Lean file that declares `solution`.")]
Disprove = Annotated[bool, typer.Option("--disprove", help="`solution` is the statement's negation.")]
EngineChoice = Annotated[Engine | None, typer.Option(help="Instead of the workspace's engine.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lemmata {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Coordinate many agents on one large Lean 4 proof."""


@app.command()
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path(),
    mathlib: Annotated[bool, typer.Option("--mathlib", help="Depend on Mathlib, and fetch its cache.")] = False,
    json: Json = False,
) -> None:
    """Make a workspace, or adopt a Lake project."""
    from lemmata.client.create import initialise

    session: Session = context.obj
    done = initialise(folder, mathlib, session.follow)
    session.print(done, lambda views: views.set_up(done))


def _finish_sync(session: Session, result: "Synced") -> None:
    session.print(result, lambda views: views.synced(result))
    codes = [2 if refusal.reason == "bad_input" else exit_code(refusal.status) for refusal in result.refused]
    codes += [exit_code(entry.submission.status) for entry in result.judged]
    raise typer.Exit(max([*codes, int(bool(result.drift))]))


@app.command()
def add(context: typer.Context, files: list[Path], url: Url = None, json: Json = False) -> None:
    """Register statements, and definition files (Def_<name>.lean)."""
    from lemmata.client.sync import Syncer

    session: Session = context.obj
    workspace = Workspace.find()
    _finish_sync(session, Syncer(session.client(), workspace.root if workspace else None, session.report).add(files))


@app.command()
def sync(
    context: typer.Context,
    restore: Annotated[bool, typer.Option("--restore", help="First put edited and missing files back.")] = False,
    url: Url = None,
    json: Json = False,
) -> None:
    """Register what is new in Definitions/ and Theorems/, then judge what is new in Proofs/ and Solutions/."""
    from lemmata.client.sync import Syncer

    session: Session = context.obj
    _finish_sync(session, Syncer(session.client(), require_workspace().root, session.report).sync(restore))


def _judge(session: Session, record: bool, theorem: str, file: Path, disprove: bool, engine: Engine | None) -> None:
    content, client = read_file(file), session.client()
    source = decode(content, str(file))
    verdict = (client.submit if record else client.check)(
        theorem, content, "disprove" if disprove else "prove", engine=engine
    )
    session.print(verdict, lambda views: views.verdict(verdict, str(file), source))
    raise typer.Exit(exit_code(verdict.status))


@app.command()
def submit(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Judge a proof or a sketch, and record the verdict."""
    _judge(context.obj, True, theorem, file, disprove, engine)


@app.command()
def check(
    context: typer.Context,
    theorem: Name,
    file: File,
    disprove: Disprove = False,
    engine: EngineChoice = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Give the verdict that `submit` would, and the goal at each `sorry`. Records nothing."""
    _judge(context.obj, False, theorem, file, disprove, engine)


@app.command()
def leaves(
    context: typer.Context,
    theorem: Name,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the open leaves under a theorem, best first."""
    session: Session = context.obj
    found = session.client().leaves(theorem, limit)
    session.print(found, lambda views: views.leaves(found))


@app.command()
def show(
    context: typer.Context,
    theorem: Name,
    depth: Annotated[int, typer.Option(min=0, max=100, help="How many levels of the tree to draw.")] = 5,
    url: Url = None,
    json: Json = False,
) -> None:
    """Show a theorem, its decomposition and its latest submissions."""
    session: Session = context.obj
    client = session.client()
    shown, attempts = client.theorem(theorem), client.submissions_of(theorem, limit=10)
    if attempts.total > 10:
        attempts = client.submissions_of(theorem, limit=10, offset=attempts.total - 10)
    if session.as_json:
        more = {"decompositions": client.decompositions(theorem), "submissions": attempts.submissions}
        session.print_json(msgspec.to_builtins(shown) | more | {"total_submissions": attempts.total})
    else:
        graph = client.graph(theorem, depth)
        session.print(shown, lambda views: views.theorem(shown, graph, attempts))


@app.command()
def status(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Sum up the project."""
    session: Session = context.obj
    project = session.client().status()
    session.print(project, lambda views: views.status(project))


@app.command()
def demo(
    context: typer.Context,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Leave the workspace in this new folder.")] = None,
    json: Json = False,
) -> None:
    """Prove Fermat's Last Theorem for n = 4 in a scratch workspace."""
    import tempfile

    from lemmata.client.cli.demo import run_demo

    if keep and keep.exists():
        raise BadInput(f"{keep} exists. Give --keep a new folder.")
    session: Session = context.obj
    with tempfile.TemporaryDirectory(prefix="lemmata-demo-", ignore_cleanup_errors=True) as scratch:
        toured = run_demo(session, keep or Path(scratch, "flt4"))
    session.print(toured, lambda views: views.plain(f"\n{toured.theorem_name} is {toured.status}.", "bold green"))


@app.command()
def doctor(context: typer.Context, url: Url = None, json: Json = False) -> None:
    """Say what is wrong with this machine or workspace."""
    from lemmata.client.doctor import diagnose

    session: Session = context.obj
    found = diagnose(session.url, session.follow)
    session.print(found, lambda views: views.diagnosis(found))
    raise typer.Exit(0 if found.ok else 1)


@app.command()
def stop(context: typer.Context, json: Json = False) -> None:
    """End the workspace's server. Pending submissions are judged when it next starts."""
    stopped = SocketTransport(require_workspace()).stop()
    context.obj.print({"stopped": stopped}, lambda views: "Stopped." if stopped else "No server is running.")


def run(arguments: list[str]) -> int:
    session = Session(as_json="--json" in arguments)
    try:
        app(arguments, prog_name="lemmata", obj=session)
    except SystemExit as end:
        if end.code == BadInput.exit_code and session.as_json and not session.printed:
            session.print_json({"error": "Bad usage. See stderr, or --help."})
        return int(end.code or 0)
    except LemmataError as error:
        return session.fail(str(error), error.exit_code)
    except Exception as error:
        import traceback

        traceback.print_exc()
        return session.fail(f"Lemmata failed: {error!r}", LemmataError.exit_code)
    finally:
        session.end_progress()
    return 0
