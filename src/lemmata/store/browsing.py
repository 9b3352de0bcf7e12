"""Queries for the protocol's listings. They may read every row."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, String, and_, case, cast, false, func, or_, true
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.layout import spellings
from lemmata.store import queries, text_index
from lemmata.store.tables import Module
from lemmata.wire import Sort

_TAGS = cast(Module.tags, String)


def _has(column: Any, word: str) -> ColumnElement[bool]:
    return col(column).icontains(word, autoescape=True)


def _in_heading(word: str, terms: Collection[str]) -> ColumnElement[bool]:
    """Returns the condition that a word is part of the name, the title or a tag, or that the index has its terms."""
    is_syntax = not set(word).isdisjoint('[]",\\')  # the tags are searched as JSON
    in_tags = false() if is_syntax else _TAGS.contains(json.dumps(word.lower())[1:-1], autoescape=True)
    in_index = col(Module.id).in_(text_index.MODULES.ids_with(terms)) if terms else false()
    return or_(_has(Module.name, word), _has(Module.title, word), in_tags, in_index)


def browse(
    query: SelectOfScalar[Module],
    name: str | None,
    words: Mapping[str, Collection[str]],
    tags: Collection[str],
    sort: Sort,
) -> SelectOfScalar[Module]:
    """Narrows and orders a query. Each of the `words` comes with its terms in the index. A `name` overrides them."""
    query = query.where(*(queries.has_tag(Module.tags, tag) for tag in tags))
    if name:
        query = query.where(col(Module.name).in_(spellings(name)))
    elif words:
        headings = {word: _in_heading(word, terms) for word, terms in words.items()}
        query = query.where(*(heading | _has(Module.prose, word) for word, heading in headings.items()))
        if sort == "relevance":  # a shorter name has less beside the words
            query = query.order_by(case((and_(true(), *headings.values()), 0), else_=1), func.length(Module.name))
    return query.order_by({"oldest": col(Module.id), "name": col(Module.name)}.get(sort, col(Module.id).desc()))


def count_tags(session: Session) -> Counter[str]:
    """Returns how many current statements and definitions have each tag."""
    shown = queries.discoverable(None).with_only_columns(_TAGS.label("tags")).subquery()
    counts = Counter[str]()
    sets: Sequence[tuple[str, int]] = session.exec(select(shown.c.tags, func.count()).group_by(shown.c.tags)).all()
    for tags, count in sets:
        counts.update(dict.fromkeys(json.loads(tags), count))
    return counts
