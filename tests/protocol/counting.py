"""`lemmata serve` with small limits, which notes each request and each writing transaction in a file."""

import sys
from pathlib import Path

from lemmata.programs.server import main
from lemmata.server.guard import Guard
from lemmata.service.core import limits
from lemmata.store.database import Database

LIMITS = {"CLAIMS": 2, "MISSIONS": 1, "REQUESTS": 5, "STATEMENTS": 4, "GIT_OBJECTS": 3, "BYTES": 5000}
LIMITS |= {"EDITS": 3, "NAMES": 2, "EXPORTS": 1}


def serve(root, notes):
    writing, guard = Database.writing, Guard.__call__

    def note(line):
        with Path(notes).open("a") as file:
            file.write(line + "\n")

    def noted_writing(self, *arguments, **options):
        note("write")
        return writing(self, *arguments, **options)

    async def noted_request(self, scope, receive, send):
        note(f"{scope['method']} {scope['path'].removeprefix('/api/v1')}")
        await guard(self, scope, receive, send)

    Database.writing, Guard.__call__ = noted_writing, noted_request
    for name, most in LIMITS.items():
        object.__setattr__(getattr(limits, name), "most", most)
    return main(root, "127.0.0.1", "0", "--json")


if __name__ == "__main__":
    sys.exit(serve(*sys.argv[1:]))
