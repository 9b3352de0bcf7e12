"""The board, which remembers, against an oracle that works everything out from the definitions each time."""

from collections import Counter
from dataclasses import replace
from random import Random
from typing import get_args

from lemmata import wire
from lemmata.graph.tasks import LATEST, Board, Run, Terms, Theorem, Use, reached

NAMES = "abcd"


class Oracle:
    def __init__(self):
        self.terms, self.runs, self.theorem = {}, {}, Theorem(1, "t", "Open")

    def latest(self, task):
        return max(version for name, version in self.terms if name == task)

    def wanted(self, task, pins):
        return self.terms[task, dict(pins).get(task) or self.latest(task)]

    def built_on(self, run):
        yield run.task, run.version
        yield from ((None, id) for id in run.theorems)
        for use in run.uses:
            yield from self.built_on(self.runs[use.run]) if use.run else [(use.task, use.version)]

    def fits(self, run, pins):
        return all(v == (self.wanted(t, pins).version if t else self.theorem.id) for t, v in self.built_on(run))

    def has_landed(self, terms, pins):
        proved = not terms.theorems or self.theorem.status == "Proved"
        return proved and all(self.head(task, pins) for task in terms.depends)

    def is_on_the_real(self, run, pins):
        if not (run.final and self.fits(run, pins) and self.has_landed(self.terms[run.task, run.version], pins)):
            return False
        return all(use.seal == self.head(use.task, pins).seal for use in run.uses)

    def verifies(self, run, pins):
        signed = all(run.decisions.get(name) for name in self.terms[run.task, run.version].reviews)
        return run.result == "PASSED" and signed and self.is_on_the_real(run, pins)

    def of(self, task):
        return [run for run in self.runs.values() if run.task == task]

    def head(self, task, pins):
        return next((run for run in self.of(task)[::-1] if self.verifies(run, pins)), None)

    def failures(self, task, pins):
        failed = (run for run in self.of(task) if run.result == "FAILED" or False in run.decisions.values())
        return [run.revision for run in failed if self.is_on_the_real(run, pins)]

    def state(self, run):
        if run.result != "PASSED" or False in run.decisions.values():
            return "submitted" if run.result == "PENDING" else "failed"
        if not self.fits(run, run.pins):
            return "stale"
        if not self.is_on_the_real(run, run.pins) and run.revision in self.failures(run.task, run.pins):
            return "failed"
        if any(version != self.latest(task) for task, version in run.pins):
            return "pinned"
        if not self.has_landed(self.terms[run.task, run.version], LATEST):
            return "conditional"
        return "verified" if self.verifies(run, LATEST) else "ready-for-verification"

    def is_superseded(self, run):
        later = (other for other in self.of(run.task) if other.id > run.id and False not in other.decisions.values())
        refuted = any(other.result == "PASSED" and self.state(other) == "failed" for other in later)
        waits = self.state(run) in ("conditional", "ready-for-verification") and not self.is_on_the_real(run, LATEST)
        return refuted and waits

    def task_state(self, task):
        standing = (run for run in self.of(task) if not self.is_superseded(run))
        states, terms = set(map(self.state, standing)), self.wanted(task, LATEST)
        for state in ("verified", "submitted", "ready-for-verification", "conditional", "pinned", "stale"):
            if state in states:
                return state
        is_parent = (terms.depends or terms.theorems) and not terms.has_own_checks
        is_ready = is_parent and self.has_landed(terms, LATEST) and not self.failures(task, LATEST)
        return "ready-for-verification" if is_ready else "open"


class History:
    def __init__(self, seed):
        self.random, self.board, self.oracle = Random(seed), Board(), Oracle()
        self.board.put_theorem(1, self.oracle.theorem)
        for task in NAMES:
            self.contract(task)

    def chance(self, share):
        return self.random.random() < share

    def contract(self, task=None):
        version, task = (1, task) if task else (self.oracle.latest(task := self.random.choice(NAMES)) + 1, task)
        depends = tuple(name for name in NAMES if name < task and self.chance(0.6))
        terms = Terms(task, version, depends, (1,) * self.chance(0.2), ("ok",) * self.chance(0.2), self.chance(0.5))
        self.oracle.terms[task, version] = terms = replace(terms, has_own_checks=self.chance(0.8))
        self.board.add_terms(terms)

    def theorem(self):
        status = self.random.choice(["Open", "Proved", "Proved", "Disproved"])
        self.oracle.theorem = Theorem(self.oracle.theorem.id + self.chance(0.2), "t", status)
        self.board.put_theorem(1, self.oracle.theorem)

    def put(self, run):
        self.oracle.runs[run.id] = run
        self.board.put_run(run)

    def submit(self):
        oracle, task = self.oracle, self.random.choice(NAMES)
        pins = frozenset([self.random.choice([key for key in oracle.terms if key[0] <= task])] * self.chance(0.25))
        below = reached([task], lambda name: oracle.wanted(name, pins).depends)
        pins = frozenset(pin for pin in pins if pin[0] in below)
        terms, uses = oracle.wanted(task, pins), []
        for name in terms.depends:
            version, real = oracle.wanted(name, pins).version, self.board.provider(name, self.board.behind(pins))
            assert real is None or (oracle.fits(real, pins) and real.result == "PASSED")
            real = real if self.chance(0.9) else None
            uses.append(Use(name, version, real.seal if real else f"mock {name} {version}", real and real.id))
        theorems, revision = (oracle.theorem.id,) * len(terms.theorems), self.random.choice("xy")
        seal = repr((task, terms.version, revision, [use.seal for use in uses], theorems))
        final = oracle.has_landed(terms, pins) and all(use.run for use in uses)
        id = len(oracle.runs) + 1
        self.put(Run(id, task, terms.version, revision, seal, pins, tuple(uses), theorems, final, "PENDING"))

    def finish(self):
        if pending := [run for run in self.oracle.runs.values() if run.result == "PENDING"]:
            result = self.random.choices(["PASSED", "FAILED", "ERROR"], [12, 4, 1])[0]
            self.put(replace(self.random.choice(pending), result=result))

    def sign_off(self):
        runs = self.oracle.runs.values()
        if passed := [
            run for run in runs if run.result == "PASSED" and self.oracle.terms[run.task, run.version].reviews
        ]:
            self.put(replace(self.random.choice(passed[-3:]), decisions={"ok": self.chance(0.75)}))

    def replayed(self):
        """As after a restart."""
        board = Board()
        board.put_theorem(1, self.oracle.theorem)
        for terms in self.oracle.terms.values():
            board.add_terms(terms)
        for run in self.oracle.runs.values():
            board.put_run(run)
        board.settle()
        return board


def test_the_board_agrees_with_the_oracle_after_every_step():
    seen = Counter()
    for seed in range(60):
        history, before = History(seed), {}
        board, oracle = history.board, history.oracle
        steps = [history.contract, history.theorem, history.submit, history.finish, history.sign_off]
        for step in [lambda: None, *history.random.choices(steps, [1, 1.5, 7, 10, 2], k=50)]:
            step()
            touched, fresh = board.settle(), history.replayed()
            for task in NAMES:
                assert board.summary(task) == fresh.summary(task), seed
                state = board.summary(task).state
                assert state == oracle.task_state(task), seed
                assert (state == "verified") == bool(board.head(task)), seed
                assert task in touched or state == before[task], seed
                before[task] = state
                seen[state] += 1
            for run in list(oracle.runs.values())[-6:]:
                assert board.standing(run).state == oracle.state(run), seed
    assert all(seen[state] > 50 for state in get_args(wire.TaskState)), seen


def test_a_new_version_is_felt_at_the_end_of_a_long_chain():
    board = Board()
    for n in range(1, 3001):
        uses = (Use(f"t{n - 1}", 1, f"seal{n - 1}", n - 1),) * (n > 1)
        board.add_terms(Terms(f"t{n}", 1, tuple(use.task for use in uses)))
        board.put_run(Run(n, f"t{n}", 1, "x", f"seal{n}", LATEST, uses, (), True, "PASSED"))
    board.settle()
    assert board.summary("t3000").state == "verified"
    board.add_terms(Terms("t1", 2))
    board.settle()
    why = "It was built on `t1` v1, not v2. Work on it waits for `t2999`."
    assert board.summary("t3000")[:3] == ("stale", "dependencies", why)
    assert board.leaves("t3000") == ["t1"]


def test_a_pin_that_makes_a_circle_of_versions_verifies_nothing():
    board, pins = Board(), frozenset([("a", 1)])
    for terms in (Terms("b", 1), Terms("a", 1, ("b",)), Terms("a", 2), Terms("b", 2, ("a",))):
        board.add_terms(terms)
    board.settle()
    assert (board.head("a", pins), board.head("b", pins), board.provider("b", pins)) == (None, None, None)
