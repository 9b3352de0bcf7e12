import math
import signal
from pathlib import Path
from typing import Annotated

import typer

from lemmata.cli.options import Json, Url
from lemmata.cli.session import Session
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace


def work(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[THEOREM|MISSION] -- COMMAND...", help="Without a root: every leaf, missions first."),
    ] = None,
    agents: Annotated[int, typer.Option(min=1, max=200, help="How many copies run at a time.")] = 1,
    attempts: Annotated[int, typer.Option(min=1, help="The most attempts on each leaf.")] = 3,
    seconds: Annotated[int, typer.Option(min=1, max=10**9, help="The time limit of each attempt.")] = 3600,
    total_attempts: Annotated[int | None, typer.Option(min=1, help="The most attempts in all.")] = None,
    total_seconds: Annotated[int | None, typer.Option(min=1, max=10**9, help="The time limit of the run.")] = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Run an agent program on leaf after leaf. Exits with 0 when the root closes, and with 1 when it gives up.

    It starts in a new folder with Solution.lean, and reads its brief on stdin.
    Its environment has LEMMATA_THEOREM and LEMMATA_FILE.
    An argument that is {theorem}, {file}, {folder} or {prompt} is replaced.
    """
    from lemmata.cli import fleet_views  # these are slow to import, and --help imports this module
    from lemmata.client.fleet.program import Program
    from lemmata.client.fleet.run import Limits, Run

    session: Session = context.obj
    command = session.after_dashes
    roots = (words or [])[: -len(command)]
    if not command or len(roots) > 1:
        raise BadInput("Give the agent's command after `--`, as in: lemmata work ROOT --agents 4 -- python agent.py")
    limits = Limits(
        agents=agents,
        attempts=attempts,
        seconds=seconds,
        total_attempts=total_attempts or math.inf,
        total_seconds=total_seconds or math.inf,
    )
    program, home = Program(command, fleet_views.brief_text), Workspace.find() or Workspace(Path.cwd())
    run = Run(session.client(), roots[0] if roots else None, program, limits, home)
    session.end_progress()
    signals: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        signals.append(number)
        run.interrupt()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)
    with fleet_views.showing(run, stderr=session.as_json):
        report = run.execute()
    session.print(report, lambda _: fleet_views.report(report))
    if report.outcome == "interrupted":
        raise typer.Exit(128 + signals[0])
    raise typer.Exit({"closed": 0, "error": LemmataError.exit_code}.get(report.outcome, 1))
