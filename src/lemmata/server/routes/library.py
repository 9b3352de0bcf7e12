import asyncio
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, TypeVar

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.cancellation import Cancelled
from lemmata.errors import Refused, TooMany
from lemmata.server import streams
from lemmata.server.context import Limit, Server, Serving, Words
from lemmata.server.jobs import JobRequest
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs.job import Job
from lemmata.service.reading import lookup, search, terms
from lemmata.service.reading.library import NotIndexed, Snapshot
from lemmata.service.types import Module

T = TypeVar("T")
router = Routes(tags=["search"])
IndexWait = Annotated[
    float | None,
    Query(ge=0, le=300, description="Answer 429 if the library is still being indexed after so many seconds."),
]
# A query may wait for Lean to import the library, and must not take the threads that checks need meanwhile.
_QUERIES = ThreadPoolExecutor(4, thread_name_prefix="library")
_INDEX_JOB = "library-index"


async def once_indexed(server: Server, request: Request, wait: float | None, query: Callable[[Snapshot], T]) -> T:
    """Returns the query's answer. If need be it first waits for the job that indexes, which all callers share."""
    asked_at = time.monotonic()
    deadline = asked_at + (math.inf if wait is None else wait)
    while True:
        try:
            return await asyncio.wrap_future(_QUERIES.submit(server.catalogue.ask, query, asked_at))
        except NotIndexed:
            job = Job("index", server.project.owner.id, lambda _: server.catalogue.update(), uid=_INDEX_JOB)
        job = server.dispatcher.start(job)
        async with streams.while_connected(request):
            await server.dispatcher.wait([job.uid], min(deadline - time.monotonic(), 86_400))
        if not job.done.done():
            raise TooMany("The library is still being indexed. `lemmata queue` shows how far that is. Ask again.")
        try:
            job.outcome()
        except Cancelled:
            raise Refused("The indexing of the library was cancelled. The next search goes on with it.") from None


@router.get("/search")
async def find(
    server: Serving,
    request: Request,
    constant: Annotated[list[str], Query(default_factory=list, max_length=terms.MAX_WORDS)],
    q: Words = "",
    status: wire.ModuleStatus | None = None,
    limit: Limit = 20,
    offset: Annotated[int, Query(ge=0, le=10_000)] = 0,
    library: bool = False,
    wait: IndexWait = None,
) -> wire.Found:
    """Returns the statements and definitions that have every word of `q`, and every `constant` in their types.

    With `library`, also the library's declarations.
    """
    found = await run_in_threadpool(search.search, server.project, q, constant, status, limit, offset)
    if not (library and (q.strip() or constant)):
        return found
    declarations, more = await once_indexed(
        server, request, wait, lambda index: index.search(q, constant, limit, offset)
    )
    return replace(found, declarations=declarations, more=found.more or more)


async def _defined(server: Server, request: Request, files: Sequence[Module], name: str) -> wire.Declaration | None:
    definitions = server.definitions
    if definitions.must_list(files, name):
        await JobRequest(server, request).run("lookup", lambda _: definitions.list_until(files, name), name)
    return definitions.find(files, name)


@router.get("/lookup")
async def look_up(
    server: Serving,
    request: Request,
    name: Annotated[str, Query(min_length=1, max_length=500, description="In full, such as `Nat.add_comm`.")],
    wait: IndexWait = None,
) -> wire.Declaration:
    """Returns a statement, a constant of a definition file, or one of the library. A 404 suggests near names."""
    project, name = server.project, name.strip().removeprefix("@").removeprefix("_root_.")
    if found := await run_in_threadpool(lookup.statement, project, name):
        return found
    files = await run_in_threadpool(lookup.files_likely_to_declare, project, name)
    if found := await _defined(server, request, files, name):
        return found
    if found := await once_indexed(server, request, wait, lambda index: index.lookup(name)):
        return found
    files = await run_in_threadpool(lookup.files_that_may_declare, project, name)
    if found := await _defined(server, request, files, name):
        return found
    defined = server.definitions.names_in(files)
    raise await once_indexed(server, request, wait, lambda index: lookup.unknown(project, index, name, defined))
