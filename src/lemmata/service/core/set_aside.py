"""Takes rows out of the graph, and puts them back, without touching their verdicts, notes or reviews.

A row returns only onto the very modules that it was judged with, and never onto others of the same name.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlmodel import Session

from lemmata.layout import module_at
from lemmata.service.core import evidence, lockfile, origins, staleness
from lemmata.service.core.events import announce
from lemmata.service.core.lockfile import DefinitionLine, Line
from lemmata.store import aside_queries, queries, team_queries
from lemmata.store.graph_check import Recomputed
from lemmata.store.tables import EnvironmentRow, Module, SetAside, Submission, folded_key, now


def fitting(
    session: Session, records: Iterable[SetAside], leaving: Collection[tuple[type, int]] = ()
) -> list[SetAside]:
    """Returns the records whose place in the graph is free, and that have all that they need."""
    if not (records := list(records)):
        return []
    modules = {id: name for id, name in queries.module_names(session) if (Module, id) not in leaving}
    taken = set(modules.values())
    taken |= {path for id, path in queries.proof_files(session) if (Submission, id) not in leaving}
    standing, found = set(modules), []
    for record in records:
        place = module_at(record.path) if record.module_id else record.path
        if standing.issuperset(record.needs) and (record.is_superseded or place not in taken):
            found.append(record)
            if not record.is_superseded:
                taken.add(place)
            if record.module_id:
                standing.add(record.module_id)
    return found


class Change:
    """One transaction's changes to what is in the graph. They are whole only after `finish`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._orders: dict[str, int] = {}
        self.modules: list[str] = []
        """The modules that have left, returned or been marked."""

    def take_out(self, row: Module | Submission, line: Line, needs: list[int]) -> None:
        """Sets a row aside. Take later versions before earlier ones, so that a mission ends at the one that stays."""
        record = SetAside(path=line.path, line=lockfile.encode([line]).decode(), needs=needs)
        if isinstance(row, Module):
            record.module_id = row.id
            if earlier := queries.predecessor_of(self._session, row.module):
                record.replaces = earlier.id
                aside_queries.move_goals(self._session, row.id, earlier.id)
            team_queries.drop_claims(self._session, [row.id])
            self.modules.append(row.module)
            row.withdrawn_at, row.replaced_by = now(), None
            row.module = row.folded = f"withdrawn {row.uid}"
        else:
            record.submission_id, record.is_superseded = row.id, row.stale_reason == "superseded"
            row.path, row.stale_reason = None, "set_aside"
        self._session.add(record)

    def put_back(self, record: SetAside, listed: Line | None = None) -> None:
        """Returns a row to the graph, with the marks that the lock has `listed`, or else with those that it had."""
        session, line = self._session, listed or lockfile.decode(record.line)
        session.flush()  # a namesake may have just left
        if isinstance(line, DefinitionLine):
            module = session.get_one(Module, record.module_id)
            module.module, module.withdrawn_at = module_at(line.path), None
            module.folded = folded_key(module.module)
            replaced_by = line.replaced_by if listed else None
            self.mark(module, {"deprecated": line.deprecated, "replaced_by": replaced_by, "origin": line.origin})
            if record.replaces and not (earlier := session.get_one(Module, record.replaces)).withdrawn_at:
                earlier.replaced_by = module.module
                aside_queries.move_goals(session, earlier.id, module.id)
        else:
            proof = session.get_one(Submission, record.submission_id)
            proof.path, self._orders[line.path] = line.path, line.order
            stale = "superseded" if record.is_superseded else line.stale
            self.mark(proof, {"deprecated": line.deprecated, "stale": stale})
        session.delete(session.get_one(SetAside, record.id))

    def mark(self, row: Module | Submission, marks: Mapping[str, Any]) -> None:
        """Sets marks, named as in its line. None can make a verdict count in an environment that it is not for."""
        if "deprecated" in marks:
            row.deprecated_at = (row.deprecated_at or now()) if marks["deprecated"] else None
        if isinstance(row, Module):
            row.replaced_by = marks.get("replaced_by", row.replaced_by)
            if "origin" in marks:
                origins.give(row, marks["origin"])
            self.modules.append(row.module)
            return
        if "stale" in marks:
            environment = self._session.get(EnvironmentRow, row.environment_id or 0)
            row.stale_reason = marks["stale"] or ("" if environment and environment.current else "environment")
        if "order" in marks:
            aside_queries.set_order(self._session, row.id, marks["order"])

    def finish(self) -> None:
        self._session.flush()
        Recomputed(self._session, self._orders).save()
        # After a merge, a sketch of one side may use what the other side has restated.
        staleness.refresh(self._session)
        evidence.settle_verified(self._session)
        announce(self._session, "reset")


def missing(records: Sequence[SetAside], present: Mapping[str, Line]) -> list[SetAside]:
    """Returns the records that the graph has in no other form: judged a second time, or copied under another name."""
    away = {record.module_id for record in records}

    def has_twin(record: SetAside) -> bool:
        line = present.get(record.path)
        return line is not None and line.sha256 == lockfile.decode(record.line).sha256 and away.isdisjoint(record.needs)

    return [record for record in records if not (record.is_superseded or record.copy_id or has_twin(record))]
