"""The files of a task's submission, for the person who is to sign it off."""

import math
from dataclasses import dataclass
from urllib.parse import quote, unquote_to_bytes

from lemmata import git_objects, wire
from lemmata.errors import NotFound
from lemmata.git_objects import Load
from lemmata.service.core.project import Project
from lemmata.service.reading.theorems import require
from lemmata.service.tasks import revisions, submissions, views
from lemmata.store.task_tables import TaskSubmission

LISTED = 200


@dataclass(frozen=True)
class File:
    key: str
    """Its path in percent-encoding, since a path in git need not be UTF-8."""
    change: str
    """`added`, `changed` or `removed` since the submission before, or else empty."""

    @property
    def path(self) -> str:
        return unquote_to_bytes(self.key).decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class FilesPage:
    submission: wire.TaskSubmission
    folders: list[str]
    """What its checks saw: `revision`, `contract`, and a folder for each dependency."""
    folder: str
    earlier: str | None
    """The revision that it is compared with."""
    files: list[File]
    number: int
    pages: int
    chosen: File | None
    content: bytes


def _files(tree: str, load: Load) -> dict[str, str]:
    places = git_objects.blobs(git_objects.listing(tree, load))
    return {quote(entry.path): id for id, entries in places.items() for entry in entries}


def _change(before: str | None, after: str | None) -> str:
    if before == after:
        return ""
    return "added" if before is None else "removed" if after is None else "changed"


def files_page(project: Project, uid: str, folder: str, key: str | None, number: int) -> FilesPage:
    """Returns a page of a folder's files, the changed ones first, and the content of the one with this `key`."""
    with project.tasks.reading() as index:
        row = require(index.session, TaskSubmission, uid, "task submission")
        [submission], trees = views.submissions(index, [row]), submissions.inputs_of(index, row).trees
        runs = index.board.runs_of[submission.task_name].values()
        revisions_before = [run.revision for run in runs if run.id < row.id and run.revision != row.revision]
    if folder not in trees:
        raise NotFound(f"This submission has no folder `{folder[:200]}`.")
    earlier = revisions_before[-1] if revisions_before and folder == "revision" else None
    with project.database.reading() as session:
        load = revisions.loader(session)
        blobs = _files(trees[folder], load)
        before = _files(git_objects.tree_of(earlier, load), load) if earlier else blobs
        if key is not None and key not in blobs:
            raise NotFound(f"This submission has no file `{key[:200]}`.")
        content = dict(load([blobs[key]]))[blobs[key]].data if key else b""
    files = {each: File(each, _change(before.get(each), blobs.get(each))) for each in {*blobs, *before}}
    listed = sorted(files.values(), key=lambda file: (not file.change, file.key))
    return FilesPage(
        submission=submission,
        folders=list(trees),
        folder=folder,
        earlier=earlier,
        files=listed[(number - 1) * LISTED : number * LISTED],
        number=number,
        pages=math.ceil(len(listed) / LISTED),
        chosen=files[key] if key else None,
        content=content,
    )
