"""Fills the templates, for the server and for a static site alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from lemmata import __version__, wire
from lemmata.server.pages import formulas, listing, markup
from lemmata.server.pages.chart import chart
from lemmata.server.pages.links import Links
from lemmata.service.core import agents
from lemmata.service.pages import proposals
from lemmata.service.pages.names import Names
from lemmata.service.pages.tasks import TaskVertex
from lemmata.service.tasks import output
from lemmata.wire.pages import LOOKS, TASK_LOOKS, Extras, Label, Vertex, look_of

STATIC = Path(__file__).with_name("static")
# Graphviz is WebAssembly. Nothing else is evaluated, and nothing is inline.
POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; font-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)
_EXCERPT = 600


def _look(theorem: Label) -> str:
    return look_of(theorem.status, theorem.state, theorem.conflict)


def _task_look(task: wire.TaskSummary) -> tuple[str, str]:
    """Returns a task's colour and caption."""
    return ("disproved", "Open: last submission failed") if task.failure else TASK_LOOKS[task.state]


def _holder(claim: wire.LeafClaim) -> str:
    return agents.label(claim.username, claim.agent)


def _excerpt(text: str) -> str:
    """Returns the start of a text that is not prose."""
    return text if len(text) <= _EXCERPT else text[:_EXCERPT] + " …"


def _opening(prose: str) -> str:
    return formulas.opening(prose, _EXCERPT)


def _linker(links: Links, names: Names | None) -> markup.Linker | None:
    if names is None:
        return None

    def pieces(dotted: str) -> Iterator[tuple[str, str | None]]:
        for text, origin in names.split(dotted):
            if origin and origin.module:
                page = links.theorem(origin.module)
                yield text, page and f"{page}#L{origin.line}"
            else:
                yield text, links.declaration(origin.constant) if origin else None

    return pieces


@pass_context
def _lean(context: Context, source: str, names: Names | None = None) -> Markup:
    return markup.lean(source, _linker(context["links"], names))


@pass_context
def _lines(context: Context, source: str, names: Names | None = None, is_lean: bool = True) -> list[Markup]:
    return markup.lines(source, is_lean, _linker(context["links"], names))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


@pass_context
def _prose(context: Context, text: str) -> Markup:
    return markup.prose(text, context["links"])


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _finalize(value: object) -> object:
    return markup.visible(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    prose=_prose,
    heading=markup.heading,
    lean=_lean,
    lines=_lines,
    numbered=listing.numbered,
    messages=listing.messages_of,
    look=_look,
    task_look=_task_look,
    holder=_holder,
    proposal=proposals.in_note,
    output_parts=output.parts,
    excerpt=_excerpt,
    opening=_opening,
    counted=_counted,
    duration=_duration,
    grouped="{:,}".format,
)
_TEMPLATES.globals.update(LONGEST_FILE=listing.LONGEST, KEPT_OF_OUTPUT=(output.KEPT_FROM_START, output.KEPT_FROM_END))
_TEMPLATES.globals.update(LOOKS=LOOKS, TASK_LOOKS=TASK_LOOKS, POLICY=POLICY, VERSION=__version__, chart=chart)
_TEMPLATES.globals["extras"] = Extras(attempts=True, discussion=True)  # unless a site is being exported


def render(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html").render(values).encode(errors="replace")


def for_scripts(vertex: Vertex, links: Links) -> dict[str, Any]:
    """Returns a theorem as `graph.js` and `search.js` want it. `title` and `prose` are HTML, and the rest is text."""
    theorem = vertex.theorem
    return {
        "id": theorem.theorem_id,
        "href": links.theorem(theorem.theorem_id),
        "name": markup.visible(theorem.theorem_name),
        "title": str(markup.heading(theorem.theorem_title)),
        "prose": str(markup.prose(_opening(theorem.natural_language_statement), links)),
        "type": markup.visible(_excerpt(theorem.type)),
        "status": theorem.status,
        "look": (look := _look(theorem)),
        "caption": LOOKS[look],
        "deprecated": theorem.deprecated,
        "claimedBy": theorem.claimed_by,
        "flagged": theorem.flagged,
        "children": vertex.children,
        "sketches": [
            {"children": sketch.children, "counts": sketch.counts, "done": sketch.status == "ACCEPTED"}
            for sketch in vertex.sketches
        ],
        "parents": vertex.parents,
    }


def task_for_scripts(vertex: TaskVertex, links: Links) -> dict[str, Any]:
    """Returns a task with the keys of `for_scripts`. What it depends on is drawn as its one sketch."""
    task = vertex.task
    look, caption = _task_look(task)
    return {
        "id": task.task_id,
        "href": links.task(task.task_id),
        "name": task.task_name,
        "title": str(markup.heading(task.title)),
        "prose": str(markup.prose(_opening(vertex.produces), links)),
        "type": "",
        "status": "Task",
        "look": look,
        "caption": f"Task: {caption}",
        "deprecated": False,
        "claimedBy": _holder(task.claim) if task.claim else None,
        "flagged": False,
        "children": vertex.children,
        "sketches": [{"children": vertex.children, "counts": True, "done": False}] if vertex.children else [],
        "parents": vertex.parents,
    }
