"""Gives a compiled statement or definition its place: in the database, the graph, its file and the lock."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlmodel import Session

from lemmata import case_clashes
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, Kind, path_of, slug_of
from lemmata.lean.engine import About
from lemmata.lean.modules import Compiled
from lemmata.lean.names import joined
from lemmata.lean.verdict import reject
from lemmata.service.core import evidence, origins, staleness
from lemmata.service.core.events import announce
from lemmata.service.core.lockfile import DefinitionLine, Origin, digest_of
from lemmata.service.core.project import Project
from lemmata.service.reading import terms
from lemmata.service.team import missions
from lemmata.store import change_queries, file_queries, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, User, folded_key, new_uid, now

_CARRIED_TO_NEXT_VERSION = ("title", "prose", "source", "tags")


@dataclass(frozen=True)
class NewModule:
    kind: Kind
    name: str
    content: bytes
    author_id: int
    replaces: Module | None = None
    description: dict[str, Any] = field(default_factory=dict)
    """Columns of its module, such as `title`, that the file alone does not give."""
    origin: Origin | None = None
    actor: User | None = None
    """Who has it registered, if that is not its author."""
    on_replace: Callable[[Session, Module, Module], list[int]] = lambda *_: []
    """Runs in the transaction, with the old version and the new. Returns the proofs that it has made stale."""


def take_note(module: Module, about: About) -> None:
    """Copies what Lean says about a statement into its row."""
    module.type, module.type_key, module.constants = about.type, about.type_key, about.constants
    module.span, module.placeholders = about.span, about.placeholders or None


def is_usable(module: str) -> bool:
    return module not in PREFIXES.values() and joined(module.split(".")) is not None


def module_for(statement: About) -> str:
    if not is_usable(module := STATEMENT_PREFIX + slug_of(".".join(statement.name_parts))):
        raise reject("unusable_name", statement.name[:200])
    return module


def admit(project: Project, session: Session, new_module: NewModule, module: str) -> Module | None:
    """Refuses a file that cannot have this place. Returns the module there if that is this very file."""
    path, sha256 = path_of(module), digest_of(new_module.content)
    if rival := queries.module_named(session, module):
        if rival.sha256 != sha256:
            raise reject("name_taken" if rival.name == new_module.name else "slug_taken", rival.name)
        return rival
    for other in (path_of(row.module) for row in queries.modules_alike(session, module)):
        if not case_clashes.holds_both(project.workspace.root, other, path):
            raise reject("case_clash", case_clashes.describe(other, path))
    if (line := project.ledger.line_for(path)) and line.sha256 != sha256:
        raise reject("differs_from_lock", path)
    occupant = project.workspace.root / path
    if occupant.exists() and digest_of(occupant.read_bytes()) != sha256:
        raise reject("path_taken", path)
    return None


def _free_uid(session: Session, module: Module) -> None:
    """Makes a module's id unique. Notes follow an id, so only the same file, withdrawn, hands its id on."""
    if holder := queries.by_uid(session, Module, module.uid):
        if holder.sha256 == module.sha256 and holder.uid in file_queries.withdrawn(session):
            holder.uid = new_uid()
            holder.module = holder.folded = f"withdrawn {holder.uid}"
            session.flush()
        else:
            module.uid = new_uid()


def register(
    project: Project, session: Session, new_module: NewModule, compiled: Compiled, is_rechecked: bool = False
) -> tuple[Module, bool]:
    """Returns the module, and whether it is new. Only a file that `is_rechecked` may differ in meaning from the lock.

    For a first version the session must be unused so far, since a file that was set aside is brought back first.
    """
    registered = compiled.registered
    if not new_module.replaces:
        project.ledger.revive(registered.sha256)
    # Another job may have taken the place while this one compiled.
    if same := admit(project, session, new_module, registered.module):
        if new_module.replaces:
            raise reject("name_taken", same.name)
        return same, False
    is_held = change_queries.is_held(session, registered.module)
    module = Module(
        kind=new_module.kind,
        name=new_module.name,
        module=registered.module,
        folded=folded_key(registered.module),
        sha256=registered.sha256,
        meaning=registered.meaning,
        imports=list(registered.imports),
        preamble_length=compiled.about.span[0] if compiled.about.span else 0,
        prose=compiled.about.doc,
        author_id=new_module.author_id,
    )
    take_note(module, compiled.about)
    module.sqlmodel_update(new_module.description)
    if isinstance(line := project.ledger.line_for(path_of(registered.module)), DefinitionLine):
        if not is_rechecked and (is_held or line.meaning != registered.meaning):
            raise reject("meaning_changed", line.path)
        module.uid, module.version, module.replaced_by = line.id, line.version, line.replaced_by
        module.deprecated_at = now() if line.deprecated else None
        origins.give(module, line.origin)
        if not new_module.replaces:  # whoever happens to sync a clone has not written it
            module.author_id = project.owner.id
    # One that the lock lists was probed where it was first registered.
    module.awaits_probe = project.settings.probes and new_module.kind == "problem" and line is None
    queries.keep_content(session, new_module.content)
    queries.keep_content(session, compiled.terms)
    change_queries.clear_pending(session, registered.module)
    module.environment_id = evidence.environment_id(session, compiled.environment)
    if new_module.replaces:
        old = session.get_one(Module, new_module.replaces.id)
        if old.replaced_by or old.withdrawn_at:
            raise reject("name_taken", old.name)
        old.replaced_by, module.version = module.module, old.version + 1
        module.sqlmodel_update({key: getattr(module, key) or getattr(old, key) for key in _CARRIED_TO_NEXT_VERSION})
        if origin := origins.read(old.origin):  # with no keys, the next import compares it with the source afresh
            module.origin, module.origin_file = old.origin, old.origin_file
            origins.give(module, msgspec.structs.replace(origin, keys=(), proof_key="", starter=""))
    if new_module.origin:
        origins.give(module, new_module.origin)
    module.outdated = bool(module.replaced_by or staleness.outdated_among(session, module.imports))
    _free_uid(session, module)
    session.add(module)
    session.flush()
    if new_module.replaces:
        stale = new_module.on_replace(session, old, module)
    if new_module.kind == "problem":
        GraphStore(session).add_theorem(module.id)
    terms.index_module(session, module)
    # After a restore, the earlier version is marked as replaced before `sync` brings this one.
    if module.version > 1 and (earlier := queries.predecessor_of(session, module.module)):
        missions.follow_restatement(session, earlier, project.latest(session, module))
        team_queries.drop_claims(session, [earlier.id])
        announce(session, "changed", earlier)
    actor = new_module.actor or session.get_one(User, new_module.author_id)
    announce(session, "registered", module, username=actor.username)
    if new_module.replaces:
        project.forget(session, old.module)
        project.ledger.enter(session, module, old)
        project.ledger.enter_submissions(session, stale)
    else:
        project.ledger.enter(session, module)
    return module, True


def take_meaning(project: Project, session: Session, id: int, compiled: Compiled) -> None:
    """Records a registered module as it elaborates now."""
    module = session.get_one(Module, id)
    if module.withdrawn_at:
        return
    changed = compiled.registered.meaning != module.meaning or change_queries.is_held(session, module.module)
    change_queries.clear_pending(session, module.module)
    module.meaning = queries.keep_content(session, compiled.terms)
    take_note(module, compiled.about)
    terms.index_module(session, module)
    module.environment_id = evidence.environment_id(session, compiled.environment)
    if changed:
        module.verified = False
        project.forget(session, module.module)
        project.ledger.enter(session, module)
