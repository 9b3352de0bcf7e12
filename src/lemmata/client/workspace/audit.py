"""Runs an audit, which always happens on this machine, and tells the workspace's server of the result."""

import os
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.workspace import program
from lemmata.layout import Workspace
from lemmata.settings import Settings


def audit(
    workspace: Workspace,
    theorem: str,
    *,
    partial: bool = False,
    fresh: bool = False,
    release: Path | None = None,
    report: program.Report = lambda _: None,
) -> wire.Certificate:
    request = wire.AuditRequest(str(workspace.root), theorem, partial, fresh, str(release.resolve()) if release else "")
    return program.run("lemmata.programs.audit", request, wire.Certificate, report)


def server_to_tell(workspace: Workspace) -> Client | None:
    """Returns a client of the workspace's server, or None in a clone with no database and no key."""
    if (settings := Settings.load(workspace)).url:
        has_server = bool(os.environ.get("LEMMATA_API_KEY")) or workspace.socket.exists()
    else:
        has_server = (workspace.last_database if settings.database else workspace.database).exists()
    return Client.connect(folder=workspace.root) if has_server else None
