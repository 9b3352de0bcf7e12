"""A route that is built on demand answers as it would have, whichever were asked for before it."""

import asyncio
import itertools
import json

import pytest
from fastapi import APIRouter, FastAPI

from lemmata.server.lazy_routes import LazyAPI, Routes

ANSWERS = {
    ("GET", "/api/files/latest"): (200, b'"latest"'),
    ("GET", "/api/files/7"): (200, b"7"),
    ("GET", "/api/files/latest/"): (307, b""),
    ("PUT", "/api/files/7"): (405, b'{"detail":"Method Not Allowed"}'),
}


def declare(router):
    @router.get("/latest")
    async def latest() -> str:
        return "latest"

    @router.get("/{number}")
    async def numbered(number: int) -> int:
        return number

    return router


def lazy():
    app = LazyAPI()
    app.offer(declare(Routes(prefix="/files", tags=["files"])), "/api")
    return app


def ask(app, method, path):
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "path": path, "query_string": b"", "headers": []}
    asyncio.run(app(scope, None, send))
    return sent[0]["status"], sent[1]["body"]


@pytest.mark.parametrize("order", list(itertools.permutations(ANSWERS, 2)))
def test_an_answer_and_the_schema_do_not_depend_on_earlier_requests(order):
    app, eager = lazy(), FastAPI()
    eager.include_router(declare(APIRouter(prefix="/files", tags=["files"])), prefix="/api")
    assert [ask(app, *request) for request in order] == [ANSWERS[request] for request in order]
    assert json.dumps(app.openapi()) == json.dumps(eager.openapi())
