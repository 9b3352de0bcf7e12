"""Builds a route when it is first asked for. Building them all would take a fifth of the server's start."""

from collections.abc import Callable
from functools import lru_cache, partial
from re import Pattern
from typing import Any

from fastapi import APIRouter, FastAPI
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send


class Routes(APIRouter):
    """A router that records its routes without building them. `LazyAPI.offer` takes them from it."""

    def __init__(self, *, tags: list[str], prefix: str = "") -> None:
        super().__init__(prefix=prefix, tags=[*tags])
        self.declared: list[tuple[str, Callable[..., Any], dict[str, Any]]] = []

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        self.declared.append((self.prefix + path, endpoint, options | {"tags": self.tags}))


class LazyAPI(FastAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._unbuilt: dict[int, tuple[Pattern[str], Callable[[], None]]] = {}
        self._ranks: dict[int, int] = {}
        self._build_for = lru_cache(maxsize=128)(self._build_matching)

    def offer(self, router: Routes, prefix: str) -> None:
        for path, endpoint, options in router.declared:
            build = partial(self.router.add_api_route, prefix + path, endpoint, **options)
            self._unbuilt[len(self._unbuilt)] = compile_path(prefix + path)[0], build

    def _build(self, ranks: list[int]) -> None:
        for rank in ranks:
            self._unbuilt.pop(rank)[1]()
            self._ranks[id(self.routes[-1])] = rank
            # Where two match a path, the one that was declared first answers.
            self.routes.sort(key=lambda route: self._ranks.get(id(route), -1))

    def build_all(self) -> None:
        self._build(list(self._unbuilt))

    def openapi(self) -> dict[str, Any]:
        self.build_all()
        return super().openapi()

    def _build_matching(self, path: str) -> None:
        paths = {path, path.rstrip("/")}  # the first is redirected to the second
        self._build([rank for rank, (pattern, _) in self._unbuilt.items() if any(map(pattern.match, paths))])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._build_for(scope["path"])
        await super().__call__(scope, receive, send)
