"""The link alone, given steps that no plan would choose."""

import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace, elaborate
from lemmata.lean.engine import Timings
from lemmata.lean.judge import Judge
from lemmata.lean.overlay import Overlay
from lemmata.lean.selftest import _NothingRegistered
from lemmata.lean.startup import start_machinery
from lemmata.lean.verdict import Rejection
from lemmata.settings import Settings
from tests.support import REPOSITORY

TRUTHS = [f"true{number}" for number in range(30)]
PROOFS = {
    "from_a": "import Theorems.Thm_a\ntheorem solution : False := a",
    "from_b": "import Theorems.Thm_b\ntheorem solution : False := b",
    "assumed": "axiom oracle : False\ntheorem solution : False := oracle",
    "sorried": "theorem solution : False := sorry",
    "plain": "import Theorems.Thm_a\ntheorem unused : False := a\ntheorem solution : True := trivial",
    "classical": "theorem solution : True := Classical.choice ⟨trivial⟩",
    "refuting": "theorem solution : ¬False := id",
    "large": f'theorem solution : True := (fun _ => trivial) "{"x" * 2**22}"',
}


def module_of(name):
    return f"Theorems.Thm_{name}"


class Bench:
    def __init__(self, machinery):
        checker = Checker(machinery, registry := Overlay(_NothingRegistered()), "warm")
        for name, type in ({"a": "False", "b": "False"} | dict.fromkeys(TRUTHS, "True")).items():
            text = f"theorem {name} : {type} := sorry"
            registry.add(checker.modules.compile(module_of(name), text, Trace()).registered, text)
        for name, text in PROOFS.items():
            header = checker.header(text)
            job = checker.modules.job("Solutions.S", text, header, checker.modules.scope(header.imports), Trace(), True)
            (machinery.compiled / name).write_bytes(elaborate(machinery, job, "warm", Trace()).export)
        scope = checker.modules.scope(tuple(map(module_of, ["a", "b", *TRUTHS])))
        self.machinery = machinery
        self.judge = Judge(
            machinery, machinery.limits, scope.library, checker.modules.stored(scope, Trace()), Timings()
        )

    def _steps(self, proofs):
        return [
            {"target": module_of(name), "module": f"proof of {name}", "path": str(self.machinery.compiled / proof)}
            | {"disproof": proof == "refuting"}
            for name, proof in proofs.items()
        ]

    def request(self, goal, proofs, further=None):
        return {"goals": [module_of(goal)], "steps": self._steps(proofs), "further": self._steps(further or {})}

    def link(self, *arguments):
        return self.judge.ask("link", tuple[list[dict], list[str]], b"", self.request(*arguments)).value


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("link")
    shutil.copy(REPOSITORY / "lean-toolchain", root)
    (root / "lakefile.toml").write_text('name = "link"\n')
    with closing(start_machinery(root, Settings(), root / "state")) as machinery:
        yield Bench(machinery)


@pytest.mark.parametrize(
    ("proofs", "reason", "file"),
    [
        ({"a": "from_b", "b": "from_a"}, "unlinked", "proof of a"),
        ({"a": "from_a"}, "unlinked", "proof of a"),
        ({"b": "plain", "a": "from_b"}, "wrong_type", "proof of b"),
        ({"b": "refuting", "a": "from_b"}, "unlinked", "proof of a"),
        ({"a": "assumed"}, "axiom", "proof of a"),
        ({"a": "sorried"}, "library_sorry", "proof of a"),
        ({"true0": "plain"}, "unlinked", ""),
    ],
    ids=["a circle", "itself", "a child that fails", "a disproved child", "an axiom", "sorry", "no proof of the goal"],
)
def test_a_statement_stands_for_its_proof_only_once_that_has_passed(bench, proofs, reason, file):
    with pytest.raises(Rejection) as raised:
        bench.link("a", proofs)
    assert (raised.value.reason, raised.value.file) == (reason, file)


def test_the_axioms_are_those_of_the_goals_and_what_a_proof_does_not_use_is_left_out(bench):
    goal = [{"name": "true0", "type": "True"}]
    assert bench.link("true0", {"true0": "plain"}, {"true1": "classical"}) == (goal, [])
    assert bench.link("true0", {"true0": "classical"}) == (goal, ["Classical.choice"])


def test_the_terms_of_a_linked_proof_are_dropped(bench):
    with bench.machinery.pool.process(bench.judge.base(), Timings()) as process:

        def peak_kb(count):
            request = bench.request("true0", dict.fromkeys(TRUTHS[:count], "large"))
            bench.judge.read(bench.judge.call(process, "link", b"", request), list)
            return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

        few, many = peak_kb(3), peak_kb(30)
    # Keeping them would take 27 times 4 MB more.
    assert many - few < 40_000
