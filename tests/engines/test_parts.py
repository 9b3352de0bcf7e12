"""Each part is made to fail in turn, as another release of Lean might make it."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from lemmata.errors import LemmataError
from lemmata.lean import runtime, selftest, startup
from lemmata.lean.checker import Accepted, Checker
from lemmata.lean.launcher import HostDied, Launcher
from lemmata.lean.process import LeanError, LeanProcess
from lemmata.lean.toolchain import cache_folder
from lemmata.sandbox.channel import Call, Park, Settle, Start
from tests.support import lean

OPERATIONS = {
    "graft": "import_for_graft",
    "compare": "compare_meaning",
    "split": "split",
    "probes": "probe",
    "negation": "derive_negation",
    "import": "outline",
    "tactics": "tactics",
    "lookup": "read_declarations",
    "notation": "print_with_notation",
    "numerals": "print_plainly",
    "incremental": "elaborate_incrementally",
    "goals": "try_tactic",
    "lemma_index": "index_lemmas",
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The runtime with every part. From here on, the cache is a copy."""
    found, cache = startup.tested_runtime(lean()), tmp_path_factory.mktemp("cache")
    for build in cache_folder().glob("judge/build-*"):
        shutil.copytree(build, cache / "lemmata/judge" / build.name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEMMATA_LEAN_PREFIX", str(lean().prefix))
        patch.setenv("XDG_CACHE_HOME", str(cache))
        patch.setattr(selftest, "CASES", [case for case in selftest.CASES if case.stem == "sketch"])
        patch.setattr(selftest, "_REGISTERED", [name for name in selftest._REGISTERED if "after" not in name])
        yield found


@contextmanager
def failing(*parts):
    ask, start = LeanProcess.ask, Launcher._ask
    operations = [OPERATIONS.get(part) for part in parts]

    def ask_badly(process, request, *rest):
        part = {Settle: "fork", Park: "parking"}.get(type(request))
        if part in parts or (isinstance(request, Call) and request.operation in operations):
            raise LeanError("made to fail")
        return ask(process, request, *rest)

    def start_badly(launcher, request, *rest):
        if "quick_header" in parts and isinstance(request, Start) and request.quick_headers:
            raise HostDied
        return start(launcher, request, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LeanProcess, "ask", ask_badly)
        patch.setattr(Launcher, "_ask", start_badly)
        yield


def only_trials(monkeypatch, *parts):
    """The others have passed for `whole`."""
    monkeypatch.setattr(selftest, "_TOOLS", {part: trial for part, trial in selftest._TOOLS.items() if part in parts})


def edited_sources(tmp_path, monkeypatch, **edits):
    shutil.copytree(runtime.SOURCES, tmp_path / "native")
    monkeypatch.setattr(runtime, "SOURCES", tmp_path / "native")
    for name, (old, new) in edits.items():
        path = tmp_path / f"native/Lemmata/Engine/{name}.lean"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


def test_every_part_works_on_this_lean(whole):
    assert whole.off == {}


@pytest.fixture(scope="module")
def checker(whole, tmp_path_factory):
    """A tool is tried on a checker that is running already, so one serves for them all."""
    root = tmp_path_factory.mktemp("selftest").resolve()
    shutil.copytree(selftest.FILES / "Lib", root / "Lib")
    shutil.copy(selftest.FILES / "lakefile.toml", root)
    with selftest._checker(whole.without(dict.fromkeys(selftest._APART, "")), root) as checker:
        yield checker


@pytest.mark.parametrize("part", sorted(runtime.PARTS.keys() - {"fork"}))
def test_a_part_that_fails_the_self_test_is_left_out_alone(whole, checker, part, monkeypatch):
    @contextmanager
    def running(wanted, _):
        checker.machinery.runtime = wanted
        yield checker

    if part in selftest._TOOLS:
        monkeypatch.setattr(selftest, "_checker", running)
    only_trials(monkeypatch, part, "split", "tactics")
    with failing(part):
        off = selftest.passing_parts(whole).off
    assert list(off) == [part] and "fails the self-test" in off[part]


def test_a_graft_that_is_silently_wrong_and_parts_that_do_not_compile_are_left_out(whole, tmp_path, monkeypatch):
    only_trials(monkeypatch, "split", "tactics")
    gone = ("namespace Lemmata", "#check Lean.wasRemoved\nnamespace Lemmata")
    forgetful = ("unless added.isEmpty do", "unless added.isEmpty || extension.name == `Lean.aliasExtension do")
    edited_sources(tmp_path, monkeypatch, Tactics=gone, QuickHeader=gone, Graft=forgetful)
    off = startup.tested_runtime(lean()).off
    assert off.keys() == {"graft", "tactics", "quick_header"}
    assert "`sketch`" in off["graft"]
    assert "does not compile" in off["tactics"] and "Tactics.lean" in off["tactics"]


def test_a_toolchain_on_which_a_cheat_passes_is_refused(whole, monkeypatch):
    monkeypatch.setattr(selftest, "CASES", [selftest.FILES / "cases/kernel_off.lean"])
    monkeypatch.setattr(selftest, "_REGISTERED", ["Theorems.Thm_lie"])
    monkeypatch.setattr(Checker, "judge_proof", lambda *_: Accepted(False, [], [], [], b""))
    with pytest.raises(LemmataError, match=r"cannot judge proofs with Lean .*`kernel_off` got `uses`"):
        selftest.passing_parts(whole)


def test_verdicts_need_no_fork_and_doctor_says_what_is_off(whole, new_space, monkeypatch):
    only_trials(monkeypatch, "split", "tactics")
    monkeypatch.setattr(selftest, "_PATHS", [path for path in selftest._PATHS if "quick_header" not in path])
    library = runtime.place_of(lean(), whole.judge_version)
    shutil.copy(whole.shared_library, library)
    monkeypatch.setattr(runtime, "build", lambda _: replace(whole, shared_library=library))
    with failing("fork", "split"):
        assert startup.tested_runtime(lean()).off.keys() == {"fork", "graft", "split"}
    space = new_space().init()
    space.state(goal="True")
    assert space.prove("goal", "sorry").status == "SORRY"
    verdict = space.prove("goal", "trivial")
    assert (verdict.status, verdict.engine) == ("ACCEPTED", "lake")
    assert "this Lean has no warm engine" in verdict.cold_start
    findings = [f for f in space.client.doctor().findings if f.subject == "parts"]
    assert [f.level for f in findings] == ["ok", "warning", "warning", "warning"]
    assert "the warm engine" in findings[1].text and "made to fail" in findings[3].text
    holed = space.write("holed.lean", "theorem solution : True := (And.intro trivial (sorry : 1 = 1)).1")
    assert "do without `lemmata split`" in space.cli("split", "goal", holed, "--json").stdout
