"""Records the new meanings that are harmless or that a person has accepted, and holds back the rest."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from lemmata import wire
from lemmata.errors import NotFound, Refused
from lemmata.layout import module_at, path_of, spellings
from lemmata.lean.checker import Checker
from lemmata.service.core.project import Project
from lemmata.service.statements import registration
from lemmata.service.statements.examination import CHANGE_ID_LENGTH, Examination, Finding, Subject
from lemmata.store import aside_queries, change_queries, queries
from lemmata.store.tables import PendingChange, User


@dataclass(frozen=True)
class Consent:
    """Which changes a request accepts."""

    ids: set[str]
    named: set[str]
    """Modules that were named, and of which the user has been shown no change."""

    @classmethod
    def of(
        cls,
        project: Project,
        user: User,
        request: wire.Recheck,
        subjects: Iterable[Subject],
        pending: Mapping[str, PendingChange],
    ) -> "Consent":
        shown = {module: row.shown[user.uid] for module, row in pending.items() if user.uid in row.shown}
        consent = cls(set(shown.values()) if request.accept_changes else set(), set())
        # A statement comes last, and so has a name that it shares with a definition file.
        modules = sorted((subject.module for subject in subjects), key=lambda m: (not m.replaced_by, m.kind))
        known = {key: m.module for m in modules for key in (m.name, m.module, path_of(m.module), m.uid)}
        for reference in request.accept:
            if (module := next(filter(None, map(known.get, spellings(reference))), None)) in shown:
                consent.ids.add(shown[str(module)])
            elif module:
                consent.named.add(module)
            elif re.fullmatch(f"[0-9a-f]{{{CHANGE_ID_LENGTH}}}", reference):
                consent.ids.add(reference)
            else:
                with project.database.reading() as session:
                    if not queries.find_module(session, reference):
                        raise NotFound(f"`{reference[:200]}` is not a statement, a definition file or a change's id.")
        return consent

    def covers(self, finding: Finding) -> bool:
        return finding.change_id in self.ids or finding.module.module in self.named


class Acceptance:
    def __init__(self, project: Project, user: User, examination: Examination, checker: Checker) -> None:
        self._project, self._user, self._examination, self._checker = project, user, examination, checker
        self._adopted: set[str] = set()
        self.blocked_by: dict[str, set[str]] = {}
        """For each module that is held back, the nearest ones that need a person: itself, or some that it imports."""

    def take_if_harmless(self, finding: Finding) -> None:
        """Records a harmless new meaning as soon as it is found, so that an interruption does not undo the work."""
        imports = self._examination.imports_of(finding.module)
        is_harmless = finding.compiled and not finding.change_id and not finding.changed
        if is_harmless and all(found.module.module in self._adopted for found in imports):
            self._adopt(finding)

    def finish(self, consent: Consent) -> None:
        left = {name: found for name, found in self._examination.findings.items() if name not in self._adopted}
        for name, finding in left.items():
            if finding.error or (finding.change_id and not consent.covers(finding)):
                self.blocked_by[name] = {name}
            elif blockers := self.blockers_among(finding.module.imports):
                self.blocked_by[name] = blockers
        self._hold(left)
        for name, finding in left.items():
            if name not in self.blocked_by:
                self._adopt(finding)

    def blockers_among(self, modules: Iterable[str]) -> set[str]:
        return {blocker for module in modules for blocker in self.blocked_by.get(module, ())}

    def _hold(self, left: Mapping[str, Finding]) -> None:
        """Writes down what rests on the accepted changes. This comes first, since afterwards no hash would show it."""
        held = {}
        for name, finding in left.items():
            taken = finding.above.difference(self.blocked_by)
            if finding.rests_on is None:
                held[name] = {constant for module in taken for constant in left[module].changed}
            else:
                held[name] = {use.constant for use in finding.rests_on if use.module in taken}
        held |= self._held_while_set_aside(left)
        held = {name: constants for name, constants in held.items() if constants}
        with self._project.database.writing() as session:
            self._require_same_library()
            for name, constants in held.items():
                row = change_queries.pending_change(session, name)
                row.beneath = sorted({*row.beneath, *constants})
                self._project.forget(session, name)

    def _held_while_set_aside(self, left: Mapping[str, Finding]) -> dict[str, set[str]]:
        """Returns the changed constants beneath each module that is set aside, since it cannot be examined now."""
        beneath: dict[int, set[str]] = {}
        for name, finding in left.items():
            taken = finding.above.union([name]).difference(self.blocked_by)
            beneath[finding.module.id] = {constant for module in taken for constant in left[module].changed}
        held: dict[str, set[str]] = {}
        with self._project.database.reading() as session:
            for record in aside_queries.set_aside(session):
                if record.module_id:
                    beneath[record.module_id] = {constant for id in record.needs for constant in beneath.get(id, ())}
                    held.setdefault(module_at(record.path), set()).update(beneath[record.module_id])
        return {name: constants for name, constants in held.items() if name not in self._examination.findings}

    def _require_same_library(self) -> None:
        if not self._project.lean.ticket(self._checker)():
            raise Refused("The toolchain or library changed during the recheck. Run `lemmata recheck` again.")

    def _adopt(self, finding: Finding) -> None:
        assert finding.compiled
        module = finding.module
        with self._project.database.writing() as session:
            self._require_same_library()
            if finding.subject.is_registered:
                registration.take_meaning(self._project, session, module.id, finding.compiled)
            else:
                new_module = registration.NewModule(
                    module.kind, module.name, finding.subject.text.encode(), self._user.id
                )
                registration.register(self._project, session, new_module, finding.compiled, is_rechecked=True)
        self._adopted.add(module.module)


def note_shown(project: Project, user: User, changes: Iterable[wire.ChangedStatement]) -> None:
    """Records the changes that a user has been shown. Only these can be accepted later without being named."""
    with project.database.writing() as session:
        for change in changes:
            if not change.accepted:
                row = change_queries.pending_change(session, change.module)
                row.shown = row.shown | {user.uid: change.change_id}
