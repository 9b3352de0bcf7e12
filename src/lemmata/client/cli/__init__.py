"""The `lemmata` command."""

import io
import sys


def main() -> None:
    from lemmata.client.cli.app import run

    if isinstance(sys.stdout, io.TextIOWrapper):  # Lean's signs are not in every locale
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
