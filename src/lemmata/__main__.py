"""The `lemmata` command."""

import gc
import io
import os
import sys
from contextlib import suppress


def main() -> None:
    # Collecting garbage while modules load, and taking them down again, would add a fifth to a short command.
    gc.set_threshold(100_000)
    from lemmata.cli.run import run

    if isinstance(sys.stdout, io.TextIOWrapper):  # Lean's signs are not in every locale
        sys.stdout.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
