"""Keeps both, where two clones or branches gave one name to different files.

The tree's keeps the name. Ours is registered again under a new one, and what rests on it is rewritten and judged.
"""

import re
from collections.abc import Mapping
from itertools import count

from lemmata import wire
from lemmata.errors import Refused
from lemmata.layout import PREFIXES, decode, module_at, path_of, slug_of_name
from lemmata.lean.verdict import Rejection
from lemmata.service.core import lockfile
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.proofs import submitting
from lemmata.service.proofs.judging import Attempt
from lemmata.service.statements import edits, publishing
from lemmata.service.statements.split_names import is_free
from lemmata.store import aside_queries, queries, team_queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, PublishJob, SetAside, Submission, User


def _last_part(name: str) -> str:
    return name[name.rindex("«") :] if name.endswith("»") else name.rpartition(".")[2]


def _renamed(text: str, names: Mapping[str, str]) -> str:
    """Replaces names in a text. This is only a proposal: Lean judges the file, and a statement's type is compared."""
    words = {_last_part(old): _last_part(new) for old, new in names.items()}
    if not words:
        return text
    pattern = rf"(?m)^(?:\w+ )*import .*|(?<![\w'!?])(?:{'|'.join(map(re.escape, words))})(?![\w'!?])"
    return re.sub(pattern, lambda found: words.get(found[0], found[0]), text)


class _Renamer:
    def __init__(self, project: Project, runner: Runner, user: User) -> None:
        self._project, self._runner, self._user = project, runner, user
        with project.database.reading() as session:
            self._aside = {row.module_id: row for row in aside_queries.set_aside(session) if row.module_id}
        own = {row.path: getattr(lockfile.decode(row.line), "id", "") for row in self._aside.values()}
        listed = (
            line
            for line in lockfile.each_line(project.workspace.lock_file)
            if isinstance(line, lockfile.DefinitionLine)
        )
        self._theirs = {line.path for line in listed if line.id != own.get(line.path)}

    def _present_form(self, id: int) -> Module:
        with self._project.database.reading() as session:
            while (record := self._aside.get(id)) and record.copy_id:
                id = record.copy_id
            module = session.get_one(Module, id)
            twin = queries.module_named(session, module_at(record.path)) if record else None
            if twin and twin.sha256 == module.sha256:
                return twin
            if module.withdrawn_at:
                raise Refused(f"It needs `{module.name}`, which is withdrawn or set aside.")
            return module

    def _text(self, record: SetAside, sha256: str) -> str:
        """Returns a file's text, with the new names of what it needs."""
        copies = {id: self._present_form(id) for id in record.needs}
        with self._project.database.reading() as session:
            text = decode(queries.content(session, sha256), record.path)
            old = queries.by_ids(session, Module, copies.keys() & self._aside.keys())
        names = {row.name: copies[id].name for id, row in old.items() if row.kind == "problem"}
        moves = {module_at(self._aside[id].path): copies[id].module for id in old}
        with self._project.lean.checker() as checker:
            return checker.redirect_imports(_renamed(text, names), moves)

    def _clear_place(self, record: SetAside) -> None:
        """Removes the file from the tree, where a merge may have left it although it no longer fits."""
        line = self._project.ledger.line_for(record.path)
        if line and line.sha256 == lockfile.decode(record.line).sha256:
            self._project.ledger.remove(record.path)

    def _renamed_file(self, old: Module, text: str) -> publishing.SentFile:
        """Returns the file under the first name that is free, or that an interrupted run has given it."""
        for number in count(1 if old.version == 1 else 2):
            suffix = f"_{number}" if number > 1 else ""
            name = f"{old.name[:-1]}{suffix}»" if old.name.endswith("»") else old.name + suffix
            module = PREFIXES[old.kind] + slug_of_name(name)
            content = _renamed(text, {old.name: name}) if old.kind == "problem" else text
            line = self._project.ledger.line_for(path_of(module))
            is_there = line and line.sha256 == lockfile.digest_of(content.encode())
            if is_there or is_free(self._project, module, any_case=bool(suffix)):
                break
        about = {"theorem_title": old.title, "natural_language_statement": old.prose, "source": old.source}
        return publishing.SentFile(old.kind, path_of(module), content, about | {"tags": old.tags})

    def _copy_module(self, record: SetAside) -> str:
        project = self._project
        with project.database.reading() as session:
            old = session.get_one(Module, record.module_id)
            author = session.get_one(User, old.author_id)
        text = self._text(record, old.sha256)
        if record.path not in self._theirs:  # the other side may have registered the same text
            self._clear_place(record)
        [job] = self._runner.settle(publishing.enqueue(project, author, [self._renamed_file(old, text)], self._user))
        with project.database.writing() as session:
            if not (job := session.get_one(PublishJob, job.id)).module_id:
                raise Refused(job.error_message)
            new = session.get_one(Module, job.module_id)
            if new.type_key != old.type_key and self._aside.keys().isdisjoint(record.needs):
                raise Refused(f"As `{new.name}` it has another type. Withdraw that, and add it by hand.")
            new.deprecated_at = old.deprecated_at
            aside_queries.share_notes(session, old, new)
            aside_queries.move_goals(session, old.id, new.id)
            team_queries.copy_flags(session, old.id, new.id)
            if new.kind == "problem" and team_queries.missions_rooted_at(session, new.id):
                GraphStore(session).watch(new.id)
            session.get_one(SetAside, record.id).copy_id = self._aside[old.id].copy_id = new.id
            project.ledger.enter(session, new)
        return path_of(new.module)

    def _copy_proof(self, record: SetAside) -> str:
        project = self._project
        with project.database.reading() as session:
            old = session.get_one(Submission, record.submission_id)
        target, content = self._present_form(old.theorem_id), self._text(record, old.sha256).encode()
        attempt = Attempt(target, content, old.proof_type, project.settings.engine)
        [sent] = self._runner.settle([submitting.enqueue(project, old.author_id, attempt, old.explanation)[0]])
        with project.database.reading() as session:
            new = session.get_one(Submission, sent.id)
        if not new.path:
            raise Refused(new.error_message)
        if old.deprecated_at:
            edits.change_submission(project, self._user, new.uid, wire.SubmissionChange(deprecated=True))
        self._clear_place(record)
        with project.database.writing() as session:
            session.get_one(SetAside, record.id).copy_id = new.id
        return new.path

    def copy(self, record: SetAside) -> wire.Renamed:
        try:
            return wire.Renamed(record.path, (self._copy_module if record.module_id else self._copy_proof)(record))
        except (Refused, Rejection) as error:
            return wire.Renamed(record.path, "", str(error))


def keep_both(project: Project, runner: Runner, user: User, proofs: bool) -> wire.Renamings:
    """Brings back, under new names, what `Ledger.restore` has had to leave aside.

    Ask for `proofs` only once the tree's own have been judged, since one that both sides wrote must stay.
    """
    project.ledger.require_settled()
    project.ledger.restore()
    renamer = _Renamer(project, runner, user)
    renamed = [renamer.copy(record) for record in project.ledger.set_aside() if proofs or record.module_id]
    if renamed:
        project.ledger.catch_up()
    return wire.Renamings(renamed)
