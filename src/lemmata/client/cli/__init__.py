"""The `lemmata` command."""

import sys


def main() -> None:
    from lemmata.client.cli.app import run

    sys.exit(run(sys.argv[1:]))
