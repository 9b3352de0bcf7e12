"""A workspace's server: `python -m lemmata.programs.server ROOT [HOST PORT [--json]]`.

The CLI starts it when it is needed, on the workspace's socket alone. With a host and a port it is `lemmata serve`.
"""

import asyncio
import gc
import json
import logging
import os
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

import uvicorn
import uvloop
from starlette.types import ASGIApp

from lemmata import installation
from lemmata.disks import require_local_disk
from lemmata.errors import BadInput, LemmataError, naming_access_errors
from lemmata.files import is_locked, socket_address, try_lock
from lemmata.layout import Workspace
from lemmata.programs import logs
from lemmata.programs.backup_schedule import rescue, start_backups
from lemmata.programs.shutdown import Signals, end
from lemmata.server.app import create_app
from lemmata.server.context import Server
from lemmata.server.guard import Guard
from lemmata.server.version_guard import SameCode
from lemmata.service.core.project import Project
from lemmata.service.upkeep import automatic_backups, setup
from lemmata.settings import NO_SANDBOX, Settings, launch_signature, named_url, sandbox_is_off

_BACKLOG = 1024
_OBJECTS_PER_COLLECTION = 10_000
"""At Python's 700, the collector looks through every request that is under way several times."""
_AGAIN = "--again"

log = logging.getLogger("lemmata.server")


def _listen(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(path) as address:
        listener.bind(address)
    listener.listen(_BACKLOG)
    return listener


def _listen_on_tcp(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        raise BadInput(f"Port {port} of `{host}` cannot be listened on: {error}") from None
    # Or each answer on a connection that is kept open waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _shut_down(server: Server, successor: list[str]) -> NoReturn:
    """Ends the process. Checks under way stay pending in the database, so nothing is lost."""
    project = server.project
    with project.database.write_lock:
        project.workspace.socket.unlink(missing_ok=True)
        server.dispatcher.abandon()
        if is_deleted := automatic_backups.is_deleted(project):
            rescue(project)
        if not (is_deleted or project.database.is_shared):  # which might be away, and keep us from ending
            project.lean.sweeper.sweep()
        project.database.close()
        scratch = None if is_deleted else project.workspace.scratch  # by now that may be another server's
        end(scratch, successor, LemmataError.exit_code if project.database.is_displaced else 0)


async def _start(guard: ASGIApp, listener: socket.socket) -> asyncio.Server:
    config = uvicorn.Config(
        guard, lifespan="off", ws="none", log_config=None, access_log=False, timeout_keep_alive=600, backlog=_BACKLOG
    )
    web = uvicorn.Server(config)
    config.load()
    web.lifespan = config.lifespan_class(config)
    await web.startup([listener])
    return web.servers[0]


def _announce(server: Server, listener: socket.socket, as_json: bool) -> None:
    host, port, *_ = listener.getsockname()
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    server.logins.address = url
    root, login = str(server.project.workspace.root), server.logins.link().url
    text = (
        f"Serving {root} at {url}\n  Log in to the pages, within an hour (`lemmata login` gives a new link):\n"
        f"    {login}\n  The API is described at {url}/docs\n"
        "  Each agent needs a key: lemmata key create NAME\n  Ctrl-C or `lemmata stop` ends it."
    )
    warnings = setup.warnings(server.project.workspace.root)
    facts = {"url": url, "workspace": root, "login_url": login, "warnings": warnings}
    if _AGAIN not in sys.argv:
        print(json.dumps(facts) if as_json else "\n".join([text, *warnings]), flush=True)


def _once_more(workspace: Workspace, listener: socket.socket) -> list[str]:
    """Returns the command with which `serve` goes on at the same address after a restore, a move or an upgrade."""
    host, port, *_ = listener.getsockname()
    return [*sys.orig_argv[: 1 - len(sys.argv)], str(workspace.root), host, str(port), _AGAIN]


async def _drain(server: Server, signals: Signals, private: asyncio.Server, public: asyncio.Server | None) -> None:
    """Waits for the running jobs. The workspace's socket stays open, so that `lemmata stop` can cut that short."""
    server.stop_when_idle = True
    if public:
        public.close()
    while not (server.stop_now or signals.time_is_up):
        if server.dispatcher.drain():
            private.close()
            if not server.requests:
                return
        await asyncio.sleep(0.05)


async def _serve(project: Project, tcp: socket.socket | None = None, as_json: bool = False) -> NoReturn:
    server = Server(project, None if tcp else launch_signature(project.settings))
    signals, app = Signals(project.settings.drain_seconds), create_app(server)
    own = SameCode(Guard(app, server, on_socket=True), on_demand=tcp is None)
    private = await _start(own, _listen(project.workspace.socket))
    public = await _start(Guard(app, server, on_socket=False), tcp) if tcp else None
    if tcp:
        _announce(server, tcp, as_json)
    log.info("serving", extra={"workspace": str(project.workspace.root), "url": server.logins.address})
    start_backups(project)
    upgraded = installation.watch_for_upgrade("lemmata.programs.server")
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    while not (server.should_stop() or signals.draining or automatic_backups.is_deleted(project)):
        if upgraded.is_set() and tcp:
            project.workspace.socket.unlink(missing_ok=True)  # as for a pause
        elif upgraded.is_set():
            server.stop_when_idle = True
        await asyncio.sleep(0.05)
    log.info("stopping")
    if signals.draining:
        await _drain(server, signals, private, public)
    is_paused = upgraded.is_set() or is_locked(project.workspace.pause_lock)
    goes_on = is_paused and not (signals.draining or server.stop_now)
    _shut_down(server, _once_more(project.workspace, tcp) if tcp and goes_on else [])


def _open(workspace: Workspace, settings: Settings, is_served: bool = False) -> Project:
    automatic_backups.before_opening(workspace, settings)
    return Project(workspace, settings, is_served)


@naming_access_errors()
def _on_demand(workspace: Workspace) -> None:
    with workspace.server_lock.open("a") as lock:
        if not is_locked(workspace.serve_lock) and try_lock(lock):
            if url := named_url(workspace):
                raise BadInput(
                    f"This folder is a client of {url}, as its lemmata.toml says. It has no server of its own."
                )
            logs.keep_warnings_in(workspace.log, only_there=True)
            uvloop.run(_serve(_open(workspace, Settings.load(workspace))))


@naming_access_errors()
def _in_the_foreground(workspace: Workspace, host: str, port: int, as_json: bool) -> None:
    if sandbox_is_off():
        raise BadInput(f"`serve` checks other people's files, so it does not run with {NO_SANDBOX} set.")
    Settings.load(workspace)  # wrong ones are refused before another server is disturbed
    require_local_disk(workspace)
    workspace.make_state()
    if not is_locked(workspace.serve_lock):
        workspace.serve_lock.write_text(f"{os.getpid()}\n")  # a `serve` that cannot tell an upgrade leaves it empty
    with workspace.serve_lock.open("a") as serving, workspace.server_lock.open("a") as lock:
        # A client that only looks at the lock holds it for an instant.
        while not try_lock(serving):
            if is_locked(workspace.serve_lock):
                raise BadInput("This workspace is being served already. `lemmata stop` ends that.")
        tcp = _listen_on_tcp(host, port)
        while not try_lock(lock):
            workspace.socket.unlink(missing_ok=True)
            time.sleep(0.02)
        settings = Settings.load(workspace)
        logs.start(settings.log_level)
        logs.keep_warnings_in(workspace.log)
        uvloop.run(_serve(_open(workspace, settings, is_served=True), tcp, as_json))


def main(root: str, *serve: str) -> int:
    logs.start()
    workspace, as_json = Workspace(Path(root)), "--json" in serve[2:]
    # Whoever started us may be waiting for a pipe of theirs to close, or may unmount their folder.
    os.closerange(3, 4096)
    os.chdir("/")
    try:
        if serve:
            _in_the_foreground(workspace, serve[0], int(serve[1]), as_json)
        else:
            _on_demand(workspace)
    except LemmataError as error:
        print(error, file=sys.stderr)
        if as_json:
            print(json.dumps({"error": str(error)}))
        return error.exit_code
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
