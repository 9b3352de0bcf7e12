"""Runs one command line, and turns whatever happens into an exit code."""

import os
from itertools import pairwise
from pathlib import Path

from lemmata.cli.session import Session
from lemmata.cli.verdict import judge_file
from lemmata.errors import BadInput, LemmataError, naming_access_errors

_INTERRUPTED = 130


def _is_command_next(before: list[str]) -> bool:
    """Returns whether these arguments are only options, and the values of `--url`."""
    return all(argument.startswith("-") or last == "--url" for last, argument in pairwise(["", *before]))


def _take_agent(arguments: list[str]) -> list[str]:
    """Sets LEMMATA_AGENT from `--agent NAME`, anywhere in any command, and returns the other arguments.

    After the command `cancel` it is that command's own option.
    """
    others: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "cancel" and _is_command_next(others):
            return [*others, argument, *rest]
        option, equals, name = argument.partition("=")
        if option != "--agent":
            others += [argument, *rest] if argument == "--" else [argument]
        elif name := name if equals else next(rest, ""):
            os.environ["LEMMATA_AGENT"] = name
        else:
            raise BadInput("--agent needs a name.")
    return others


def _dispatch(session: Session, arguments: list[str]) -> int:
    # The call that agents make all day has nothing to parse, and loading Typer takes half as long as its verdict.
    match [argument for argument in arguments if argument not in ("--json", "--disprove")]:
        case [("submit" | "check") as command, theorem, file] if "-" not in (theorem[:1], file[:1]):
            return judge_file(session, command == "submit", theorem, Path(file), "--disprove" in arguments)
    from lemmata.cli.app import build

    build(arguments[0] if arguments else "")(arguments, prog_name="lemmata", obj=session)
    return 0


def run(arguments: list[str]) -> int:
    dashes = arguments.index("--") if "--" in arguments else len(arguments)
    session = Session(as_json="--json" in arguments[:dashes])
    session.after_dashes = arguments[dashes + 1 :]
    try:
        with naming_access_errors():
            return _dispatch(session, _take_agent(arguments))
    except SystemExit as end:
        if end.code == BadInput.exit_code and session.as_json and not session.printed:
            session.print_json({"error": "Bad usage. See stderr, or --help."})
        return int(end.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except LemmataError as error:
        return session.fail(str(error), error.exit_code)
    except Exception as error:
        import traceback

        traceback.print_exc()
        return session.fail(f"Lemmata failed: {error!r}", LemmataError.exit_code)
    finally:
        session.end_progress()
