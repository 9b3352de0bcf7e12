"""Refuses what a route would otherwise ignore, or could not store."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.params import Form
from starlette.datastructures import ImmutableMultiDict

from lemmata.errors import BadInput

_LEAN_TEXT = "content"
"""The key whose value is stored as bytes, so that it may hold anything that is UTF-8."""


def _dependants(dependant: Dependant) -> Iterator[Dependant]:
    yield dependant
    for inner in dependant.dependencies:
        yield from _dependants(inner)


def _refuse_ignored(given: ImmutableMultiDict[str, Any], fields: Iterable[Any], noun: str) -> None:
    """Refuses a parameter that is unknown, or repeated. One that is ignored gives a wrong answer that looks right."""
    known = {field.alias: field.field_info.annotation for field in fields}
    if unknown := sorted(set(given).difference(known)):
        raise BadInput(f"Unknown {noun} `{unknown[0][:200]}`. This route takes: {', '.join(sorted(known)) or 'none'}.")
    if len(items := given.multi_items()) > len(given):
        for key, count in Counter(key for key, _ in items).items():
            if count > 1 and get_origin(known[key]) is not list:
                raise BadInput(f"The {noun} `{key}` is given {count} times. This route takes it once.")


def require_text(*values: Any) -> None:
    pending = [("the request", value) for value in values]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += ((key, item) for item in value)
        elif isinstance(value, str):
            if "\0" in value and key != _LEAN_TEXT:
                raise BadInput(f"`{key[:200]}` holds a NUL character.")
            try:
                value.encode()
            except UnicodeEncodeError:
                raise BadInput(f"`{key[:200]}` holds half of a surrogate pair, which is not text.") from None


async def be_strict(request: Request) -> None:
    parts = list(_dependants(request.scope["route"].dependant))
    _refuse_ignored(request.query_params, (field for part in parts for field in part.query_params), "parameter")
    require_text(request.path_params, *({key: value} for key, value in request.query_params.multi_items()))
    body = [field for part in parts for field in part.body_params]
    if any(isinstance(field.field_info, Form) for field in body):
        form = await request.form()
        _refuse_ignored(form, body, "field")
        require_text(dict(form))
    elif body and await request.body():
        try:
            require_text(await request.json())
        except (ValueError, RecursionError):
            raise BadInput("The body must be JSON, sent with `Content-Type: application/json`.") from None
