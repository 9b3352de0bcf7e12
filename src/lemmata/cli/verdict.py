"""Runs `submit` or `check` on a file, once the command line has been read."""

from functools import partial
from pathlib import Path

from lemmata.cli.session import Session, exit_code
from lemmata.layout import decode, read_file
from lemmata.settings import Engine


def judge_file(
    session: Session,
    record: bool,
    theorem: str,
    file: Path,
    disprove: bool,
    engine: Engine | None = None,
    explanation: str | None = None,
    full: bool = False,
    at: str | None = None,
) -> int:
    content, client = read_file(file), session.client()
    source = decode(content, str(file))
    judge = partial(client.submit, explanation=explanation) if record else partial(client.check, at=at)
    verdict = judge(
        theorem, content, "disprove" if disprove else "prove", engine=engine, full=session.needs_whole(full)
    )
    session.print(verdict, lambda views: views.verdict(verdict, str(file), source, full))
    return exit_code(verdict.status)
