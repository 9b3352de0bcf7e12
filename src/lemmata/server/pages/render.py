"""Fills the templates, for the server and for a static site alike."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from lemmata import __version__
from lemmata.server.pages import markup
from lemmata.server.pages.chart import chart
from lemmata.server.pages.links import Links
from lemmata.service.pages.tasks import TaskVertex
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


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else text[:_EXCERPT] + " …"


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
    prose=_prose, lean=markup.lean, look=_look, excerpt=_excerpt, counted=_counted, grouped="{:,}".format
)
_TEMPLATES.globals.update(LOOKS=LOOKS, TASK_LOOKS=TASK_LOOKS, POLICY=POLICY, VERSION=__version__, chart=chart)
_TEMPLATES.globals["extras"] = Extras(attempts=True, discussion=True)  # unless a site is being exported


def render(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html").render(values).encode(errors="replace")


def for_scripts(vertex: Vertex, links: Links) -> dict[str, Any]:
    """Returns a theorem as `graph.js` and `search.js` want it. `prose` is HTML, and all the rest is text."""
    theorem = vertex.theorem
    return {
        "id": theorem.theorem_id,
        "href": links.theorem(theorem.theorem_id),
        "name": markup.visible(theorem.theorem_name),
        "title": markup.visible(theorem.theorem_title),
        "prose": str(markup.prose(_excerpt(theorem.natural_language_statement), links)),
        "type": markup.visible(_excerpt(theorem.type)),
        "status": theorem.status,
        "look": (look := _look(theorem)),
        "caption": LOOKS[look],
        "deprecated": theorem.deprecated,
        "claimedBy": theorem.claimed_by,
        "sketches": [
            {"children": sketch.children, "counts": sketch.counts, "done": sketch.status == "ACCEPTED"}
            for sketch in vertex.sketches
        ],
        "parents": vertex.parents,
    }


def task_for_scripts(vertex: TaskVertex, links: Links) -> dict[str, Any]:
    """Returns a task with the keys of `for_scripts`. What it depends on is drawn as its one sketch."""
    task = vertex.task
    look, caption = TASK_LOOKS[task.state]
    return {
        "id": task.task_id,
        "href": links.task(task.task_id),
        "name": task.task_name,
        "title": markup.visible(task.title),
        "prose": str(markup.prose(_excerpt(vertex.produces), links)),
        "type": "",
        "status": "Task",
        "look": look,
        "caption": f"Task: {caption}",
        "deprecated": False,
        "claimedBy": task.claim.username if task.claim else None,
        "sketches": [{"children": vertex.children, "counts": True, "done": False}] if vertex.children else [],
        "parents": vertex.parents,
    }
