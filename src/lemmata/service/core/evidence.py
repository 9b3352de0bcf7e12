"""Which accepted submissions count as evidence, and what follows when that changes."""

from collections.abc import Callable, Collection

from sqlmodel import Session

from lemmata.graph import Outcome, Status, Survey
from lemmata.lean.checker import Checker
from lemmata.lean.machinery import Environment
from lemmata.lean.verdict import Rejection
from lemmata.service.core.events import KEPT, announce
from lemmata.store import queries, team_queries
from lemmata.store.database import Database
from lemmata.store.graph import GraphStore
from lemmata.store.tables import EnvironmentRow, Module, Submission, now
from lemmata.wire import EventType, StaleReason


def completion() -> dict[str, object]:
    """Returns the columns of a submission whose children have all become Proved."""
    return {"status": "ACCEPTED", "updated_at": now(), "accepted_at": now()}


def apply_outcome(session: Session, outcome: Outcome) -> None:
    """Stores and announces a change of the graph. A sketch is `ACCEPTED` just while all its children are Proved."""
    queries.update(session, Submission, outcome.completed, **completion())
    queries.update(
        session, Submission, outcome.uncompleted, status="SKETCH_ACCEPTED", updated_at=now(), accepted_at=None
    )
    queries.update(session, Module, outcome.reopened, verified=False)
    team_queries.drop_claims(session, outcome.closed)
    # One more than is kept tells a listener that it has missed some.
    changed = [*outcome.reopened, *outcome.closed][-KEPT - 1 :]
    labels = queries.labels(session, changed)
    for uid, name, status in (labels[id] for id in changed):
        type: EventType = "reopened" if status == Status.OPEN else "closed"
        announce(session, type, theorem_id=uid, theorem_name=name, status=status.value)


def set_stale(session: Session, submissions: Collection[int], reason: StaleReason) -> None:
    if submissions:
        queries.update(session, Submission, submissions, stale_reason=reason, updated_at=now())
        apply_outcome(session, GraphStore(session).set_stale(submissions, bool(reason)))


def settle_verified(session: Session) -> None:
    """Marks as `verified` just the theorems that are closed by audited proofs that are not stale."""
    sketches = queries.audited_sketches(session)
    survey = Survey({id for sketch in sketches for id in (sketch.parent, *sketch.children)}, sketches)
    due, marked = {*survey.proofs, *survey.disproofs}, queries.verified_ids(session)
    queries.update(session, Module, marked - due, verified=False)
    queries.update(session, Module, due - marked, verified=True)


def environment_id(session: Session, environment: Environment) -> int:
    if (row := queries.environment_with(session, environment.digest)) is None:
        row = EnvironmentRow(
            digest=environment.digest,
            toolchain=environment.toolchain,
            imports=list(environment.imports),
            library_rev=environment.library_rev,
        )
        session.add(row)
        session.flush()
    return row.id


def holds(checker: Checker, row: EnvironmentRow) -> bool:
    """Returns whether these are the toolchain, the library and the options that a checker has."""
    try:
        library, _ = checker.machinery.library.outline(row.imports)
    except Rejection as rejection:
        if rejection.status == "ERROR":  # which says nothing about the library
            raise
        return False
    return checker.machinery.environment(library).digest == row.digest


def refresh(
    database: Database, holds: Callable[[EnvironmentRow], bool], enter: Callable[[Session, list[int]], None]
) -> None:
    """Makes stale the evidence for environments that are gone, and takes back that for any that return.

    `enter` is given the transaction, and the submissions that are taken back.
    """
    with database.reading() as session:
        changed = [row for row in queries.environments(session) if holds(row) != row.current]
    if not changed:
        return
    gone, back = [row.id for row in changed if row.current], [row.id for row in changed if not row.current]
    with database.writing() as session:
        queries.update(session, EnvironmentRow, gone, current=False)
        queries.update(session, EnvironmentRow, back, current=True)
        returning = queries.accepted_in(session, back, ["environment", "broken"])
        set_stale(session, returning, "")
        if lapsed := queries.accepted_in(session, gone, [""]):
            set_stale(session, lapsed, "environment")
        settle_verified(session)
        enter(session, returning)
