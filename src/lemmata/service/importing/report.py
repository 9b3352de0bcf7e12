"""What became of each piece, and what the import has changed in the graph."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from lemmata import wire
from lemmata.graph import Status
from lemmata.layout import path_of
from lemmata.lean.outline import Constant
from lemmata.service.core.project import Project
from lemmata.service.importing.memo import Problem
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.source import Piece
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module

_MESSAGE_LENGTH = 2000
_SETTLED: dict[Status, wire.Outcome] = {Status.PROVED: "proved", Status.DISPROVED: "disproved"}


class Report:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._items: dict[tuple[Piece, str], wire.ImportedItem] = {}
        self._theorems: dict[tuple[Piece, str], int] = {}
        self.changes: list[wire.ImportChange] = []

    def change(
        self, action: wire.Action, module: Module, message: str = "", kind: Literal["proof"] | None = None
    ) -> None:
        own: Literal["theorem", "definition"] = "theorem" if module.kind == "problem" else "definition"
        self.changes.append(wire.ImportChange(action, kind or own, module.name, message[:_MESSAGE_LENGTH]))

    def note(
        self,
        piece: Piece,
        constant: Constant | None,
        outcome: wire.Outcome,
        module: Module | None = None,
        problem: Problem | None = None,
    ) -> None:
        """Records what became of a piece. A later note on the same thing replaces an earlier one."""
        command, key = piece.command, (piece, constant.id if constant else "")
        is_theorem = constant and constant.is_fact and (piece in self._plan.theorems or not self._is_instance(piece))
        first_line = piece.source.data[command.core : command.stop].decode().partition("\n")[0][:80]
        self._items[key] = wire.ImportedItem(
            kind="theorem" if is_theorem else "definition" if constant else "command",
            name=self._plan.name(constant) if constant else first_line,
            file=piece.source.path,
            line=command.line,
            outcome=outcome,
            path=path_of(module.module) if module else "",
            renamed_from=constant.name if constant and constant.id in self._plan.suffixes else "",
            reason=problem.reason if problem else "",
            message=problem.message[:_MESSAGE_LENGTH] if problem else "",
            is_placeholder=outcome == "definition" and piece in self._plan.placeholders,
        )
        if module and module.id and module.kind == "problem":
            self._theorems[key] = module.id

    def items(self, project: Project, dry_run: bool) -> list[wire.ImportedItem]:
        """Returns the items, with their theorems' statuses. A dry run takes it that the source's proofs will pass."""
        if dry_run:
            return list(self._foreseen())
        with project.reading() as session:
            nodes = GraphStore(session).theorems(list(self._theorems.values()))
        items = dict(self._items)
        for key, id in self._theorems.items():
            items[key] = replace(items[key], outcome=_SETTLED.get(nodes[id].status, items[key].outcome))
        return list(items.values())

    def _foreseen(self) -> Iterator[wire.ImportedItem]:
        unproved: set[str] = set()
        for (piece, id), item in self._items.items():
            has_gap = item.outcome == "leaf" or (item.kind == "theorem" and piece.holds_sorry)
            if has_gap or not unproved.isdisjoint(self._plan.needs(piece)):
                unproved.add(id)
            yield replace(item, outcome="proved") if item.outcome == "sketch" and id not in unproved else item

    @staticmethod
    def _is_instance(piece: Piece) -> bool:
        return any(piece.keyword(declaration) == "instance" for declaration in piece.command.declarations)
