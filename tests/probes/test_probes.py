import pytest

from tests.support import eventually

STATEMENTS = {
    "too_strong": "theorem too_strong (n : Nat) (h : 2 < n) : n * n < 50 := sorry",
    "lists": "universe u\nvariable {α : Type u} (a b : List α)\ntheorem lists : a ++ b = b ++ a := sorry",
    "vacuous": "variable (n : Nat) (h : n < 0)\ninclude h\n@[simp] theorem vacuous : n * n = 7 := sorry",
    "easy": "import Definitions.Def_Double\nnamespace Even\ntheorem easy (n : Nat) : double n + 0 = double n := sorry",
    "absurd_by_design": "theorem absurd_by_design (n : Nat) (h : n < n) : False := sorry",
    "given": "theorem given (n : Nat) (p : Nat → Nat) (h₀ : ∀ x, p x = x ^ 2 - x + 11)\n"
    "    (h₁ : 1 < Nat.gcd (p n) (p (n + 1))) : 11 ≤ n := sorry",
    "recurrence": "theorem recurrence (a : Nat → Int) (h₀ : a 0 = 2) (h₁ : a 1 = 1)\n"
    "    (h : ∀ n, a (n + 2) = a (n + 1) + a n) : a 7 = 28 := sorry",
    "solved": "theorem solved (x y : Rat) (h₀ : 3 * x + y = 250) (h₁ : x - y = 7) : x = 64 := sorry",
    "own_type": "import Definitions.Def_Own\ntheorem own_type (e : E) : e.flip.eval = e.eval := sorry",
    "own_equality": "import Definitions.Def_Own\ntheorem own_equality (e : E) : e.flip = e := sorry",
    "own_structure": "import Definitions.Def_Own\n"
    "theorem own_structure (s : Span) (h : Odd' s.high) : s.low = 0 := sorry",
    "own_class": "import Definitions.Def_Own\n"
    "theorem own_class {M : Type} [Magma M] (a b : M) : Magma.op a b = Magma.op b a := sorry",
    "rare": "import Definitions.Def_Own\ntheorem rare (n : Nat) : n % 1000003 < 1000002 := sorry",
    "hard": "@[simp] theorem hard (a b : Nat) (h : 0 < b) : a * a ≠ 2 * (b * b) := sorry",
}
OWN = """\
inductive E | num (n : Int) | sub (a b : E)
def E.eval : E → Int | .num n => n | .sub a b => a.eval - b.eval
def E.flip : E → E | .num n => .num n | .sub a b => .sub b.flip a.flip
structure Span where (low high : Nat) (ordered : low < high)
def Odd' (n : Nat) := ∃ k, n = 2 * k + 1
class Magma (M : Type) where op : M → M → M
inductive Side | left | right deriving DecidableEq
instance : Magma Nat := ⟨Nat.add⟩
instance : Magma Side := ⟨fun a _ => a⟩
-- Reports as the Plausible library does.
macro "plausible" Lean.Parser.Tactic.optConfig : tactic => `(tactic| fail "Found a counter-example!\\nn := 1000002\\n")
"""


@pytest.fixture(scope="module")
def probed(new_shared_space):
    space = new_shared_space().init(probe_seconds=9)
    files = [space.write(f"in/{name}.lean", text) for name, text in STATEMENTS.items()]
    files.append(space.write("in/Def_Own.lean", OWN))
    space.json("add", space.write("in/Def_Double.lean", "def double (n : Nat) := 2 * n"), *files)
    eventually(lambda: space.client.status().awaiting_probes == 0, seconds=300)
    return space


@pytest.mark.parametrize(
    ("name", "status", "kind", "words"),
    [
        ("too_strong", "Disproved", "counterexample", "n = 8"),
        ("lists", "Disproved", "counterexample", "α = Nat"),
        ("given", "Disproved", "counterexample", "n = 0, p = (fun x => x ^ 2 - x + 11)"),
        ("recurrence", "Disproved", "counterexample", "a = (fun n =>"),
        ("solved", "Disproved", "counterexample", "x = (257 / 4), y = (229 / 4)"),
        ("own_type", "Disproved", "counterexample", "e = (E.sub (E.num 0) (E.num 1))"),
        ("own_equality", "Disproved", "counterexample", "e = (E.sub (E.num 0) (E.num 1))"),
        ("own_structure", "Disproved", "counterexample", "s = ⟨1, 3,"),
        ("own_class", "Disproved", "counterexample", "M = Side, a = Side.left, b = Side.right"),
        ("rare", "Disproved", "counterexample", "n = 1000002"),
        ("vacuous", "Proved", "contradictory", "contradict"),
        ("Even.easy", "Proved", "trivial", "`rfl` proves it"),
        ("absurd_by_design", "Proved", "trivial", "`omega` proves it"),
    ],
)
def test_a_finding_is_a_submission_that_the_judge_accepted(probed, name, status, kind, words):
    theorem = probed.client.theorem(name)
    (finding,) = theorem.findings
    assert (theorem.status, finding.kind) == (status, kind)
    assert words in finding.text
    submission = probed.client.submission(finding.submission_id)
    assert (submission.status, submission.username) == ("ACCEPTED", "probe")


def test_findings_show_to_people(probed):
    for command in ("show", "brief"):
        assert "It is false: n = 8." in probed.cli(command, "too_strong").stdout


def test_a_hard_statement_is_left_as_it_was_even_if_it_is_its_own_simp_lemma(probed):
    theorem = probed.client.theorem("hard")
    assert (theorem.status, theorem.findings, probed.client.submissions_of("hard").total) == ("Open", [], 0)


def test_with_probes_off_no_statement_waits_for_one(space, monkeypatch):
    monkeypatch.setenv("LEMMATA_PROBES", "false")
    space.state(easy="1 = 1")
    assert space.client.status().awaiting_probes == 0
    assert space.client.theorem("easy").status == "Open"


def test_a_probe_s_own_proof_does_not_keep_a_statement_from_being_withdrawn(probed):
    """Last, since it takes one away."""
    disproved = probed.client.status().theorems["Disproved"]
    probed.json("withdraw", "too_strong")
    assert "too_strong" not in probed.workspace.lock_file.read_text()
    assert not list(probed.root.glob("Proofs/too_strong/*"))
    assert probed.client.status().theorems["Disproved"] == disproved - 1
    assert [found for found in probed.client.doctor().findings if found.level == "error"] == []
