from dataclasses import asdict

from hypothesis import given

from lemmata.graph import AcceptedSketch, GraphEditor, Survey, View
from tests.graph.histories import check_states, histories, replay, seeded


@seeded(1000)
@given(histories())
def test_every_step_matches_the_oracle(history):
    view = View()
    for oracle in replay(history, GraphEditor(view)):
        check_states(oracle, view.theorems, view.sketches)
        for root in (id for id in history.theorems if id in view.roots_above[id]):
            assert {id for id in history.theorems if root in view.roots_above[id]} == oracle.under([root])


@seeded(300)
@given(histories())
def test_a_survey_matches_the_oracle_however_the_sketches_are_listed(history):
    *_, oracle = replay(history, GraphEditor(View()))
    sketches = {sketch.id: AcceptedSketch(**asdict(sketch)) for sketch in oracle.sketches}
    survey = Survey(history.theorems, sketches.values())

    assert survey.statuses == oracle.status
    assert survey.conflicts == oracle.conflicts
    for root in history.theorems:
        assert survey.open_leaves(root) == sorted(leaf for leaf, _ in oracle.leaves(root))
        assert bool(survey.open_leaves(root)) == (root in oracle.open)

    proved = set()
    for theorem, id in survey.proofs.items():
        proof = sketches[id]
        assert (proof.parent, proof.disproof, proof.stale) == (theorem, False, False)
        assert proved.issuperset(proof.children)
        proved.add(theorem)
    assert proved == oracle.proved
    assert set(survey.disproofs) == set(history.theorems) - oracle.open - proved | set(oracle.conflicts)

    backwards = Survey(reversed(history.theorems), reversed(sketches.values()))
    assert list(backwards.proofs.items()) == list(survey.proofs.items())
    assert backwards.disproofs == survey.disproofs
