"""Splits a header into what a host imports once, and what each of its forks grafts on.

A graft comes last. So the host holds the library, and with it each registered module that has an initializer,
or whose place in the order matters and is not last.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from lemmata.lean.engine import Job, Stored
from lemmata.lean.host import Base
from lemmata.lean.import_graph import ImportGraph
from lemmata.lean.imports import Header, Import

_NEW_LIST = "no earlier file had these library imports, in this order"


def bare_base(job: Job) -> Base:
    """Returns the base of a fork that has imported nothing."""
    library = job.scope.library
    return Base("elaborator", dynlibs=library.dynlibs, plugins=job.plugins, stack_kb=job.options.stack_kb)


def exact_base(job: Job, why: str = "") -> Base:
    """Returns a base that imports the job's whole header, and so serves no other header."""
    held, options = tuple(job.stored.items()), tuple(job.options.as_text)
    return replace(bare_base(job), header=job.header, held=held, options=options, why=why)


def _is_opaque(line: Import) -> bool:
    """Returns whether an import has a flag with which only Lean can work out what it brings in."""
    return line.is_meta or line.import_all


def _load_order(header: Header, stored: dict[str, Stored]) -> list[Import]:
    """Returns the imports in the order in which Lean goes through registered modules.

    Importing these one by one has the same result as the header.
    """
    order: dict[Import, None] = {}
    entered: set[Import] = set()
    stack: list[tuple[Import | None, Iterator[Import]]] = [(None, iter(header.lines))]
    while stack:
        importer, remaining = stack[-1]
        if (line := next(remaining, None)) is None:
            stack.pop()
            if importer:
                order[importer] = None
            continue
        if not header.is_module:
            line = Import(line.module)
        elif importer:
            if not line.is_exported:
                continue
            line = Import(line.module, is_exported=importer.is_exported, is_meta=line.is_meta)
        if line.module not in stored or _is_opaque(line):
            order[line] = None
        elif line not in entered and Import(line.module) not in entered:
            entered.add(line)
            stack.append((line, iter(stored[line.module].about.header.lines)))
    return list(order)


def _with_imports(modules: Iterable[str], stored: dict[str, Stored]) -> tuple[tuple[str, Stored], ...]:
    found, todo = set(), list(modules)
    while todo:
        if (module := todo.pop()) in stored and module not in found:
            found.add(module)
            todo += stored[module].about.header.imports
    return tuple((module, stored[module]) for module in sorted(found))


def _why_held(line: Import, stored: Stored) -> str:
    if stored.about.footprint == "initializer":
        return f"{line.module} has an initializer"
    if _is_opaque(line):
        return f"{line.module} is imported with `meta` or `all`"
    return f"{line.module} is imported before a library module"


def layered_base(job: Job, graph: ImportGraph) -> Base:
    """Returns a base that is the same for all headers that differ only in what can be grafted."""
    stored, is_module = job.stored, job.header.is_module
    order = _load_order(job.header, stored)
    library = graph.needed(tuple(line for line in order if line.module not in stored), is_module)

    def cannot_be_grafted(line: Import) -> bool:
        if line.module not in stored:
            return line in library
        return _is_opaque(line) or stored[line.module].about.footprint == "initializer"

    last = max((place for place, line in enumerate(order) if cannot_be_grafted(line)), default=-1)
    held = {
        line.module: line
        for line in order[: last + 1]
        if line.module in stored and (_is_opaque(line) or stored[line.module].about.footprint != "plain")
    }
    why = _NEW_LIST
    if held:
        cause = next(reversed(held.values()))
        why = f"{_why_held(cause, stored[cause.module])}, so it needs a warm process of its own"
    header = Header(tuple(line for line in order if line in library or line.module in held), is_module)
    return replace(bare_base(job), header=header, held=_with_imports(held, stored), grafts=True, why=why)
