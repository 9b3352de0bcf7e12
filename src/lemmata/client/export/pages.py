"""The formats `site`, `dot` and `json` of `export`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from lemmata import wire
from lemmata.client.export.request import Exported, Request
from lemmata.errors import BadInput, LemmataError
from lemmata.wire.pages import Branch, SitePart, Vertex, look_of

_MANIFEST = ".lemmata-site"
"""Lists the files that an export wrote, which are all that the next may remove."""
_INSIDE = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)
# Fill, border and text, as on the pages.
_COLOURS = {
    "open": ("#fff4d6", "#d99a0b", "#5f4200"),
    "submitted": ("#f0e7ff", "#8b5cf6", "#4a2a9a"),
    "conditional": ("#e3efff", "#4a8be0", "#173f77"),
    "proved": ("#d9f4e1", "#2f9e5c", "#124d2a"),
    "verified": ("#1b7f49", "#12633a", "#ffffff"),
    "disproved": ("#ffe3e0", "#dd5145", "#85190f"),
    "stale": ("#ededea", "#96968f", "#55554f"),
    "conflict": ("#c81e3a", "#8f0f25", "#ffffff"),
}


def _done(request: Request, count: int, what: str) -> Exported:
    return Exported(str(request.output), count, f"{what} of {count:,} {'theorem' if count == 1 else 'theorems'}")


def _earlier_files(folder: Path) -> set[str]:
    if (manifest := folder / _MANIFEST).exists():
        return set(filter(_INSIDE.fullmatch, manifest.read_text(errors="replace").splitlines()))
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise BadInput(f"{folder} has files in it, and is not an exported site. Give a new or empty folder.")
    return set()


def _save(folder: Path, files: dict[str, bytes]) -> None:
    if outside := [path for path in files if not _INSIDE.fullmatch(path)]:
        raise LemmataError(f"The server sent a file that does not belong in a site: {outside[0][:200]!r}")
    for parent in {folder, *((folder / path).parent for path in files)}:
        parent.mkdir(parents=True, exist_ok=True)
    with (folder / _MANIFEST).open("a") as manifest:
        manifest.writelines(f"{path}\n" for path in files)
    for path, content in files.items():
        (folder / path).write_bytes(content)


def write_site(request: Request) -> Exported:
    folder, written, part = request.output, set[str](), None
    parts = request.client.transport.stream(
        "/export/site", SitePart, theorem_id=request.theorem, **vars(request.extras)
    )
    try:
        earlier = _earlier_files(folder)
        for part in parts:
            _save(folder, part.files)
            written.update(part.files)
            request.report(wire.Progress("Writing pages", part.done, part.total))
        if part is None or part.done != part.total:
            raise LemmataError("The server stopped before the site was whole. Run the command again.")
        for path in earlier - written:
            (folder / path).unlink(missing_ok=True)
        (folder / _MANIFEST).write_text("".join(f"{path}\n" for path in sorted(written)))
    except OSError as error:
        raise BadInput(f"{folder} cannot be written: {error.strerror}.") from None
    return Exported(str(folder), len(written), f"a site of {len(written):,} files, starting at index.html,")


def _vertices(request: Request) -> list[Vertex]:
    return request.client.transport.call("GET", "/export/graph", list[Vertex], theorem_id=request.theorem)


def _edges(parent: str, sketch: Branch) -> list[wire.GraphEdge]:
    node = f"sketch-{sketch.submission_id}"
    return [*(wire.GraphEdge(child, node) for child in sketch.children), wire.GraphEdge(node, parent)]


def write_json(request: Request) -> Exported:
    """Writes the graph as JSON, in the protocol's shape."""
    vertices, nodes, edges = _vertices(request), list[dict[str, Any]](), list[wire.GraphEdge]()
    for vertex in vertices:
        id = vertex.theorem.theorem_id
        nodes.append({"node_type": "theorem", **vars(vertex.theorem)})
        for sketch in vertex.sketches:
            nodes.append({"node_type": "sketch", "parent_theorem_id": id, **vars(sketch)})
            edges += _edges(id, sketch)
    request.save(msgspec.json.encode({"nodes": nodes, "edges": edges}) + b"\n")
    return _done(request, len(vertices), "the graph")


def _quoted(text: str) -> str:
    """Returns a text as a Graphviz string. Graphviz reads both backslashes and HTML entities in a label."""
    shown = text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return '"' + shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _dot_lines(vertices: list[Vertex]) -> Iterator[str]:
    yield "digraph lemmata {"
    yield "  rankdir=BT"
    yield '  node [shape=box, style="rounded,filled", fontname="Helvetica"]'
    yield '  edge [color="#8a8f98", arrowsize=0.7]'
    for vertex in vertices:
        theorem = vertex.theorem
        fill, border, text = _COLOURS[look := look_of(theorem.status, theorem.state, theorem.conflict)]
        colours = f'class="{look}", fillcolor="{fill}", color="{border}", fontcolor="{text}"'
        yield f"  {_quoted(theorem.theorem_id)} [label={_quoted(theorem.theorem_name)}, {colours}]"
        for sketch in vertex.sketches:
            edges, style = _edges(theorem.theorem_id, sketch), "" if sketch.counts else " [style=dashed]"
            yield f'  {_quoted(edges[-1].source)} [shape=point, width=0.08, color="#8a8f98"]'
            yield from (f"  {_quoted(edge.source)} -> {_quoted(edge.target)}{style}" for edge in edges)
    yield "}"


def write_dot(request: Request) -> Exported:
    vertices = _vertices(request)
    request.save("".join(f"{line}\n" for line in _dot_lines(vertices)).encode())
    return _done(request, len(vertices), "the graph")
