"""Finds what a name or an id that is given to `show` stands for."""

from contextlib import suppress

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.calls.tasks import theorem_or_task
from lemmata.errors import BadInput, NotFound
from lemmata.layout import module_at, spellings

_FILES_TRIED = 10


def _file_that_defines(client: Client, name: str) -> wire.Theorem | None:
    for file in client.search(name, status="Definition", limit=_FILES_TRIED).theorems:
        for definition in client.printed(file.theorem_id).definitions:
            if definition.name in spellings(name):
                return client.theorem(module_at(definition.path))
    return None


def find_subject(client: Client, reference: str) -> wire.Theorem | wire.Task | wire.SubmissionWithFile:
    """Returns a theorem, a definition file, a task or an uncut submission. A definition's name gives its file."""
    try:
        return theorem_or_task(lambda: client.theorem(reference), lambda: client.task(reference))
    except NotFound:
        with suppress(NotFound):
            submission = client.submission(reference, full=True)
            return wire.SubmissionWithFile(**vars(submission), content=client.solution(reference))
        with suppress(BadInput):  # a name that search cannot take
            if file := _file_that_defines(client, reference):
                return file
        raise
