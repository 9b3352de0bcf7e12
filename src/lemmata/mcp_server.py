"""Serves the tools of `mcp.py` on stdin and stdout, and gives each one progress, cancellation and strict arguments."""

import asyncio
import inspect
import os
import signal
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import msgspec
from mcp.server import MCPServer, NotificationOptions
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.stdio import stdio_server
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations

from lemmata import __version__, cancellation, wire
from lemmata.client.api import Client
from lemmata.client.held_claims import HeldClaims
from lemmata.errors import LemmataError
from lemmata.mcp import INSTRUCTIONS, TOOLS, Tools

_CALLS_AT_ONCE = 100
_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 0.5, 5
"""The pause between reports of progress doubles from the one to the other."""
_CLOSING_SECONDS = 10
"""How long an ending process waits for the server to release its claims."""


class Server(MCPServer[None]):
    def __init__(self, client: Client, root: Path) -> None:
        super().__init__("lemmata", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
        self.middleware.append(self._observe_cancellations)
        # A model is never the admin. Several of these may share a key, and must not share their claims.
        client.transport.agent = client.transport.agent or f"mcp-{os.urandom(3).hex()}"
        # A cancelled call hangs up, and the server stops the work of a caller that has gone.
        client.transport.while_waiting = cancellation.check
        self._client, self._claims = client, HeldClaims(client)
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE)
        self._connection = cancellation.Scope()
        self._calls: WeakValueDictionary[str, cancellation.Scope] = WeakValueDictionary()
        """By request id, the calls that are under way or hold a claim."""
        self._has_tasks = False
        tools = Tools(client, root, self._claims)
        for name, tool in TOOLS.items():
            hints = ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False, open_world_hint=False)
            call = self._in_thread(tool.method.__get__(tools))
            self.add_tool(call, name, None, inspect.getdoc(tool.method), hints, structured_output=False)

    def _in_thread(self, tool: Callable[..., object]) -> Callable[..., Awaitable[CallToolResult]]:
        """Has a tool answer with the JSON that the CLI prints. A refused request is an error, and no verdict is."""

        def answer(scope: cancellation.Scope | None, arguments: dict[str, Any]) -> CallToolResult:
            try:
                with cancellation.entered(scope):
                    text = msgspec.json.encode(tool(**arguments)).decode()
            except LemmataError as error:
                raise ToolError(str(error)) from None
            except cancellation.Cancelled:
                raise ToolError("This was cancelled.") from None
            return CallToolResult(content=[TextContent(text=text)], structured_content=msgspec.json.decode(text))

        @wraps(tool)
        async def call(**arguments: Any) -> CallToolResult:
            return await asyncio.wrap_future(self._threads.submit(answer, cancellation.current(), arguments))

        return call

    async def _look_for_tasks(self) -> bool:
        """Returns whether this look has found the workspace's first task."""
        if self._has_tasks:
            return False
        with suppress(LemmataError):  # the next call of a tool says what is wrong
            self._has_tasks = (await asyncio.to_thread(self._client.tasks, limit=1)).total > 0
        return self._has_tasks

    async def list_tools(self) -> list[Tool]:
        await self._look_for_tasks()
        return [
            tool.model_copy(update={"input_schema": tool.input_schema | {"additionalProperties": False}})
            for tool in await super().list_tools()
            if self._has_tasks or not TOOLS[tool.name].for_tasks
        ]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        assert context
        _refuse_unknown_arguments(name, arguments)
        scope = self._calls[context.request_id] = cancellation.Scope(self._connection)
        reporter = asyncio.create_task(self._report_progress(name, context))
        try:
            if name == "next" and await self._look_for_tasks():
                await context.notify_tools_changed()
                await context.session.send_tool_list_changed()  # as protocols before 2026 have it
            with cancellation.entered(scope):
                return await super().call_tool(name, arguments, context)
        except (asyncio.CancelledError, cancellation.Cancelled):
            self._cancel(scope)
            raise asyncio.CancelledError from None
        finally:
            reporter.cancel()

    async def _report_progress(self, name: str, context: Context[None, Any]) -> None:
        """Sends the seconds that a slow call has taken, and what the server is doing, to a caller that has asked."""
        if "progress_token" not in (context.request_context.meta or {}):
            return
        started, pause = time.monotonic(), _FIRST_PROGRESS_SECONDS
        while True:
            await asyncio.sleep(pause)
            doing = await asyncio.to_thread(self._activity)
            await context.report_progress(round(time.monotonic() - started, 1), message=doing or f"Running `{name}`")
            pause = min(2 * pause, _PROGRESS_SECONDS)

    def _activity(self) -> str:
        try:
            activities = self._client.transport.observer().call("GET", "/activity", list[wire.Progress])
        except LemmataError:
            return "Waiting for the server"
        return "; ".join(f"{each.text} ({each.done}/{each.total})" if each.total else each.text for each in activities)

    def _cancel(self, scope: cancellation.Scope) -> None:
        scope.cancel()
        self._threads.submit(self._claims.release_cancelled)

    async def _observe_cancellations(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        """Undoes a call whose answer has crossed its cancellation. The caller will ignore that answer."""
        if ctx.method == "notifications/cancelled":
            request_id = str((ctx.params or {}).get("requestId"))
            if scope := self._calls.get(request_id):
                self._cancel(scope)
        return await call_next(ctx)

    def _release_claims(self) -> None:
        self._connection.cancel()
        with suppress(TimeoutError):
            ThreadPoolExecutor(1).submit(self._claims.release_cancelled).result(_CLOSING_SECONDS)

    def _end_on_signal(self, number: int) -> NoReturn:
        self._release_claims()
        os._exit(128 + number)  # an orderly exit would wait for the thread that reads stdin

    async def run_stdio_async(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, self._end_on_signal, number)
        options = self._lowlevel_server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server() as (reading, writing):
            try:
                await self._lowlevel_server.run(reading, writing, options)
            finally:
                self._release_claims()


def _refuse_unknown_arguments(name: str, arguments: dict[str, Any]) -> None:
    if tool := TOOLS.get(name):
        _self, *known = inspect.signature(tool.method).parameters
        if unknown := [argument for argument in arguments if argument not in known]:
            takes = ", ".join(f"`{argument}`" for argument in known) or "none"
            raise ToolError(f"`{name}` has no argument `{unknown[0][:200]}`. It takes {takes}.")
