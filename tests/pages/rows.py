"""Puts theorems straight into the tables: more than Lean has time for, or in a state that it would never allow."""

from contextlib import contextmanager
from datetime import timedelta
from random import Random

from sqlalchemy import insert

from lemmata.service.core import evidence
from lemmata.store import postgres, queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission, new_uid, now

FIRST = 1000
"""Ids below this are left to what Lean has registered."""


@contextmanager
def writing(space):
    with space.opened() as database, database.writing() as session:
        yield session
        if database.is_shared:
            postgres.after_loading(session.connection(), ["module", "submission", "node", "sketch", "edge"])


def _submission(session, theorem, **values):
    return Submission(
        theorem_id=theorem,
        author_id=queries.account(session, "owner").id,
        sha256=queries.keep_content(session, b"theorem solution (n : Nat) : n + 0 = n := by\n  simp\n"),
        **{"claim": "prove", "proof_type": "prove", "engine": "warm", "status": "SKETCH_ACCEPTED"} | values,
    )


def plant(space, size):
    """`lemma_0` over a tree in which each sketch has four children, and all share the last lemma.

    Two in three of the leaves are proved. The workspace must have a statement already.
    """
    random, start = Random(0), now() - timedelta(days=60)
    times = [start + timedelta(days=60) * (n / size) ** 1.4 for n in range(size)]
    children = {n: list(range(4 * n + 1, min(4 * n + 5, size - 1))) for n in range(size)}
    sketches = {n: [*below, size - 1] if below else [] for n, below in children.items()}
    sketches = {n: below for n, below in sketches.items() if below or n == size - 1 or random.random() < 2 / 3}
    with writing(space) as session:
        theorem, sketch = dict(session.get(Module, 1)), dict(_submission(session, 0))
        theorem |= {"type_key": "", "imports": [], "prose": "For all $n$, $n + 0 = n$."}
        names = [{"name": f"lemma_{n}", "module": f"Theorems.Thm_lemma_{n}", "folded": str(n)} for n in range(size)]
        rows = [theorem | names[n] | {"id": FIRST + n, "uid": new_uid(), "created_at": times[n]} for n in range(size)]
        session.connection().execute(insert(Module), rows)
        rows = [sketch | {"id": FIRST + n, "uid": new_uid(), "theorem_id": FIRST + n} for n in sketches]
        session.connection().execute(insert(Submission), rows)
        with GraphStore(session).editing() as graph:
            for n in range(size):
                graph.add_theorem(FIRST + n)
            outcomes = [
                graph.add_sketch(FIRST + n, FIRST + n, [FIRST + c for c in below], disproof=False, order=FIRST + n)
                for n, below in sketches.items()
            ]
        completed = [id for outcome in outcomes for id in outcome.completed]
        queries.update(session, Submission, completed, status="ACCEPTED", accepted_at=now())


def disprove(space, name):
    with writing(space) as session:
        theorem = queries.find_module(session, name).id
        session.add(row := _submission(session, theorem, claim="disprove", proof_type="disprove"))
        session.flush()
        order = queries.last_order(session) + 1
        evidence.apply_outcome(session, GraphStore(session).add_sketch(row.id, theorem, [], disproof=True, order=order))
