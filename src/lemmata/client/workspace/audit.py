"""Runs an audit, which always happens on this machine, and tells the workspace's server of the result."""

import os
from collections.abc import Sequence
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.workspace import program
from lemmata.layout import Workspace
from lemmata.settings import Engine, Settings


def _full(path: Path | None) -> str:
    return str(path.resolve()) if path else ""


def audit(
    workspace: Workspace,
    theorem: str | None = None,
    *,
    missions: Sequence[str] = (),
    partial: bool = False,
    fresh: bool = False,
    engine: Engine = "lake",
    baseline: Path | None = None,
    ndjson: Path | None = None,
    release: Path | None = None,
    report: program.Report = lambda _: None,
) -> wire.Certificate:
    """Audits a theorem. With none it audits every goal, and the theorems named in `missions`."""
    request = wire.AuditRequest(
        root=str(workspace.root),
        theorem=theorem,
        missions=list(missions),
        partial=partial,
        fresh=fresh,
        engine=engine,
        baseline=_full(baseline),
        ndjson=_full(ndjson),
        release=_full(release),
    )
    return program.run("lemmata.programs.audit", request, wire.Certificate, report)


def server_to_tell(workspace: Workspace) -> Client | None:
    """Returns a client of the workspace's server, or None in a clone with no database and no key."""
    if (settings := Settings.load(workspace)).url:
        has_server = bool(os.environ.get("LEMMATA_API_KEY")) or workspace.socket.exists()
    else:
        has_server = (workspace.last_database if settings.database else workspace.database).exists()
    return Client.connect(folder=workspace.root) if has_server else None


def mission_theorems(workspace: Workspace) -> list[str]:
    """Returns the names of the missions' theorems. Only the server knows them, so a clone has none."""
    names: list[str] = []
    if server := server_to_tell(workspace):
        while page := server.missions(offset=len(names)).missions:
            names += [mission.main_theorem.theorem_name for mission in page]
    return names
