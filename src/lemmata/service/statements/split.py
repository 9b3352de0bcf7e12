"""`split`: registers a statement for each hole of a proof and records the sketch, or else changes nothing."""

from dataclasses import replace

from lemmata import cancellation, wire
from lemmata.graph import Status
from lemmata.layout import path_of
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.service.core import staleness
from lemmata.service.core.limits import STATEMENTS
from lemmata.service.core.project import Project
from lemmata.service.proofs import submitting
from lemmata.service.proofs.judging import Attempt, Judged, rejected
from lemmata.service.reading import theorems
from lemmata.service.statements import registration
from lemmata.service.statements.split_names import is_free
from lemmata.service.statements.split_plan import Part, Plan, Unliftable
from lemmata.store import queries, same_type
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, User


def split(
    project: Project, author: User, attempt: Attempt, preview: bool, lift_errors: bool, trace: Trace
) -> wire.Split:
    blank = replace(attempt.blank(wire.Split), status="FAILED", engine=attempt.engine, preview=preview)
    result = None
    while result is None:
        result = _try(project, author, attempt, blank, lift_errors, trace)
    return replace(result, timings_ms=dict(trace.timings))


def _try(
    project: Project, author: User, attempt: Attempt, blank: wire.Split, lift_errors: bool, trace: Trace
) -> wire.Split | None:
    """Makes one attempt at the split. Returns None if the project changed under it."""
    plan, obstacles = None, []
    try:
        with project.lean.judging() as checker:
            is_current, toolchain = project.lean.ticket(checker), checker.machinery.runtime.toolchain.pin
            imports = checker.header(attempt.text).imports
            with project.database.reading() as session:
                staleness.refuse_old_imports(session, [attempt.theorem.module, *imports])
            plan = Plan(project, checker, attempt, trace, lift_errors)
            try:
                plan.make()
            except Unliftable as error:
                obstacles = sorted(error.obstacles, key=lambda obstacle: (obstacle.line, obstacle.column))
        if obstacles:
            lines = (f"The hole at {o.line}:{o.column} cannot be lifted. {o.message}" for o in obstacles)
            text = "\n".join(dict.fromkeys(lines))
            return replace(blank, reason="unliftable_hole", error_message=text, obstacles=obstacles)
        verdict = _verdict(project, attempt, plan, replace(blank, engine=trace.engine, timings_ms=dict(trace.timings)))
        if blank.preview:
            return verdict
        judged = Judged(verdict, [], plan.candidate, toolchain, is_current, appendix=plan.accepted.appendix)
        return _record(project, author, replace(attempt, content=plan.sketch.encode()), plan, judged, verdict)
    except Rejection as rejection:
        return replace(rejected(blank, rejection), sketch=plan.sketch if plan else "")


def _shown(part: Part, row: Module | None) -> wire.Part:
    return wire.Part(
        theorem_id=row.uid if row else None,
        theorem_name=part.name,
        status=part.status.value,
        existing=part.row is not None,
        type=part.type,
        path=path_of(part.module),
        content=part.text,
        holes=[hole.shown for hole in part.holes],
    )


def _verdict(project: Project, attempt: Attempt, plan: Plan, blank: wire.Split) -> wire.Split:
    accepted, new = plan.accepted, {part.module: part.name for part in plan.parts if not part.row}
    with project.database.reading() as session:
        known = queries.modules_named(session, accepted.children, missing_ok=True)
        nodes = GraphStore(session).theorems([child.id for child in known]).values()
    names = {child.module: child.name for child in known} | new
    seen = dict.fromkeys([attempt.theorem.module, *plan.candidate.header.imports])
    return replace(
        blank,
        status="SKETCH_ACCEPTED" if new or any(node.status != Status.PROVED for node in nodes) else "ACCEPTED",
        proof_type="disprove" if accepted.disproof else "prove",
        messages=accepted.messages,
        children=[names.get(module, module) for module in accepted.children],
        unused_imports=accepted.unused_imports,
        warnings=[drift.message for drift in project.ledger.drift(map(path_of, seen))],
        statements=[_shown(part, part.row) for part in plan.parts],
        sketch=plan.sketch,
    )


def _is_overtaken(project: Project, part: Part) -> bool:
    """Returns whether someone has taken a part's name, or registered its type, since it was planned."""
    with project.database.reading() as session:
        twins = same_type.statements(session, part.type_key)
    return any(twin.id not in part.passed_over for twin in twins) or not is_free(project, part.module)


def _record(
    project: Project, author: User, sketch: Attempt, plan: Plan, judged: Judged, verdict: wire.Split
) -> wire.Split | None:
    cancellation.check()
    new = [part for part in plan.parts if not part.row]
    # Only a sketch with no new statement can repeat an earlier one. Finding that out may run Lean.
    submission = None if new else submitting.enqueue(project, author.id, sketch, None, with_job=False)[0]
    try:
        with project.database.write_lock:  # over several transactions, so that no other writer comes between them
            if submission is None:
                if not judged.is_current() or any(_is_overtaken(project, part) for part in new):
                    return None
                submission = _store(project, author, sketch, new)
            with project.database.writing() as session:
                if is_current := judged.is_current():
                    judged.children = queries.modules_named(session, plan.accepted.children)
                    judged.verdict = replace(verdict, status="SKETCH_ACCEPTED")
                    submitting.record(project, session, submission.id, sketch, judged)
        if not is_current:
            submitting.run(project, submission, Trace())
    except BaseException:
        if submission:
            with project.database.writing() as session:
                submitting.take_up(project, session, queries.by_id(session, Submission, submission.id))
        raise
    return _recorded(project, submission, plan, verdict)


def _store(project: Project, author: User, sketch: Attempt, new: list[Part]) -> Submission:
    project.limits.spend(author, {STATEMENTS: len(new)})
    for part in new:
        assert part.compiled
        new_module = registration.NewModule("problem", part.name, part.text.encode(), author.id)
        with project.database.writing() as session:
            registration.register(project, session, new_module, part.compiled)
    with project.database.writing() as session:
        return submitting.add(project, session, author.id, sketch, None)


def _recorded(project: Project, submission: Submission, plan: Plan, verdict: wire.Split) -> wire.Split:
    shown = theorems.submission(project, submission.uid)
    with project.database.reading() as session:
        rows = {row.module: row for row in queries.modules_named(session, [p.module for p in plan.parts], True)}
    outcome = {key: getattr(shown, key) for key in ("id", "status", "reason", "error_message", "closed")}
    return replace(verdict, statements=[_shown(part, rows.get(part.module)) for part in plan.parts], **outcome)
