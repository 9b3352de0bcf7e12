import pytest

from tests.support import eventually

STATEMENTS = {
    "too_strong": "theorem too_strong (n : Nat) (h : 2 < n) : n * n < 50 := sorry",
    "lists": "universe u\nvariable {α : Type u} (a b : List α)\ntheorem lists : a ++ b = b ++ a := sorry",
    "vacuous": "variable (n : Nat) (h : n < 0)\ninclude h\n@[simp] theorem vacuous : n * n = 7 := sorry",
    "easy": "import Definitions.Def_Double\nnamespace Even\ntheorem easy (n : Nat) : double n + 0 = double n := sorry",
    "absurd_by_design": "theorem absurd_by_design (n : Nat) (h : n < n) : False := sorry",
    "hard": "@[simp] theorem hard (a b : Nat) (h : 0 < b) : a * a ≠ 2 * (b * b) := sorry",
}


@pytest.fixture(scope="module")
def probed(new_shared_space):
    space = new_shared_space().init(probe_seconds=9)
    files = [space.write(f"in/{name}.lean", text) for name, text in STATEMENTS.items()]
    space.json("add", space.write("in/Def_Double.lean", "def double (n : Nat) := 2 * n"), *files)
    eventually(lambda: space.client.status().awaiting_probes == 0, seconds=300)
    return space


@pytest.mark.parametrize(
    ("name", "status", "kind", "words"),
    [
        ("too_strong", "Disproved", "counterexample", "n = 8"),
        ("lists", "Disproved", "counterexample", "α = Nat"),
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
    probed.json("withdraw", "too_strong")
    assert "too_strong" not in probed.workspace.lock_file.read_text()
    assert not list(probed.root.glob("Proofs/too_strong/*"))
    assert probed.client.status().theorems["Disproved"] == 1
    assert [found for found in probed.client.doctor().findings if found.level == "error"] == []
