"""The rules of the graph, one example each."""

from random import Random

import pytest

from lemmata.graph import AcceptedSketch, GraphEditor, Outcome, Status, Survey, View

A, B, C, D, E = range(5)


class Graph(GraphEditor):
    def __init__(self, size=5):
        view = View()
        super().__init__(view)
        self.theorems, self.sketches = view.theorems, view.sketches
        for theorem in range(size):
            self.add_theorem(theorem)

    def prove(self, parent, *children, disproof=False, order=None):
        id = len(self.sketches)
        order = id if order is None else order
        self.outcome = self.add_sketch(id, parent, children, disproof=disproof, order=order)
        return self.sketches[id]

    def disprove(self, parent, *children):
        return self.prove(parent, *children, disproof=True)


@pytest.fixture
def graph():
    return Graph()


def test_the_last_leaf_closes_everything_above_it(graph):
    top, middle = graph.prove(A, B, C), graph.prove(B, D)
    graph.prove(C)
    last = graph.prove(D)
    assert graph.outcome == Outcome(closed=(D, B, A), completed=(last.id, middle.id, top.id))


def test_a_cycle_proves_nothing_and_its_latest_sketch_is_circular(graph):
    first, second = graph.prove(A, B), graph.prove(B, A)
    assert (first.live, second.live, second.circular) == (True, False, True)
    assert graph.theorems[A].is_open
    assert graph.theorems[B].is_leaf


def test_a_circular_sketch_still_proves_its_parent(graph):
    graph.prove(A, B)
    graph.prove(B, A)
    graph.prove(A)
    assert graph.outcome.closed == (A, B)


def test_acceptance_order_and_not_arrival_decides_which_sketch_is_circular(graph):
    later = graph.prove(A, B, order=9)
    earlier = graph.prove(B, A, order=1)
    assert (earlier.live, later.circular) == (True, True)


def test_a_circular_sketch_comes_alive_when_its_circle_breaks(graph):
    graph.prove(A, B, C)
    back = graph.prove(B, A)
    graph.disprove(C)
    assert (back.live, back.circular) == (True, False)
    assert graph.theorems[A].is_leaf


def test_a_disproof_waits_for_its_children_and_is_never_live(graph):
    assert not graph.disprove(A, B).live
    assert graph.theorems[A].is_leaf
    graph.prove(B)
    assert graph.outcome.closed == (B, A)
    assert graph.theorems[A].status is Status.DISPROVED


@pytest.mark.parametrize("disproof_first", [False, True])
def test_a_conflict_is_proved_whichever_came_first(graph, disproof_first):
    graph.prove(A, disproof=disproof_first)
    graph.prove(A, disproof=not disproof_first)
    assert graph.theorems[A].status is Status.PROVED
    assert graph.theorems[A].conflict


def test_closability_counts_a_theorem_once_however_many_paths_lead_to_it(graph):
    graph.prove(A, B, C)
    graph.prove(B, D)
    graph.prove(C, D)
    assert graph.theorems[D].closability == 3


def test_closability_rises_when_a_sibling_is_proved(graph):
    graph.prove(A, B, C)
    assert graph.theorems[B].closability == 0
    graph.prove(C)
    assert graph.theorems[B].closability == 1


def test_a_deprecated_sketch_is_not_live_but_is_still_evidence(graph):
    sketch = graph.prove(A, B)
    assert graph.set_deprecated(sketch.id, True) == Outcome()
    assert graph.theorems[A].is_leaf
    assert graph.theorems[B].closability == 1
    graph.prove(B)
    assert graph.outcome.closed == (B, A)


def test_theorems_on_a_cycle_reopen_when_their_only_real_proof_goes_stale(graph):
    graph.prove(A, B)
    graph.prove(B, A)
    proof = graph.prove(A)
    assert set(graph.set_stale([proof.id], True).reopened) == {A, B}
    assert graph.set_stale([proof.id], False).closed == (A, B)


def test_a_rival_proof_keeps_a_theorem_proved_when_one_goes_stale(graph):
    graph.prove(A, B)
    proof = graph.prove(B)
    graph.prove(B)
    assert graph.set_stale([proof.id], True) == Outcome()


def test_a_survey_prefers_the_earliest_proof_that_is_well_founded_and_not_deprecated():
    sketches = [
        AcceptedSketch(1, A, (A,), order=1),
        AcceptedSketch(2, A, order=2, deprecated=True),
        AcceptedSketch(3, A, (B,), order=3),
        AcceptedSketch(4, B, order=4),
        AcceptedSketch(5, A, order=5),
    ]
    assert list(Survey([A, B], sketches).proofs.items()) == [(B, 4), (A, 3)]


DEPTH = 10_000


@pytest.mark.parametrize(
    "links",
    [range(DEPTH), range(DEPTH - 1, -1, -1), Random(0).sample(range(DEPTH), DEPTH)],
    ids=["top down", "bottom up", "shuffled"],
)
def test_a_chain_10000_deep_is_built_link_by_link_and_closes(links):
    graph = Graph(DEPTH + 1)
    graph.watch(0)
    for theorem in links:
        graph.prove(theorem, theorem + 1)
    assert graph.prove(DEPTH, 0).circular
    assert graph.theorems[DEPTH].closability == DEPTH

    last = graph.prove(DEPTH)
    assert graph.outcome.closed == tuple(range(DEPTH, -1, -1))
    assert len(graph.set_stale([last.id], True).reopened) == DEPTH + 1
    assert graph.theorems[DEPTH].closability == DEPTH
