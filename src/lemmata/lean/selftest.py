"""Finds the quickest way to a verdict that is right on a toolchain, and the parts that work on it.

The first line of each file in `selftest_files/cases` gives its target, then either the reason for which it
must be rejected, or `uses` and the children with which it must be accepted.
"""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lemmata.errors import LemmataError
from lemmata.layout import STATEMENT_PREFIX, path_of
from lemmata.lean import comparison, declarations, holes, inspection, negation, printing, probes, trials, warm_engine
from lemmata.lean.checker import Checker, Question
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import Job
from lemmata.lean.machinery import Machinery
from lemmata.lean.outline import Outliner
from lemmata.lean.overlay import Overlay
from lemmata.lean.runtime import Runtime
from lemmata.lean.scope import Registered
from lemmata.lean.verdict import Rejection
from lemmata.settings import Engine, Settings
from lemmata.wire import Position

FILES = Path(__file__).with_name("selftest_files")
CASES = sorted(FILES.glob("cases/*.lean"))
_REGISTERED = ["Definitions.Def_Box", *(STATEMENT_PREFIX + name for name in ("goal", "step", "after_goal", "lie"))]
_PATHS = [
    (),
    ("quick_header",),
    ("graft",),
    ("graft", "quick_header"),
    ("fork", "graft"),
    ("fork", "graft", "quick_header"),
]
"""What to do without, from the quickest way to a verdict to the slowest."""
_WITH_HOLE = "theorem solution (n : Nat) : n + 0 = n ∧ True := by\n  refine ⟨?_, trivial⟩\n  sorry\n"


class _NothingRegistered:
    def find(self, module: str) -> Registered | None:
        return None

    def text_of(self, module: str) -> str:
        raise KeyError(module)


def _require(condition: object, failure: str) -> None:
    if not condition:
        raise LemmataError(failure)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@contextmanager
def _checker(runtime: Runtime, root: Path) -> Iterator[Checker]:
    with (
        TemporaryDirectory(dir=root) as state,
        closing(Machinery(root, Settings(timeout_seconds=120), Path(state), runtime)) as machinery,
    ):
        registry = Overlay(_NothingRegistered())
        checker = Checker(machinery, registry, "warm")
        for module in _REGISTERED:
            text = _read(FILES / path_of(module))
            registry.add(checker.modules.compile(module, text, Trace()).registered, text)
        yield checker


def _judge_case(checker: Checker, case: Path) -> None:
    text = _read(case)
    target, _, due = text.partition("\n")[0].removeprefix("-- ").partition(": ")
    engines: list[Engine] = ["warm", "lake"] if checker.machinery.runtime.has("fork") else ["lake"]
    said = []
    for engine in engines:
        trace = Trace()
        try:
            accepted = checker.judge_proof(checker.candidate(text, STATEMENT_PREFIX + target), "prove", engine, trace)
            verdict, messages = " ".join(["uses", *accepted.children]), accepted.messages
        except Rejection as rejection:
            verdict, messages = rejection.reason, rejection.messages
        _require(verdict == due, f"`{case.stem}` got `{verdict}` on the {engine} engine, and not `{due}`")
        _require(trace.engine == engine, f"the warm engine could not finish `{case.stem}`")
        said.append([(message.severity, message.line, message.column, message.text) for message in messages])
    _require(said[0] == said[-1], f"the two engines have different messages for `{case.stem}`")


def _try_split(checker: Checker) -> None:
    found = holes.find_holes(checker.machinery, inspection.job_for(checker, _WITH_HOLE), "part")
    _require([hole.obstacle for hole in found.holes] == [None], "it did not lift a hole")


def _try_probes(checker: Checker) -> None:
    leads = probes.find_leads(checker, f"{STATEMENT_PREFIX}lie", "lie", ["Lib.Base"], 30)
    _require([lead.kind for lead in leads] == ["counterexample"], "it did not refute a false statement")


def _try_negation(checker: Checker) -> None:
    text = "import Lib.Base\ntheorem solution : 3 ≠ double 1 := by decide\n"
    derived = negation.derivation(checker, checker.candidate(text, f"{STATEMENT_PREFIX}lie"), Trace())
    _require(bool(derived), "it did not derive a plain negation")


def _try_import(checker: Checker) -> None:
    with TemporaryDirectory(dir=checker.machinery.compiled) as folder:
        outliner = Outliner(checker, Path(folder))
        command = outliner.outline("Sample", _WITH_HOLE, checker.header(_WITH_HOLE), ()).commands[0]
        _require(outliner.fingerprints("Sample", command.constants).hashes, "it found no theorem")


def _try_tactics(checker: Checker) -> None:
    _require(inspection.tactics(checker.machinery, inspection.job_for(checker, _WITH_HOLE)), "it traced no tactic")


def _try_parking(checker: Checker) -> None:
    if checker.machinery.runtime.has("fork"):
        checker.machinery.pool.rest(keep=0, park=True)
        _judge_case(checker, FILES / "cases/sketch.lean")


def _try_compare(checker: Checker) -> None:
    module = f"{STATEMENT_PREFIX}lie"
    text = _read(FILES / path_of(module))
    for old, is_same in (("double (0 + 1) = 3", True), ("double 1 = 4", False)):
        terms = checker.modules.compile(module, text.replace("double 1 = 3", old), Trace()).terms
        found = comparison.compare(checker, module, text, terms, ())
        _require(is_same != bool(found.differences), f"it misjudged `{old}`")


def _stating(checker: Checker, claim: str) -> tuple[Checker, str]:
    """Returns a checker in which `claim` is the one registered statement, and that statement's module."""
    module = f"{STATEMENT_PREFIX}lie"
    text = _read(FILES / path_of(module)).replace("double 1 = 3", claim)
    registry = Overlay(_NothingRegistered())
    checker = Checker(checker.machinery, registry, "warm")
    registry.add(checker.modules.compile(module, text, Trace()).registered, text)
    return checker, module


def _try_notation(checker: Checker) -> None:
    shown = printing.printed(*_stating(checker, "@Add.add Nat ⟨Nat.mul⟩ 1 1 + double 1 = 3")).statement
    _require("Nat.mul" in shown and shown.endswith("+ double (1 : Nat) = (3 : Nat)"), f"it printed `{shown}`")


def _try_numerals(checker: Checker) -> None:
    digits = "10023" * 300
    checker, module = _stating(checker, f"double 1 = {digits}")
    scope = checker.modules.scope((module,))
    stored = checker.modules.stored(scope, Trace())
    _require(stored[module].about.type.split()[-2:] == ["=", digits], "it misprinted a type")
    shown = printing.plainly(checker, module, scope, stored).statement
    _require(f"(nat_lit {digits})" in " ".join(shown.split()), "it misprinted a statement")


def _ask(checker: Checker, text: str, line: int | None = None) -> Job:
    question = Question("self-test", Position(line) if line else None)
    return checker.job_for(checker.candidate(text, f"{STATEMENT_PREFIX}goal"), Trace(), question)


def _try_incremental(checker: Checker) -> None:
    machinery = checker.machinery
    if not machinery.runtime.has("fork"):
        return
    start = "theorem early : 1 < 2 := by decide +kernel\n#eval IO.sleep 250\n"
    for text, is_first in ((_WITH_HOLE.replace("sorry", "rfl"), True), (_WITH_HOLE, False)):
        job = replace(_ask(checker, start + text), on_early_export=lambda _: None)
        found = warm_engine.elaborate(machinery, job, machinery.limits)
        _require(found.is_fresh == is_first, "it kept no fork for an edit")
        _require(found.description and bool(found.description.sorried) != is_first, "it misjudged an edit")


def _try_goals(checker: Checker) -> None:
    if checker.machinery.runtime.has("fork"):
        tried = trials.try_tactics(checker.machinery, _ask(checker, _WITH_HOLE, 3), ["rfl", "exact 0"], 60)
        outcomes = tried if isinstance(tried, str) else [trial.outcome for trial in tried.results]
        _require(outcomes == ["closed", "failed"], f"two tactics gave {outcomes}")


def _try_lemma_index(checker: Checker) -> None:
    machinery = checker.machinery
    if machinery.runtime.has("fork"):
        text = f"import {STATEMENT_PREFIX}lie\nexample : double 1 = 3 := by exact?"
        said = warm_engine.elaborate(machinery, inspection.job_for(checker, text), machinery.limits).messages
        _require(any("exact lie" in message.text for message in said), "`exact?` missed an imported statement")


def _try_lookup(checker: Checker) -> None:
    machinery = checker.machinery
    [listing] = declarations.read(machinery, [str(machinery.runtime.toolchain.library / "Init/Prelude.olean")])
    found = {declared.name: declared for declared in (listing or declarations.Listing()).declarations}
    _require("natural number" in found["Nat"].doc and "Nat" in found["Nat.le_refl"].constants, "it misread a module")
    _require(found["Nat.casesOn"].is_generated and not found["Nat.le_refl"].is_generated, "it misjudged a name")
    listed = declarations.of_registered(checker, f"{STATEMENT_PREFIX}lie")
    _require([shown and shown.type for _, shown in listed] == ["double 1 = 3"], "it misprinted a type")


_TOOLS = {
    "lookup": _try_lookup,
    "notation": _try_notation,
    "numerals": _try_numerals,
    "compare": _try_compare,
    "split": _try_split,
    "probes": _try_probes,
    "negation": _try_negation,
    "import": _try_import,
    "tactics": _try_tactics,
    "parking": _try_parking,
    "incremental": _try_incremental,
    "goals": _try_goals,
    "lemma_index": _try_lemma_index,
}
_APART = ("parking", "incremental", "lemma_index")
"""A verdict uses these where it can. Each is off until its own trial, so that its failure is blamed on it alone."""


def _as_reason(error: Exception) -> str:
    return f"It fails the self-test: {str(error).strip()[:300] or type(error).__name__}"


def _failing_tools(runtime: Runtime, root: Path) -> dict[str, str]:
    """Returns the tools that fail their test, each with the reason. Raises if a verdict is wrong."""
    untried = dict.fromkeys(_APART, "It has a trial of its own.")
    with (
        _checker(runtime.without(untried), root) as checker,
        ThreadPoolExecutor(checker.machinery.settings.workers) as threads,
    ):
        list(threads.map(partial(_judge_case, checker), CASES))
        failing: dict[str, str] = {}
        for part in filter(runtime.has, _TOOLS):
            untried.pop(part, None)
            checker.machinery.runtime = runtime.without(untried | failing)
            try:
                _TOOLS[part](checker)
            except Exception as error:
                failing[part] = _as_reason(error)
        return failing


def passing_parts(built: Runtime) -> Runtime:
    """Returns the runtime without the parts that fail. Raises a `LemmataError` if no way to a verdict is left."""
    failures: list[str] = []
    with TemporaryDirectory(prefix="lemmata-selftest-") as folder:
        root = Path(folder).resolve()
        shutil.copyfile(FILES / "lakefile.toml", root / "lakefile.toml")
        shutil.copytree(FILES / "Lib", root / "Lib", copy_function=shutil.copyfile)
        for path in dict.fromkeys(frozenset({*parts, *built.off}) for parts in _PATHS):
            runtime = built.without(dict.fromkeys(sorted(path), failures[0] if failures else ""))
            try:
                return runtime.without(_failing_tools(runtime, root))
            except Exception as error:  # on a Lean that nobody has tried, anything may go wrong
                failures.append(_as_reason(error))
    raise LemmataError(f"Lemmata cannot judge proofs with Lean {built.toolchain.version}. {failures[-1]}")
