"""Plans a split: a statement for each hole, and the sketch over them, all judged and none of it recorded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from lemmata import wire
from lemmata.graph import Status
from lemmata.layout import DEFINITION_PREFIX
from lemmata.lean.checker import Accepted, Candidate, Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.holes import Application, Hole, Proposal, find_holes
from lemmata.lean.modules import Compiled
from lemmata.lean.negation import judge_completed
from lemmata.lean.overlay import Overlay
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core.project import Project
from lemmata.service.proofs.judging import Attempt
from lemmata.service.statements.split_names import Names
from lemmata.store import same_type
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module


class Unliftable(Exception):
    def __init__(self, obstacles: list[wire.Obstacle]) -> None:
        self.obstacles = obstacles


@dataclass(eq=False)
class Part:
    """The statement for some holes: a `row` that is registered, or else one that is only `compiled`."""

    name: str
    module: str
    text: str
    type: str
    type_key: str
    compiled: Compiled | None = None
    row: Module | None = None
    status: Status = Status.OPEN
    holes: dict[Hole, Application] = field(default_factory=dict)
    passed_over: frozenset[int] = frozenset()
    """Registered statements with its type that could not be used."""

    def close(self, hole: Hole, proposal: Proposal) -> None:
        # Someone else chose the binders of an existing statement, unless this same split made it before.
        is_ours = f"theorem {self.name}{proposal.signature} :=" in self.text
        self.holes[hole] = Application.of(self.name, proposal.arguments, proposal.is_explicit or not is_ours)


class Plan:
    """The statements and the sketch of one split. If `make` raises, `sketch` is the last one that was judged."""

    accepted: Accepted
    candidate: Candidate

    def __init__(
        self,
        project: Project,
        checker: Checker,
        attempt: Attempt,
        trace: Trace,
        lift_errors: bool,
        vacant: Mapping[str, str] = {},
        may_reuse: Callable[[Module], bool] = lambda _: True,
    ) -> None:
        """Finds the holes. `vacant` is for `Names`, and `may_reuse` says which registered statements may fill one."""
        self._may_reuse = may_reuse
        self._project, self._attempt, self._trace = project, attempt, trace
        self._overlay = Overlay(project.lean.registry)
        self._checker = Checker(checker.machinery, self._overlay, project.settings.engine)
        self.parts: list[Part] = []
        self.sketch = ""
        theorem, modules = attempt.theorem, checker.modules
        self._source = source = checker.candidate(attempt.text, theorem.module)
        self._parent = modules.stored(source.target_scope, trace)[theorem.module].about
        job = modules.job(source.module, source.text, source.header, source.scope, trace, keep=False)
        self._found = find_holes(checker.machinery, job, self._parent.name, lift_errors)
        self._names = Names(project, self._parent, self._found.declared, vacant)
        self._by_wording: dict[tuple[str, str], Part] = {}
        self._by_type: dict[str, Part] = {}

    def make(self) -> None:
        with self._trace.timings.phase("statements"):
            self._choose_statements()
        self._judge_sketch()
        while unused := [part for part in self.parts if part.module not in self.accepted.children]:
            # Where one `sorry` closes several goals, the statement for one of them may have closed another.
            self.parts = [part for part in self.parts if part not in unused]
            filled = {hole.span for part in self.parts for hole in part.holes}
            filled |= {hole.span for hole in self._found.holes if hole.assumption}
            if idle := [hole for part in unused for hole in part.holes if hole.span not in filled]:
                raise Unliftable([hole.refused("unused") for hole in idle])
            self._judge_sketch()

    def _choose_statements(self) -> None:
        obstacles = self._found.obstacles
        for hole in self._found.holes:
            if (proposal := hole.statement) is None:
                continue
            if part := self._without_hypotheses(proposal):
                part.holes[hole] = Application.of(part.name, proposal.bare_arguments, explicit=True)
                continue
            try:
                part = self._with_hypotheses(proposal, hole)
            except Rejection as rejection:
                if rejection.status == "ERROR":
                    raise
                obstacles.append(hole.refused("refused", rejection.text))
                continue
            part.close(hole, proposal)
            if part.type_key == self._parent.type_key:
                obstacles.append(hole.refused("is_target"))
            elif part.status == Status.DISPROVED:
                obstacles.append(hole.refused("disproved", part.name))
        if obstacles:
            raise Unliftable(obstacles)
        self.parts = [part for part in self._by_type.values() if part.holes]

    def _without_hypotheses(self, proposal: Proposal) -> Part | None:
        """Returns a registered statement of the hole's goal alone, if it is safe to use.

        It may be false where the hole is true. So it must be Proved, or else the hole must spell it out, with no
        variable of its context.
        """
        if not proposal.bare or (key := proposal.bare_key) == self._parent.type_key:
            return None
        part = self._registered(key)[0]
        wanted = (Status.PROVED,) if proposal.bare_arguments else (Status.PROVED, Status.OPEN)
        return self._by_type.setdefault(key, part) if part and part.status in wanted else None

    def _with_hypotheses(self, proposal: Proposal, hole: Hole) -> Part:
        if (wording := (proposal.preface, proposal.signature)) not in self._by_wording:
            new = self._compile(proposal, *self._names.free_for(hole))
            known, new.passed_over = self._registered(new.type_key)
            self._by_wording[wording] = self._by_type.setdefault(new.type_key, known or new)
            if self._by_wording[wording] is new and new.compiled:
                self._overlay.add(new.compiled.registered, new.text)
                self._names.take(new.module)
        return self._by_wording[wording]

    def _compile(self, proposal: Proposal, name: str, module: str) -> Part:
        """Compiles a new statement, with the file's library and definitions, and its statements only if needed."""
        scope, header = self._source.scope, self._source.header
        wanted = [m for m in scope.modules if m.module.startswith(DEFINITION_PREFIX) or m.module in proposal.modules]
        implied = {imported for registered in wanted for imported in registered.imports}
        names = [*scope.library.imports[1:], *(registered.module for registered in wanted)]
        narrow = [name for name in names if name not in implied]

        def with_imports(imports: list[str]) -> Part:
            text = proposal.file(name, imports, header.is_module)
            compiled = self._checker.modules.compile(module, text, Trace(limits=self._trace.limits))
            if compiled.about.name != name:
                raise reject("unstable_name", name)
            return Part(name, module, text, compiled.about.type, compiled.about.type_key, compiled)

        try:
            return with_imports(narrow)
        except Rejection as rejection:
            if rejection.status != "CE" or set(header.imports) <= set(names):
                raise
        return with_imports(list(header.imports))

    def _registered(self, type_key: str) -> tuple[Part | None, frozenset[int]]:
        """Returns the best statement with this type, a closed one before an open one, and the ids of them all."""
        with self._project.database.reading() as session:
            rows = same_type.statements(session, type_key)
            nodes = GraphStore(session).theorems([row.id for row in rows])
        for row in sorted(filter(self._may_reuse, rows), key=lambda row: nodes[row.id].is_open):
            status, text = nodes[row.id].status, self._overlay.text_of(row.module)
            # Two declarations cannot share a name, so the file could not import that one.
            if status == Status.DISPROVED or not (row.deprecated_at or row.name in self._found.declared):
                return Part(row.name, row.module, text, row.type, type_key, None, row, status), frozenset(nodes)
        return None, frozenset(nodes)

    def _judge_sketch(self) -> None:
        attempt = self._attempt
        applications = {
            h: Application(h.assumption.name, h.assumption.is_hidden) for h in self._found.holes if h.assumption
        }
        for part in self.parts:
            applications |= part.holes
        imports = [part.module for part in self.parts if part.module not in self._source.header.imports]
        self.sketch = self._found.fill(applications, imports)
        self._project.require_size(self.sketch.encode(), "The sketch")
        self.candidate = self._checker.candidate(self.sketch, attempt.theorem.module)
        try:
            self.accepted = judge_completed(self._checker, self.candidate, attempt.intent, attempt.engine, self._trace)
        except Rejection as rejection:
            if rejection.status != "CE":
                raise
            if unsettled := [hole for hole in applications if hole.is_unsettled]:
                raise Unliftable([hole.refused("metavariables") for hole in unsettled]) from None
            rejection.text = f"The file compiles with its holes, and not once they are filled. {rejection.text}"
            raise
