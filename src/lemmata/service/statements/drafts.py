"""Judges a proof over draft statements and definitions, so that none is registered before it has proved its use."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import PREFIXES, STATEMENT_PREFIX, decode, module_at, path_of, slug_of_name
from lemmata.lean.checker import Checker, Question
from lemmata.lean.elaboration import Trace
from lemmata.lean.negation import judge_completed
from lemmata.lean.overlay import Overlay
from lemmata.lean.verdict import Rejection, reject
from lemmata.service.core.project import Project
from lemmata.service.core.staleness import refuse_old_imports
from lemmata.service.proofs.judging import rejected
from lemmata.service.statements.registration import is_usable, module_for
from lemmata.store import queries


def _text(project: Project, content: str, name: str) -> str:
    project.require_size(data := content.encode(), name)
    return decode(data, name)


def _is_ours(module: str) -> bool:
    return module.startswith(tuple(PREFIXES.values())) and module.count(".") == 1 and is_usable(module)


class _DraftCheck:
    def __init__(self, project: Project, request: wire.DraftCheckRequest, trace: Trace) -> None:
        self._project, self._intent, self._trace = project, request.proof_type, trace
        self._text = _text(project, request.content, "The file")
        self._drafts: dict[str, str] = {}
        for draft in request.drafts:
            if not _is_ours(module := module_at(draft.path)):
                raise BadInput(f"`{draft.path[:200]}` is not the path of a statement or a definition file.")
            self._drafts[module] = _text(project, draft.content, draft.path)
        with project.database.reading() as session:
            is_known = queries.find_module(session, request.theorem_id) is not None
            known = project.theorem(session, request.theorem_id) if is_known else None
        self._target = known.module if known else STATEMENT_PREFIX + slug_of_name(request.theorem_id)
        if not _is_ours(self._target):
            raise BadInput(f"No statement can be named `{request.theorem_id[:200]}`.")
        self.verdict = wire.DraftCheck(
            theorem_id=known.uid if known else "",
            theorem_name=known.name if known else request.theorem_id,
            proof_type="disprove" if self._intent == "disprove" else "prove",
            status="SKETCH_ACCEPTED",
        )

    def _blame(self, module: str | None) -> None:
        self.verdict = replace(self.verdict, at_fault=path_of(module) if module else "")

    def _imports(self, checker: Checker, text: str) -> tuple[str, ...]:
        imports = checker.header(text).imports
        with self._project.database.reading() as session:
            refuse_old_imports(session, imports)
        return imports

    def _needed(self, checker: Checker) -> list[str]:
        """Returns the drafts that the proof needs, each after those that it imports."""
        imports: dict[str, tuple[str, ...]] = {}
        pending = [self._target, *self._imports(checker, self._text)]
        while pending:
            if (module := pending.pop()) in imports or not _is_ours(module) or self._project.is_registered(module):
                continue
            imports[module] = ()
            (self.verdict.needs if module in self._drafts else self.verdict.missing).append(path_of(module))
            if module in self._drafts:
                self._blame(module)
                imports[module] = self._imports(checker, self._drafts[module])
                pending += imports[module]
        self._blame(None)
        if missing := [module for module in imports if module not in self._drafts]:
            raise reject("unknown_import", missing[0])
        try:
            return [module for module in TopologicalSorter(imports).static_order() if module in imports]
        except CycleError as error:
            self._blame(error.args[1][0])
            raise reject("unknown_import", error.args[1][-2], "These files import each other.") from None

    def judge(self, real: Checker, question: Question) -> None:
        settings, overlay = self._project.settings, Overlay(self._project.lean.registry)
        checker, names = Checker(real.machinery, overlay, settings.engine), {}
        for module in self._needed(checker):
            self._blame(module)
            compiled = checker.modules.compile(module, self._drafts[module], Trace())
            if module.startswith(STATEMENT_PREFIX) and (due := module_for(compiled.about)) != module:
                raise reject("misnamed", path_of(due))
            overlay.add(compiled.registered, self._drafts[module])
            names[module] = compiled.about.name
        self._blame(None)
        candidate = checker.candidate(self._text, self._target)
        accepted = judge_completed(checker, candidate, self._intent, settings.engine, self._trace, question)
        with self._project.database.reading() as session:
            names |= {row.module: row.name for row in queries.modules_named(session, accepted.children, True)}
        self.verdict = replace(
            self.verdict,
            proof_type="disprove" if accepted.disproof else "prove",
            messages=accepted.messages,
            children=[names.get(module, module) for module in accepted.children],
            unused_imports=accepted.unused_imports,
        )


def check(project: Project, author: int, request: wire.DraftCheckRequest, trace: Trace) -> wire.DraftCheck:
    """Returns the verdict on a proof over drafts. Nothing is registered or recorded."""
    run = _DraftCheck(project, request, trace)
    try:
        with project.lean.judging() as checker:
            run.judge(checker, Question(str(author)))
    except Rejection as rejection:
        run.verdict = rejected(run.verdict, rejection)
    return replace(run.verdict, engine=trace.engine, timings_ms=dict(trace.timings))
