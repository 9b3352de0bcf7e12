"""What agents call all day costs the same in a project ten times the size.

The cost is counted in steps of SQLite's virtual machine, which no other load on the machine changes.
"""

import pytest
from sqlalchemy import delete, event, insert

from lemmata import wire
from lemmata.service.core.project import Project
from lemmata.service.frontier import brief
from lemmata.service.frontier.next_leaf import WINDOW, Picker
from lemmata.service.proofs import judging, submitting
from lemmata.service.reading import search, terms, theorems
from lemmata.service.reading.graph import decompositions, leaves
from lemmata.service.team import missions
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.graph import GraphStore
from lemmata.store.tables import Module, Submission

FAN_OUT = 4


@pytest.fixture(scope="module")
def backend():
    return "sqlite"


def grow(project, size):
    """A tree under `t1`, whose statements all have one type, and which each have had a failed attempt."""
    with project.database.writing() as session:
        seed = session.get_one(Module, 1).model_dump()
        modules = [
            seed | {"id": id, "uid": f"m{id}", "name": f"t{id}", "module": f"Theorems.Thm_t{id}", "folded": str(id)}
            for id in range(2, size + 1)
        ]
        session.execute(insert(Module), modules)
        for module in queries.by_ids(session, Module, range(2, size + 1)).values():
            terms.index_module(session, module)
        children = {p: range(FAN_OUT * (p - 1) + 2, FAN_OUT * p + 2) for p in range(1, (size - 1) // FAN_OUT + 1)}
        blank = Submission(
            theorem_id=1, author_id=1, sha256=seed["sha256"], claim="prove", proof_type="prove", engine="warm"
        )
        attempts = [(parent, "SKETCH_ACCEPTED") for parent in children] + [(id, "CE") for id in range(1, size + 1)]
        session.execute(
            insert(Submission),
            [
                blank.model_dump() | {"id": id, "uid": f"s{id}", "theorem_id": theorem, "status": status}
                for id, (theorem, status) in enumerate(attempts, start=1)
            ],
        )
        with GraphStore(session).editing() as graph:
            for id in range(2, size + 1):
                graph.add_theorem(id)
            for parent in children:
                graph.add_sketch(parent, parent, children[parent], disproof=False, order=parent)


def opened(space, size):
    space.init().state(t1="1 = 1")
    space.stop()
    project = Project(space.workspace, Settings.load(space.workspace))
    project.ledger.refresh()  # before there are rows that it would write files for
    grow(project, size)
    return project


def costs(project, size):
    steps, owner, leaf, picker = [0], project.owner, f"t{size}", Picker(project)

    def count():
        steps[0] += 1

    def submit():
        attempt = judging.prepare(project, leaf, b"theorem solution : 1 = 1 := rfl", "prove", None)
        submission, _ = submitting.enqueue(project, owner.id, attempt, None)
        with project.lean.checker() as checker:
            candidate = checker.candidate(attempt.text, "Theorems.Thm_t1")
        verdict = wire.Check(theorem_id="", theorem_name=leaf, proof_type="prove", status="SKETCH_ACCEPTED")
        with project.database.writing() as session:
            submitting.record(project, session, submission.id, attempt, judging.Judged(verdict, [], candidate))
        assert theorems.submission(project, submission.uid).closed == [leaf]

    def cost(work):
        steps[0] = 0
        work()
        return steps[0]

    project.refresh()
    event.listen(project.database.engine, "checkout", lambda connection, *_: connection.set_progress_handler(count, 10))
    with project.database.writing() as session:  # the writers' connection is checked out already
        session.connection().connection.set_progress_handler(count, 10)
    found = {"next, with no mission": cost(lambda: picker.next(owner, wire.NextRequest()))}
    missions.create(project, owner, wire.NewMission("all", "t1"))
    paths = {
        "next": lambda: picker.next(owner, wire.NextRequest()),
        "next, further down": lambda: picker.next(owner, wire.NextRequest(root="t1")),
        "show": lambda: theorems.theorem(project, leaf),
        "submissions": lambda: theorems.submissions_of(project, leaf, ["CE"], False, 10, 0),
        "decompositions": lambda: decompositions(project, "t1"),
        "leaves": lambda: leaves(project, "t1", 50, 0),
        "missions": lambda: missions.listing(project, "", 50, 0),
        "brief": lambda: brief.brief(project, leaf),
        "search for a common word": lambda: search.search(project, "nat", [], "Open", 20, 0),
        "search for a name": lambda: search.search(project, leaf, [], None, 20, 0),
        "search for a constant": lambda: search.search(project, "", ["Eq"], None, 20, 0),
        "verdict": submit,
    }
    return found | {name: cost(work) for name, work in paths.items()}


@pytest.fixture(scope="module")
def projects(new_shared_space):
    made = {size: opened(new_shared_space(), size) for size in (401, 4001)}
    yield made
    for project in made.values():
        project.close()


def test_no_common_path_grows_with_the_project(projects):
    small, large = (costs(project, size) for size, project in projects.items())
    assert {name: (small[name], large[name]) for name in small if not 0 < large[name] <= 1.5 * small[name]} == {}


def test_hard_leaves_at_the_top_hide_no_easy_one(projects):
    project, easy = projects[401], 300
    with project.database.writing() as session:
        session.execute(delete(Submission).where(Submission.theorem_id == easy))
    picker, request = Picker(project), wire.NextRequest(root="t1", claim=False)
    assert f"t{easy}" in {picker.next(project.owner, request).theorem_name for _ in range(300 // WINDOW + 1)}
