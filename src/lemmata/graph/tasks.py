"""The states of tasks. They follow from contracts, submissions and theorems' statuses, and lead to nothing else."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeVar

from lemmata.wire.common import TaskState
from lemmata.wire.tasks import TaskNeed, TaskResult, TaskSubmissionState

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Pins = frozenset[tuple[str, int]]
"""Contract versions that stand in for the latest ones."""
LATEST: Pins = frozenset()
_BEST_FIRST: tuple[TaskState, ...] = (
    "verified",
    "submitted",
    "ready-for-verification",
    "conditional",
    "pinned",
    "stale",
)


@dataclass(frozen=True)
class Terms:
    """What the states need of one version of a contract."""

    task: str
    version: int
    depends: tuple[str, ...] = ()
    theorems: tuple[int, ...] = ()
    reviews: tuple[str, ...] = ()
    has_mock: bool = False
    has_own_checks: bool = True
    """Whether it has checks at the levels `build` or `unit`, which can run on a mock."""


class Theorem(NamedTuple):
    """The latest version of a theorem that some contract names."""

    id: int
    name: str
    status: str


class Use(NamedTuple):
    task: str
    version: int
    seal: str
    run: int | None
    """The id of the run that was used, or None for a mock."""


@dataclass(frozen=True)
class Run:
    """A submission: one revision, checked once, against exact artifacts."""

    id: int
    task: str
    version: int
    revision: str
    seal: str
    """The same for two runs if their contracts and artifacts are, and those of all that they used."""
    pins: Pins
    uses: tuple[Use, ...]
    theorems: tuple[int, ...]
    final: bool
    """Whether, when it was made, every task that it used was verified and every theorem Proved."""
    result: TaskResult
    decisions: Mapping[str, bool] = field(default_factory=dict)
    """For each review that has been made, whether it approves."""

    @property
    def has_failed(self) -> bool:
        return self.result == "FAILED" or not all(self.decisions.values())

    @property
    def has_passed(self) -> bool:
        return self.result == "PASSED" and not self.has_failed

    @property
    def ground(self) -> "Ground":
        return tuple(use.seal for use in self.uses), self.theorems


Ground = tuple[tuple[str, ...], tuple[int, ...]]
"""The seals and the theorems that a run stands on."""


class Standing(NamedTuple):
    state: TaskSubmissionState
    needs: TaskNeed
    why: str


class Summary(NamedTuple):
    state: TaskState
    needs: TaskNeed
    why: str
    lead: Run | None = None
    """The run that gives the task its state."""


def _listed(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def _from_below(start: K, below: Callable[[K], Iterable[K]], value: Callable[[K], V], memo: dict[K, V]) -> V:
    """Memoizes `value` from the bottom up, at any depth. In a circle, one of those below is missing from `memo`."""
    stack, entered = [start], set[K]()
    while stack:
        if (key := stack[-1]) in memo:
            stack.pop()
        elif key in entered:
            memo[key] = value(key)
        else:
            entered.add(key)
            stack += (other for other in below(key) if other not in entered)
    return memo[start]


def reached(start: Iterable[K], onward: Callable[[K], Iterable[K]]) -> list[K]:
    """Returns all that can be reached from `start`, nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for key in found:
        for other in onward(key):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


class Board:
    """Works out what is asked for, and keeps it until something below it changes."""

    def __init__(self) -> None:
        self.latest: dict[str, Terms] = {}
        self.terms: dict[tuple[str, int], Terms] = {}
        self.runs: dict[int, Run] = {}
        self.runs_of: defaultdict[str, dict[int, Run]] = defaultdict(dict)
        """Each task's runs, oldest first."""
        self.theorems: dict[int, Theorem] = {}
        self.parents: defaultdict[str, set[str]] = defaultdict(set)
        self._ever_above: defaultdict[str | int, set[str]] = defaultdict(set)
        """For a task or a theorem, the tasks that depend on it in any version, or have a pin to it."""
        self._failures: defaultdict[tuple[str, int, Ground], dict[int, str]] = defaultdict(dict)
        self._misfits: defaultdict[Pins, dict[int, str]] = defaultdict(dict)
        self._heads: defaultdict[Pins, dict[str, Run | None]] = defaultdict(dict)
        self._summaries: dict[str, Summary] = {}
        self._touched: set[str] = set()
        self._touched_from: set[str] = set()

    def add_terms(self, terms: Terms) -> None:
        """Adds a version of a contract. A task's versions must come in order."""
        if earlier := self.latest.get(terms.task):
            self._misfits.clear()
            for child in earlier.depends:
                self.parents[child].discard(terms.task)
        self.latest[terms.task] = self.terms[terms.task, terms.version] = terms
        for child in terms.depends:
            self.parents[child].add(terms.task)
        for below in chain[str | int](terms.depends, terms.theorems):
            self._ever_above[below].add(terms.task)
        self._touched.update(terms.depends, earlier.depends if earlier else ())
        self._touched_from.add(terms.task)

    def put_theorem(self, named: int, theorem: Theorem) -> None:
        if (earlier := self.theorems.get(named)) != theorem:
            self.theorems[named] = theorem
            self._touched_from |= self._ever_above[named]
            if earlier and earlier.id != theorem.id:
                self._misfits.clear()

    def put_run(self, run: Run) -> None:
        """Adds a run, or replaces it with one that has its result or another decision."""
        self.runs[run.id] = self.runs_of[run.task][run.id] = run
        for task, _ in run.pins:
            self._ever_above[task].add(run.task)
        if run.final and run.has_failed:
            self._failures[run.task, run.version, run.ground][run.id] = run.revision
        else:
            self._failures.get((run.task, run.version, run.ground), {}).pop(run.id, None)
        (self._touched_from if run.result == "PASSED" else self._touched).add(run.task)
        if run.final and run.has_failed:  # they may have lost an unfinished artifact to work on
            self._touched |= self.parents[run.task]

    def settle(self) -> set[str]:
        """Returns the tasks whose state may have changed. Call it between a change and the next question."""
        touched = self._touched.union(reached(self._touched_from, lambda task: self._ever_above.get(task, ())))
        for task in touched:
            self._summaries.pop(task, None)
            for heads in self._heads.values():
                heads.pop(task, None)
        self._touched, self._touched_from = set(), set()
        return touched

    def wanted(self, task: str, pins: Pins) -> Terms:
        return next((self.terms[pin] for pin in pins if pin[0] == task), self.latest[task])

    def behind(self, pins: Pins) -> Pins:
        return frozenset((task, version) for task, version in pins if version != self.latest[task].version)

    def misfit(self, run: Run, pins: Pins) -> str:
        """Describes something that the run is built on, however far down, and that is not the version wanted."""
        memo = self._misfits[pins]

        def value(id: int) -> str:
            this = self.runs[id]
            for task, version in [(this.task, this.version), *(use[:2] for use in this.uses)]:
                if version != (wanted := self.wanted(task, pins).version):
                    return f"`{task}` v{version}, not v{wanted}"
            for named, used in zip(self.terms[this.task, this.version].theorems, this.theorems, strict=True):
                if self.theorems[named].id != used:
                    return f"an earlier statement of `{self.theorems[named].name}`"
            return next(filter(None, (memo[use.run] for use in this.uses if use.run)), "")

        return _from_below(run.id, lambda id: (use.run for use in self.runs[id].uses if use.run), value, memo)

    def _ground(self, terms: Terms, head_of: Callable[[str], Run | None]) -> Ground | None:
        heads, theorems = list(map(head_of, terms.depends)), [self.theorems[id] for id in terms.theorems]
        if not all(heads) or any(theorem.status != "Proved" for theorem in theorems):
            return None
        return tuple(head.seal for head in heads if head), tuple(theorem.id for theorem in theorems)

    def ground(self, terms: Terms, pins: Pins) -> Ground | None:
        """Returns what a run must stand on to verify this contract, once all of that has landed."""
        return self._ground(terms, lambda task: self.head(task, pins))

    def unsigned(self, run: Run) -> list[str]:
        return [name for name in self.terms[run.task, run.version].reviews if name not in run.decisions]

    def head(self, task: str, pins: Pins = LATEST) -> Run | None:
        """Returns the newest run that verifies the task. Its artifact is the real one."""
        memo = self._heads[pins]

        def value(name: str) -> Run | None:
            terms = self.wanted(name, pins)
            ground = self._ground(terms, memo.get)
            if not ground:
                return None
            for run in reversed(self.runs_of[name].values()):
                is_whole = run.has_passed and run.final and not self.unsigned(run)
                if is_whole and run.version == terms.version and run.ground == ground:
                    return run
            return None

        if task in memo:
            return memo[task]
        return _from_below(task, lambda name: self.wanted(name, pins).depends, value, memo)

    def _is_refuted(self, run: Run, ground: Ground | None) -> bool:
        """Returns whether its revision has failed on what has landed."""
        if ground is None or (run.final and run.ground == ground):
            return False
        return run.revision in self._failures.get((run.task, run.version, ground), {}).values()

    def provider(self, task: str, pins: Pins) -> Run | None:
        """Returns the run whose artifact a parent gets: the verified one, or else the newest that may become so."""
        if head := self.head(task, pins):
            return head
        ground = self.ground(self.wanted(task, pins), pins)
        fitting = (run for run in reversed(self.runs_of[task].values()) if run.has_passed)
        return next((run for run in fitting if not self.misfit(run, pins) and not self._is_refuted(run, ground)), None)

    def awaited(self, terms: Terms, pins: Pins) -> str:
        """Says in words what has yet to land."""

        def named(task: str) -> str:
            is_pinned = any(run.has_passed and self.behind(run.pins) - pins for run in self.runs_of[task].values())
            return f"`{task}` (what is pinned to an old version will not do)" if is_pinned else f"`{task}`"

        tasks = (named(task) for task in terms.depends if not self.head(task, pins))
        theorems = (self.theorems[id] for id in terms.theorems)
        return _listed([*tasks, *(f"the theorem `{t.name}` ({t.status})" for t in theorems if t.status != "Proved")])

    def standing(self, run: Run) -> Standing:
        if run.result == "PENDING":
            return Standing("submitted", "result", "Its checks are waiting or running.")
        if not run.has_passed:
            cause = {"PASSED": "A reviewer has refused it.", "FAILED": "A check failed."}
            return Standing("failed", "work", cause.get(run.result, "Its checks could not be run."))
        pins = self.behind(run.pins)
        if misfit := self.misfit(run, pins):
            return Standing("stale", "work", f"It was built on {misfit}.")
        standing = self._on_its_versions(run, pins)
        if not pins or standing.state == "failed":
            return standing
        versions = _listed(f"`{task}` v{version}" for task, version in sorted(pins))
        return Standing("pinned", standing.needs, f"It is pinned to {versions}. There it is {standing.state}.")

    def _on_its_versions(self, run: Run, pins: Pins) -> Standing:
        terms = self.terms[run.task, run.version]
        if (ground := self.ground(terms, pins)) is None:
            return Standing("conditional", "dependencies", f"It has passed, and waits for {self.awaited(terms, pins)}.")
        if self._is_refuted(run, ground):
            return Standing("failed", "work", "Its revision has since failed on the real dependencies.")
        if not run.final or run.ground != ground:
            why = "Its dependencies have landed, and its checks have yet to run against them."
            return Standing("ready-for-verification", "verification", why)
        if unsigned := self.unsigned(run):
            why = f"Its commands have passed. A person has yet to sign off {_listed(f'`{n}`' for n in unsigned)}."
            return Standing("ready-for-verification", "sign-off", why)
        return Standing("verified", "nothing", "Every check has passed against the real dependencies.")

    def summary(self, task: str) -> Summary:
        if task not in self._summaries:
            terms = self.latest[task]
            summary = self._summarise(terms)
            if summary.needs == "work" and (missing := _listed(f"`{name}`" for name in self.unobtainable(terms))):
                summary = summary._replace(needs="dependencies", why=f"{summary.why} Work on it waits for {missing}.")
            self._summaries[task] = summary
        return self._summaries[task]

    def unobtainable(self, terms: Terms) -> Iterable[str]:
        for task in terms.depends:
            if not (terms.has_own_checks and self.latest[task].has_mock) and not self.provider(task, LATEST):
                yield task

    def _summarise(self, terms: Terms) -> Summary:
        best: dict[TaskSubmissionState, tuple[Run, Standing]] = {}
        refuted = False
        for run in reversed(self.runs_of[terms.task].values()):
            standing = self.standing(run)
            refuted |= run.has_passed and standing.state == "failed"
            # When the latest work fails on what has landed, it needs mending. Earlier work does not take over.
            is_unchecked = standing.state != "pinned" and standing.needs in ("verification", "dependencies")
            if not (is_unchecked and refuted):
                best.setdefault(standing.state, (run, standing))
        for state in _BEST_FIRST:
            if state != "open" and state in best:
                run, (_, needs, why) = best[state]
                if state == "pinned":
                    needs = "work" if self.parents[terms.task] else "nothing"
                return Summary(state, needs, why, run)
        is_only_a_parent = (terms.depends or terms.theorems) and not terms.has_own_checks
        ground = self.ground(terms, LATEST) if is_only_a_parent else None
        if ground and not self._failures.get((terms.task, terms.version, ground)):
            return Summary(
                "ready-for-verification", "work", "Its dependencies have landed. Submit a revision to check."
            )
        return Summary("open", "work", "No submission for it holds." if best else "Nothing has been submitted.")

    def to_verify(self, task: str) -> Run | None:
        """Returns the run that gives the task its state, unless newer work is ready."""
        lead = self.summary(task).lead
        later = (run for run in reversed(self.runs_of[task].values()) if lead and run.id > lead.id)
        return next(
            (run for run in later if self.standing(run)[:2] == ("ready-for-verification", "verification")), lead
        )

    def unfinished(self, root: str | None) -> list[str]:
        """Returns the tasks that are not verified, under one or anywhere."""

        def below(task: str) -> Collection[str]:
            return () if self.head(task) else self.latest[task].depends

        return [task for task in (reached([root], below) if root else self.latest) if not self.head(task)]

    def leaves(self, root: str | None) -> list[str]:
        """Returns the tasks that an agent can get further."""
        return [task for task in self.unfinished(root) if self.summary(task).needs in ("work", "verification")]
