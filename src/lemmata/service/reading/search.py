"""Finds statements and definitions: `search` by the index, and the protocol's listing by reading every row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmodel import Session, col
from sqlmodel.sql.expression import SelectOfScalar

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.graph import Status
from lemmata.service.core.project import Project
from lemmata.service.reading import terms, theorems
from lemmata.store import name_index, queries, text_index
from lemmata.store.tables import Module

_PAGE, _MOST_CANDIDATES = 50, 20_000


@dataclass(frozen=True)
class Filter:
    words: str = ""
    tags: str = ""
    sort: wire.Sort = "newest"
    include_deprecated: bool = False
    compact: bool = False
    limit: int = 50
    offset: int = 0


def _with_status(status: wire.ModuleStatus, include_deprecated: bool = False) -> SelectOfScalar[Module]:
    if status == "Definition":
        return queries.discoverable("definition", None, include_deprecated)
    return queries.discoverable("problem", Status(status), include_deprecated)


def _with_parts(session: Session, shown: SelectOfScalar[Module], parts: list[str]) -> Iterator[Module]:
    """Yields the modules with all these parts in their names, and then the definition files with them in their text."""
    wanted = list(map(name_index.folded, parts))
    for terms_of in (name_index.in_name, name_index.in_definition):
        if not (trigrams := {term for part in parts for term in terms_of(part)}):
            return
        candidates = text_index.NAMES.narrow(shown, Module.id, trigrams).limit(_PAGE)
        for offset in range(0, _MOST_CANDIDATES, _PAGE):
            rows = session.exec(candidates.offset(offset)).all()
            for row in rows:
                text = row.name if terms_of is name_index.in_name else queries.content(session, row.sha256).decode()
                if all(part in name_index.folded(text) for part in wanted):
                    yield row
            if len(rows) < _PAGE:
                break


def search(
    project: Project, text: str, constants: list[str], status: wire.ModuleStatus | None, limit: int, offset: int
) -> wire.Found:
    """Returns a page of matches, by tiers, each oldest first.

    The tiers are: that exact name; every word in the name or title; every word anywhere; part of a name.
    """
    words, required = terms.query_words(text), [terms.of_constant(name.strip()) for name in constants]
    if not (words or required or status):
        raise BadInput("Give some words to search for, a constant, or a status.")
    shown = _with_status(status) if status else queries.discoverable(None)
    tiers = [shown.where(Module.name == text.strip())] if words and not required else []
    for wanted in dict.fromkeys([(*map(terms.in_name, words), *required), (*words, *required)]):
        tiers.append(text_index.MODULES.narrow(shown, Module.id, wanted) if wanted else shown.order_by(col(Module.id)))
    end, found = offset + limit, dict[int, Module]()
    with project.reading() as session:
        for query in tiers:
            if len(found) <= end:
                found |= {row.id: row for row in session.exec(query.limit(end + 1))}
        if len(found) <= end:
            for row in _with_parts(session, shown, text.split()):
                if set(row.constants).issuperset(name.strip() for name in constants):
                    found.setdefault(row.id, row)
                if len(found) > end:
                    break
        return wire.Found(theorems.summaries(session, list(found.values())[offset:end]), len(found) > end)


def _page(
    session: Session, name: str | None, status: wire.ModuleStatus | None, wanted: Filter
) -> tuple[Sequence[Module], int]:
    if len(wanted.words.split()) > terms.MAX_WORDS:
        raise BadInput(f"A search may have {terms.MAX_WORDS} words.")
    deprecated = wanted.include_deprecated
    query = _with_status(status, deprecated) if status else queries.discoverable("problem", None, deprecated)
    query = queries.browse(query, name, wanted.words, terms.tags_of(wanted.tags.split(",")), wanted.sort)
    return queries.page(session, query, wanted.limit, wanted.offset)


def list_theorems(
    project: Project, name: str | None, status: wire.ModuleStatus | None, wanted: Filter
) -> wire.Theorems | wire.TheoremSummaries:
    with project.reading() as session:
        rows, total = _page(session, name, status, wanted)
        if wanted.compact:
            return wire.TheoremSummaries(theorems.summaries(session, rows), total)
        return wire.Theorems(theorems.theorems(project, session, rows), total)


def list_definitions(project: Project, name: str | None, wanted: Filter) -> wire.Definitions | wire.DefinitionSummaries:
    with project.reading() as session:
        rows, total = _page(session, name, "Definition", wanted)
        if wanted.compact:
            return wire.DefinitionSummaries(
                list(map(theorems.definition_summary, theorems.summaries(session, rows))), total
            )
        return wire.Definitions(list(map(theorems.as_definition, theorems.theorems(project, session, rows))), total)
