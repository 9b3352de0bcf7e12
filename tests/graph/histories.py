"""Random histories of a graph, and the check that an implementation follows the oracle through one."""

import os
from dataclasses import dataclass
from random import Random

from hypothesis import settings
from hypothesis import strategies as st

from tests.graph.oracle import Oracle, Sketch


def seeded(examples):
    """GRAPH_TEST_EFFORT=100 runs a hundred times as many examples."""
    effort = int(os.environ.get("GRAPH_TEST_EFFORT", "1"))
    return settings(max_examples=examples * effort, derandomize=True, database=None, deadline=None)


@dataclass
class History:
    theorems: list
    steps: list


@st.composite
def histories(draw):
    """Hypothesis picks the shape, and a seeded generator the details: its own lists are too short."""
    random = Random(draw(st.integers(0, 2**32)))
    theorems = list(range(1, draw(st.integers(1, 14)) + 1))
    widths = draw(st.sampled_from([[1], [1, 1, 1, 2], [1, 2, 2, 3]]))
    childless = draw(st.sampled_from([0, 0.08, 0.25]))
    disproofs = draw(st.sampled_from([0, 0.1, 0.35]))
    upward = draw(st.sampled_from([0, 0.2, 1]))
    edits = draw(st.sampled_from([0, 0.3, 1]))
    orders = list(range(draw(st.sampled_from([1, 2, 3])) * len(theorems)))
    if draw(st.booleans()):
        random.shuffle(orders)

    steps, added = [], []
    for id, order in enumerate(orders, start=100):
        parent = random.choice(theorems)
        pool = theorems if random.random() < upward else theorems[parent : parent + 4] or [parent]
        children = () if random.random() < childless else random.choices(pool, k=random.choice(widths))
        steps.append(("add", id, parent, tuple(children), random.random() < disproofs, order))
        added.append(id)
        if random.random() < edits / 2:
            steps.append(("deprecate", random.choice(added), random.random() < 0.6))
        if random.random() < edits / 2:
            steps.append(("stale", random.choices(added, k=random.randint(1, 3)), random.random() < 0.5))
        if random.random() < 0.1:
            steps.append(("watch", random.choice(theorems)))
    return History(theorems, steps)


def replay(history, graph):
    """Take each step on the graph and on the oracle, check its outcome, and yield the oracle."""
    for theorem in history.theorems:
        graph.add_theorem(theorem)
    sketches = {}
    before = Oracle(history.theorems, [])
    for step in history.steps:
        outcome = _take(step, graph, sketches)
        after = Oracle(history.theorems, list(sketches.values()))
        if outcome is not None:
            _check_outcome(outcome, before, after)
        yield after
        before = after


def check_states(oracle, theorems, sketches):
    """Both are dicts by id, of the graph's states or of table rows."""
    assert {id: theorem.status for id, theorem in theorems.items()} == oracle.status
    assert sorted(id for id, theorem in theorems.items() if theorem.conflict) == oracle.conflicts
    for id, theorem in theorems.items():
        assert theorem.closability == oracle.closability.get(id, 0)
        assert theorem.live_sketches == sum(sketch.parent == id for sketch in oracle.live)
    assert {id for id, sketch in sketches.items() if sketch.live} == {s.id for s in oracle.live}
    assert {id for id, sketch in sketches.items() if sketch.circular} == {s.id for s in oracle.circular}
    assert {id for id, sketch in sketches.items() if sketch.complete} == oracle.complete


def _take(step, graph, sketches):
    match step:
        case ("add", id, parent, children, disproof, order):
            sketches[id] = Sketch(id, parent, children, disproof, order)
            return graph.add_sketch(id, parent, children, disproof=disproof, order=order)
        case ("deprecate", id, deprecated):
            sketches[id].deprecated = deprecated
            return graph.set_deprecated(id, deprecated)
        case ("stale", ids, stale):
            for id in ids:
                sketches[id].stale = stale
            return graph.set_stale(ids, stale)
        case ("watch", root):
            return graph.watch(root)
    raise AssertionError(step)


def _check_outcome(outcome, before, after):
    changed = {t for t in after.theorems if after.status[t] != before.status[t]}
    assert sorted(outcome.closed) == sorted(changed - after.open)
    assert sorted(outcome.reopened) == sorted(changed & after.open)
    assert sorted(outcome.completed) == sorted(after.complete - before.complete)
    assert sorted(outcome.uncompleted) == sorted(before.complete - after.complete)

    proved = before.proved & after.proved
    for theorem in outcome.closed:
        disproof = after.status[theorem] == "Disproved"
        evidence = [s for s in after.sketches if (s.parent, s.disproof, s.stale) == (theorem, disproof, False)]
        assert any(proved.issuperset(sketch.children) for sketch in evidence), "closed before its children"
        if not disproof:
            proved.add(theorem)
