"""The protocol's listings of statements, definitions and tags."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, col

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.service.core.project import Project
from lemmata.service.reading import terms, theorems
from lemmata.service.reading.search import with_status
from lemmata.store import browsing, mission_members, queries
from lemmata.store.tables import Module

_SEPARATORS = str.maketrans(".-_«»", " " * 5)


@dataclass(frozen=True)
class Filter:
    searches: Sequence[str] = ()
    """Each gets a page of its own."""
    tags: str = ""
    mission: str = ""
    sort: wire.Sort = "newest"
    include_deprecated: bool = False
    compact: bool = False
    limit: int = 50
    offset: int = 0


def _words(text: str) -> dict[str, list[str]]:
    """Returns a search's words, each with the term that finds it in a name or a title whatever its accents."""
    if len(words := text.translate(_SEPARATORS).split() or text.split()) > terms.MAX_WORDS:
        raise BadInput(f"A search may have {terms.MAX_WORDS} words.")
    return {word: [*map(terms.in_name, terms.words_in(word))] if word.isalnum() else [] for word in words}


def _page(
    project: Project, session: Session, name: str | None, status: wire.ModuleStatus | None, wanted: Filter
) -> tuple[Sequence[Module], int, list[wire.Search]]:
    """Returns the rows, their total and, for several searches, what each has found."""
    deprecated, tags = wanted.include_deprecated, terms.tags_of(wanted.tags.split(","))
    query = with_status(status, deprecated) if status else queries.discoverable("problem", None, deprecated)
    if wanted.mission:
        mission = project.mission(session, wanted.mission)
        if status == "Definition":
            query = query.where(col(Module.module).in_(mission_members.definitions(session, mission)))
        else:
            query = query.where(mission_members.is_member(mission))
    pages = [
        queries.page(
            session, browsing.browse(query, name, _words(text), tags, wanted.sort), wanted.limit, wanted.offset
        )
        for text in wanted.searches or [""]
    ]
    if len(pages) == 1:
        return *pages[0], []
    searches = [
        wire.Search(text, total, [row.uid for row in page])
        for text, (page, total) in zip(wanted.searches, pages, strict=True)
    ]
    rows = {row.id: row for page, _ in pages for row in page}
    return list(rows.values()), len(rows), searches


def list_theorems(
    project: Project, name: str | None, status: wire.ModuleStatus | None, wanted: Filter
) -> wire.Theorems | wire.TheoremSummaries:
    with project.reading() as session:
        rows, total, searches = _page(project, session, name, status, wanted)
        if wanted.compact:
            return wire.TheoremSummaries(theorems.compact(session, rows), total, searches)
        return wire.Theorems(theorems.theorems(project, session, rows), total, searches)


def list_definitions(project: Project, name: str | None, wanted: Filter) -> wire.Definitions | wire.DefinitionSummaries:
    found = list_theorems(project, name, "Definition", wanted)
    if isinstance(found, wire.Theorems):
        return wire.Definitions([*map(theorems.as_definition, found.theorems)], found.total, found.searches)
    return wire.DefinitionSummaries([*map(theorems.definition_summary, found.theorems)], found.total, found.searches)


def tags(project: Project, start: str, limit: int) -> wire.Tags:
    """Returns the tags that start with a text, the most used first."""
    prefix = "".join(terms.tags_of([start]))
    with project.reading() as session:
        found = [wire.TagCount(*each) for each in browsing.count_tags(session).items() if each[0].startswith(prefix)]
    return wire.Tags(sorted(found, key=lambda tag: (-tag.count, tag.name))[:limit])
