"""Runs an audit, which always happens on this machine, and tells the workspace's server of the result."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import msgspec

from lemmata import wire
from lemmata.client.api import Client
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace
from lemmata.settings import Settings


def audit(
    workspace: Workspace,
    theorem: str,
    *,
    partial: bool = False,
    fresh: bool = False,
    release: Path | None = None,
    report: Callable[[list[wire.Progress]], None] = lambda _: None,
) -> wire.Certificate:
    order = wire.AuditOrder(str(workspace.root), theorem, partial, fresh, str(release.resolve()) if release else "")
    command = [sys.executable, "-P", "-Xutf8", "-m", "lemmata.server.audit_main", msgspec.json.encode(order).decode()]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout
        for line in process.stdout:
            event = msgspec.json.decode(line, type=wire.AuditEvent)
            if event.error:
                raise (BadInput if event.bad_input else LemmataError)(event.error)
            if event.certificate:
                return event.certificate
            report(event.progress)
    raise LemmataError("The audit ended without a result. Run it again: it goes on from where it stopped.")


def server_to_tell(workspace: Workspace) -> Client | None:
    """A clone with no database and no key has nobody to tell."""
    if (settings := Settings.load(workspace)).url:
        has_server = bool(os.environ.get("LEMMATA_API_KEY")) or workspace.socket.exists()
    else:
        has_server = (workspace.last_database if settings.database else workspace.database).exists()
    return Client.connect(folder=workspace.root) if has_server else None
