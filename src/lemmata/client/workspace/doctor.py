"""The part of `doctor` that works when no server can be had."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.transport.local import SocketTransport
from lemmata.client.workspace.create import initialise, own_client
from lemmata.errors import LemmataError
from lemmata.layout import Workspace
from lemmata.settings import remote_url


def _diagnose_machine(follow: Callable[[Client], Client]) -> wire.Diagnosis:
    with tempfile.TemporaryDirectory(prefix="lemmata-doctor-", ignore_cleanup_errors=True) as folder:
        workspace = Workspace(Path(folder).resolve())
        try:
            initialise(workspace.root, False, follow)
            found = follow(own_client(workspace)).doctor()
        finally:
            SocketTransport(workspace).stop()
    machine = [finding for finding in found.findings if finding.subject in ("sandbox", "lean", "judge", "parts")]
    note = wire.Finding("workspace", "warning", "This folder is in none, so only the machine was examined.")
    return wire.Diagnosis(found.ok, [*machine, note])


def diagnose(url: str | None, follow: Callable[[Client], Client]) -> wire.Diagnosis:
    try:
        if url or remote_url() or Workspace.find():
            return follow(Client.connect(url)).doctor()
        return _diagnose_machine(follow)
    except LemmataError as error:
        return wire.Diagnosis(False, [wire.Finding("server", "error", str(error))])
