"""The part of `init` that comes before there is a server: the settings file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from lemmata.client.api import Client
from lemmata.client.calls.work import agent_name
from lemmata.client.transport.local import LocalTransport, SocketTransport
from lemmata.client.transport.remote import RemoteTransport
from lemmata.client.workspace.pull import join, make_client_folder
from lemmata.disks import require_local_disk
from lemmata.errors import BadInput, LemmataError
from lemmata.files import is_locked, remove_tree
from lemmata.layout import Workspace
from lemmata.settings import API_KEY, Settings, named_url
from lemmata.wire import SetupDone

_SETTINGS = """\
# Lemmata's settings, with their defaults. LEMMATA_<KEY> in the environment overrides a key.

# engine = "warm"        # or "lake": slower, and the reference
# timeout_seconds = 300  # for one file
# memory_mb = 8192       # for one file
# probes = true          # look for a counterexample or a cheap proof of each new statement
# database = ""          # a PostgreSQL URL, with no password; `lemmata database move` sets it
# url = ""               # a team's server; this folder is then only its client
"""


def own_client(workspace: Workspace) -> Client:
    """Returns a client of the workspace's own server, whatever URL is set."""
    return Client(LocalTransport(workspace, Settings.load(workspace)))


@contextmanager
def _undone_on_failure(workspace: Workspace) -> Iterator[None]:
    """If the block fails in a folder that was no workspace, stops the server and removes the files that made it one."""
    server = SocketTransport(workspace)
    if os.path.lexists(workspace.settings_file):
        yield
        return
    had_folder, had_state = os.path.lexists(workspace.root), os.path.lexists(workspace.state)
    was_served = had_state and server.is_running()
    try:
        yield
    except LemmataError as error:
        with suppress(OSError, LemmataError):  # the first error is the one to report
            if not was_served:
                server.stop()
            workspace.settings_file.unlink(missing_ok=True)
            if not had_state and workspace.log.name not in str(error):  # which may send the user to the log
                remove_tree(workspace.state)
            if not had_folder:
                workspace.root.rmdir()  # only if it is empty
        raise


def initialise(
    folder: Path,
    mathlib: bool = False,
    follow: Callable[[Client], Client] = lambda c: c,
    url: str | None = None,
    lean: str = "",
) -> SetupDone:
    """Makes a workspace, or adopts a Lake project. With a `url` it is that server's client. It is safe to repeat."""
    workspace = Workspace(folder.resolve())
    with _undone_on_failure(workspace):
        return _initialise(workspace, mathlib, follow, url, lean)


def _initialise(
    workspace: Workspace, mathlib: bool, follow: Callable[[Client], Client], url: str | None, lean: str
) -> SetupDone:
    written = make_client_folder(workspace, url) if url else []
    if url:
        RemoteTransport(url, os.environ.get(API_KEY, "")).pair()
    is_new = not workspace.settings_file.exists()
    if is_new:
        require_local_disk(workspace)
        try:
            workspace.root.mkdir(parents=True, exist_ok=True)
            workspace.settings_file.write_text(_SETTINGS)
            workspace.make_state()
            workspace.database.touch()  # so that it is not offered the backup of an earlier workspace at this path
        except OSError as error:
            raise BadInput(f"A workspace cannot be made in {workspace.root}: {error.strerror}.") from None
    if named_url(workspace) and not is_locked(workspace.serve_lock):
        if mathlib or lean:
            raise BadInput(
                "This folder is a server's client, so it has the server's Lean and library. "
                "Leave out --mathlib and --lean."
            )
        return join(workspace, written)
    client = own_client(workspace)
    client.transport.agent = "" if is_new else agent_name()  # a new workspace has nobody's work in it
    done = follow(client).set_up(mathlib, lean)
    return replace(done, changed=[workspace.settings_file.name, *done.changed]) if is_new else done
