"""The tour: Fermat's Last Theorem for n = 4, in a scratch workspace. Every verdict comes from Lean."""

import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

import lemmata
from lemmata import wire
from lemmata.cli import audit_views, views
from lemmata.cli.session import Session
from lemmata.client.api import Client
from lemmata.client.transport.local import SocketTransport
from lemmata.client.workspace.audit import audit
from lemmata.client.workspace.create import initialise, own_client
from lemmata.client.workspace.sync import Syncer
from lemmata.errors import LemmataError
from lemmata.layout import Workspace

_PACKAGE = Path(lemmata.__file__).parent
# A wheel carries a copy. In a checkout the repository's root is the demo's workspace.
_MATERIAL = _PACKAGE / "demo_workspace" if (_PACKAGE / "demo_workspace").is_dir() else _PACKAGE.parents[1]
_SUBMISSIONS = _MATERIAL / "examples/flt4"


@dataclass(frozen=True)
class _Step:
    say: str
    theorem: str
    file: str
    expect: wire.Verdict
    disprove: bool = False
    then: list[Literal["tree", "leaves"]] = field(default_factory=list)


@dataclass(frozen=True)
class _Tour:
    root: str
    step: list[_Step]


@dataclass(frozen=True)
class Toured:
    theorem_name: str
    status: wire.ModuleStatus
    state: wire.State
    submissions: list[wire.Submission]
    audit: wire.Certificate


def _narrate(session: Session, text: str) -> None:
    session.say(views.plain(f"\n{text}", "italic"))


def _seed(session: Session, client: Client, workspace: Workspace) -> None:
    for folder in ("Definitions", "Theorems"):
        shutil.copytree(_MATERIAL / folder, workspace.root / folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    _narrate(session, "Mathematicians seed the statements. Lean compiles each one before it is registered.")
    synced = Syncer(client, workspace.root, session.report).sync()
    session.say(views.synced(synced))
    if synced.refused:
        raise LemmataError("The demo's statements could not be registered. `lemmata doctor` may say why.")


def _take(session: Session, client: Client, root: str, step: _Step) -> wire.Submission:
    _narrate(session, step.say)
    source = (_SUBMISSIONS / step.file).read_text(encoding="utf-8")
    submission = client.submit(step.theorem, source, "disprove" if step.disprove else "prove")
    session.say(views.verdict(submission, step.file, source))
    if submission.status != step.expect:
        raise LemmataError(f"{step.file} should be {step.expect}, and is {submission.status}.")
    for view in step.then:
        session.say("")
        session.say(views.tree(client.graph(root, depth=20)) if view == "tree" else views.leaves(client.leaves(root)))
    return submission


def _audit(session: Session, client: Client, workspace: Workspace, root: str) -> wire.Certificate:
    _narrate(
        session,
        "The nightly audit trusts none of those verdicts. It has Lake build each proof, and links them in the kernel.",
    )
    certificate = audit(workspace, root, report=session.show_activity)
    session.say(audit_views.certificate(certificate))
    if not certificate.verified:
        raise LemmataError("The demo's audit failed.")
    client.record_audit(certificate)
    return certificate


def run_demo(session: Session, folder: Path) -> Toured:
    tour = msgspec.convert(tomllib.loads((_SUBMISSIONS / "tour.toml").read_text(encoding="utf-8")), _Tour)
    workspace = Workspace(folder.resolve())
    try:
        folder.mkdir(parents=True)
        # They would take the false lemma and the easy leaves out of the story.
        workspace.settings_file.write_text("probes = false\n")
        initialise(folder, follow=session.follow)
        client = session.follow(own_client(workspace))
        _seed(session, client, workspace)
        submissions = [_take(session, client, tour.root, step) for step in tour.step]
        certificate = _audit(session, client, workspace, tour.root)
        final = client.theorem(tour.root)
        return Toured(tour.root, final.status, final.state, submissions, certificate)
    finally:
        SocketTransport(workspace).stop()
