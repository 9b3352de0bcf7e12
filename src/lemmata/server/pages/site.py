"""The pages as a static site."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import msgspec

from lemmata.server.pages.links import StaticLinks
from lemmata.server.pages.render import STATIC, for_scripts, render, task_for_scripts
from lemmata.service.core.project import Project
from lemmata.service.pages import redaction, tasks, ways
from lemmata.service.pages.reader import reading
from lemmata.service.reading import statement_text
from lemmata.service.types import User
from lemmata.wire.pages import Extras, SitePart

LISTED = 1000
_PART_BYTES = 2**20
_ALL_CLAIMS = range(2**31 - 1)


def _assets() -> dict[str, bytes]:
    files = (file for file in sorted(STATIC.rglob("[!.]*")) if file.is_file())
    return {f"static/{file.relative_to(STATIC).as_posix()}": file.read_bytes() for file in files}


def _script(**constants: object) -> bytes:
    """Returns data as a script, which is all that a page may load when it is opened from a file."""
    texts = {name: msgspec.json.encode(msgspec.json.encode(value).decode()) for name, value in constants.items()}
    return b"".join(b"const %s = JSON.parse(%s);\n" % (name.encode(), text) for name, text in texts.items())


def site(project: Project, caller: User, root: str | None, extras: Extras) -> Iterator[SitePart]:
    """Yields the site in parts, all as of one moment. Progress is counted in theorems, and one more for the rest."""
    with reading(project, root) as reader:
        contents = reader.contents(LISTED, extras)
        # Where a name is shared, it means a statement, and the latest version.
        labels = sorted((vertex.theorem for vertex in contents.vertices), key=lambda it: it.status != "Definition")
        ids = {key: label.theorem_id for label in labels for key in (label.theorem_name, label.theorem_id)}
        # No task is under a theorem.
        task_vertices = [] if root else [redaction.task_vertex(it, extras) for it in tasks.vertices(project, None)]
        reader.has_tasks = bool(task_vertices)
        task_ids = {key: v.task.task_id for v in task_vertices for key in (v.task.task_name, v.task.task_id)}
        top = StaticLinks("./", ids, contents.submissions, task_ids)
        below, done, total = replace(top, up="../"), 0, len(labels) + 1
        fill = partial(
            render, name=project.workspace.root.name, reader=reader, exported_at=datetime.now(UTC), extras=extras
        )
        yield SitePart(_assets(), done, total)

        goals = {label.theorem_id for label in reader.foremost_goals()}
        for theorems, submissions in contents.batches():
            files = {}
            for shown in theorems:
                # Printing takes a run of Lean, so it is for the statements that people are asked to read.
                is_read = shown.theorem.theorem_id in goals or shown.theorem.audits
                printed = statement_text.of_module(project, caller, shown.theorem.module) if is_read else None
                html = fill("theorem", links=below, page=shown, printed=printed, show=LISTED)
                files[f"theorems/{shown.theorem.theorem_id}.html"] = html
            size = 0
            for page in submissions:
                html = files[f"submissions/{page.submission.id}.html"] = fill(
                    "submission", links=below, page=page, show=LISTED
                )
                if (size := size + len(html)) > _PART_BYTES:
                    yield SitePart(files, done, total)
                    files, size = {}, 0
            done += len(theorems)
            yield SitePart(files, done, total)

        for id in (vertex.task.task_id for vertex in task_vertices):
            html = fill(
                "task", links=below, page=redaction.task(tasks.task_page(project, id, LISTED), extras), show=LISTED
            )
            yield SitePart({f"tasks/{id}.html": html}, done, total)

        for number in range(1, reader.document(1).parts + 1):
            html = fill("document", links=top, page=reader.document(number), root=None)
            yield SitePart({top.page("document", page=number)[2:]: html}, done, total)

        drawn = [for_scripts(vertex, top) for vertex in contents.vertices]
        drawn += [task_for_scripts(vertex, top) for vertex in task_vertices]
        task_roots = tasks.graph_start(project, None) if task_vertices else []
        files = {
            "theorems.js": _script(THEOREMS=drawn, WAYS=contents.ways_up() | ways.among_tasks(task_vertices)),
            "words.js": _script(WORDS=contents.search_words()),
            "index.html": fill("overview", links=top, page=redaction.overview(reader.overview(), extras), positions={}),
            "graph.html": fill("graph", links=top, start=reader.graph_start(), task_ids=task_roots),
            "search.html": fill("search", links=top, q="", status="", results=[], number=1, more=False),
        }
        for number in range(1, reader.frontier(1, range(0)).pages + 1):
            frontier = redaction.frontier(reader.frontier(number, _ALL_CLAIMS if number == 1 else range(0)), extras)
            files[top.page("frontier", page=number)[2:]] = fill("frontier", links=top, page=frontier)
        for number in range(1, reader.map(1).pages + 1):
            files[top.page("map", page=number)[2:]] = fill("map", links=top, page=reader.map(number), root=None)
        for number in range(1, math.ceil(len(task_vertices) / tasks.LISTED) + 1):
            listed = redaction.task_list(tasks.listing(project, number), extras)
            files[top.page("tasks", page=number)[2:]] = fill("tasks", links=top, page=listed)
        yield SitePart(files, total, total)
