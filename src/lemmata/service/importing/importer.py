"""The use cases of `import`."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.layout import without_bom
from lemmata.lean.checker import Checker
from lemmata.lean.verdict import Rejection
from lemmata.service.core import origins
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.importing import retirement
from lemmata.service.importing.carrier import Carrier
from lemmata.service.importing.followers import Followers
from lemmata.service.importing.history import History, live_files
from lemmata.service.importing.outlines import Reader, reading
from lemmata.service.importing.placement import Placement
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.prover import Prover
from lemmata.service.importing.registrar import Registrar
from lemmata.service.importing.report import Report
from lemmata.service.statements import recheck
from lemmata.store import origin_queries, queries
from lemmata.store.tables import Module, User

_ONE_AT_A_TIME = threading.Lock()


def imports_of(project: Project, files: list[wire.Upload]) -> list[list[str]]:
    """Returns each file's imports. A header that Lean cannot read has none, and its error shows on importing it."""
    found = []
    with project.lean.checker() as checker:
        for file in files:
            cancellation.check()
            try:
                found.append(list(checker.header(without_bom(file.content.encode()).decode()).imports))
            except Rejection:
                found.append([])
    return found


class _Import:
    def __init__(
        self,
        project: Project,
        runner: Runner,
        checker: Checker,
        author: User,
        reader: Reader,
        request: wire.ImportRequest,
    ) -> None:
        self._project, self._runner, self._reader = project, runner, reader
        with project.database.reading() as session:
            imported = origin_queries.imported(session)
        self._sources = reader.read(request.open_only, live_files(imported))
        self._registrar = Registrar(project, checker, author, reader.memo, request.dry_run)
        with project.database.reading() as session:  # again, since reading the source takes long
            self._history = History(origin_queries.imported(session), request, reader, self._sources)
        plan = Plan(self._sources, self._name_at)
        self._placement, self._report = Placement(self._registrar.checker, plan), Report(plan)

    def _name_at(self, module: str) -> str | None:
        find = self._registrar.occupant
        if not (occupant := find(module)):
            # Earlier versions gave a suffix to a name that differed from a registered one only in case. It keeps that.
            return "" if find(f"{module}_2") and find(module, any_case=True) else None
        return "" if self._history.is_foreign(occupant) else occupant.name

    def run(self) -> wire.Imported:
        project, runner, reader, registrar = self._project, self._runner, self._reader, self._registrar
        parts = registrar, self._history, self._placement, self._report
        carrier, prover = Carrier(runner, *parts, self._history.project), Prover(project, runner, *parts)
        total = sum(piece.command.role == "content" for source in self._sources for piece in source.pieces)
        with project.ledger.batch(), doing("Registering definitions and statements", total) as activity:
            for source in self._sources:
                prover.prove(source, carrier.carry(source, activity))
        if self._history.rows:
            self._follow(carrier.unsettled, prover.unsettled)
        items = reader.lost + self._report.items(project, registrar.dry_run)
        imported = {source.module for source in self._sources}
        return replace(
            wire.Imported.of(sorted(items, key=lambda item: (item.file, item.line))),
            changes=self._report.changes,
            is_repeat=bool(self._history.rows),
            is_namesake=self._history.is_namesake,
            dry_run=registrar.dry_run,
            left_in_library=[module for module in reader.finished if module not in imported],
            not_in_library=[module for module in reader.finished if module in imported],
        )

    def _spared(self, left: Mapping[str, Module], files: set[str], theorems: Iterable[Module]) -> set[str]:
        """Returns those of `left` that the source may only seem to have lost. `files` and `theorems` are unsettled."""
        history, placement = self._history, self._placement
        lost = {placement.plan.constants[id].name for id in placement.lost}
        spared = {
            module
            for module in left
            if history.file_of(module) in files
            or not history.may_retire(module)
            or not lost.isdisjoint(history.origins[module].declarations)
        }
        parents = {row.name for row in (*theorems, *(left[module] for module in spared))}
        return spared | {module for module in left if history.origins[module].hole_of in parents}

    def _follow(self, unsettled_files: set[str], unsettled_theorems: Mapping[str, Module]) -> None:
        """Brings along what rests on the files that have changed, and retires what the source has lost."""
        project, registrar, history = self._project, self._registrar, self._history
        followers = Followers(project, self._runner, self._reader, registrar, history, self._placement, self._report)
        spared = self._spared(followers.left, unsettled_files, unsettled_theorems.values())
        followers.used |= spared | retirement.goals_among(project, list(followers.left.values()))
        with project.ledger.batch():
            followers.carry()
            used, spared = followers.latest(followers.used), followers.latest(spared)
            left = [row for row in followers.left_now() if row.module not in spared]
            for row in sorted(left, key=lambda row: row.module):
                self._mark_retired(row, row.module in used)
        if registrar.dry_run:
            return
        settled = self._placement.modules - unsettled_theorems.keys()
        retirement.drop_old_proofs(project, settled, history.rows.keys() - settled)
        if unused := [row.module for row in left if row.module not in used]:
            retirement.retire(project, registrar.author, unused)
        self._recheck()

    def _mark_retired(self, row: Module, is_used: bool) -> None:
        origin = origins.read(row.origin)
        assert origin
        if not origin.hole_of:
            if is_used and not origin.retired:
                self._report.change("kept", row, "The source has deleted it, and other work uses it.")
            elif not is_used and not (origin.retired and row.deprecated_at):
                self._report.change("retired", row)
        self._registrar.record(row, structs.replace(origin, retired=True))

    def _recheck(self) -> None:
        """Judges again the proofs that a change of the library has made stale, since the source may be part of it."""
        with self._project.reading() as session:
            if not queries.count_stale(session):
                return
        done = recheck.recheck(self._project, self._runner, self._registrar.author, wire.Recheck())
        failed: Sequence[wire.Submission] = done.broken
        self._report.changes += [
            wire.ImportChange(
                "not_carried", "proof", proof.theorem_name, f"The library has changed. {proof.error_message}"
            )
            for proof in failed
        ]


def import_sources(project: Project, runner: Runner, author: User, request: wire.ImportRequest) -> wire.Imported:
    with _ONE_AT_A_TIME:
        project.refresh()
        with project.lean.checker() as checker, reading(project, checker, request) as reader:
            return _Import(project, runner, checker, author, reader, request).run()
