"""`search`: finds statements and definitions by the index."""

from collections.abc import Iterator

from sqlmodel import Session, col
from sqlmodel.sql.expression import SelectOfScalar

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.graph import Status
from lemmata.layout import spellings
from lemmata.service.core.project import Project
from lemmata.service.reading import terms, theorems
from lemmata.store import name_index, queries, text_index
from lemmata.store.tables import Module

_PAGE, _MOST_CANDIDATES = 50, 20_000


def with_status(status: wire.ModuleStatus, include_deprecated: bool = False) -> SelectOfScalar[Module]:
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
    shown = with_status(status) if status else queries.discoverable(None)
    tiers = [shown.where(col(Module.name).in_(spellings(text.strip())))] if words and not required else []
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
