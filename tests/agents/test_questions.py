"""`check --at`, `try` and `run`."""

import pytest

from lemmata.errors import BadInput, Refused
from tests.support import ENGINES

FILE = """\
universe u def f : Nat → Nat | 0 => 0 | n + 1 => f n
theorem both (n : Nat) (h : 0 < n) : f n = 0 ∧ n ≠ 0 := by
  constructor
  · clear h
    induction n with
    | zero => rfl
    | succ k ih => sorry
  · omega
theorem again {α : Type u} [Inhabited α] (n : Nat) : Nonempty α ∧ f n = 0 := ⟨sorry, by
  cases n with
  | zero => rfl
  | succ k =>
    sorry⟩
theorem each (p : Bool) : p = p ∨ False := by
  cases p <;> sorry
theorem solution : True := trivial
"""


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.state(goal="True")
    return space


def targets(goals):
    return [goal.goal.rpartition("⊢ ")[2] for goal in goals]


def outcomes(space, tactics, text=FILE, **options):
    results = space.client.try_tactics("goal", text, tactics, **options).results
    assert [result.tactic for result in results] == tactics
    return [result.outcome for result in results], results


def test_check_gives_the_goals_at_a_place(space):
    wanted = {
        3: ["f n = 0 ∧ n ≠ 0"],
        "3:13": ["f n = 0", "n ≠ 0"],
        "4:4": ["f n = 0"],
        6: ["f 0 = 0"],
        8: ["n ≠ 0"],
        "8:9": [],
        "9:80": ["Nonempty α"],
        "15:14": ["false = false ∨ False", "true = true ∨ False"],
    }
    assert {at: targets(space.client.check("goal", FILE, at=at).goals) for at in wanted} == wanted


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_that_passes_has_goals_too(space, engine):
    file = space.write("passes.lean", "theorem solution : True := by\n  have h : 1 = 1 := rfl\n  trivial\n")
    verdict = space.json("check", "goal", file, "--at", "3", "--engine", engine)
    assert (verdict["status"], verdict["engine"]) == ("ACCEPTED", engine)
    assert verdict["goals"] == [{"line": 3, "column": 2, "goal": "h : 1 = 1\n⊢ True"}]


@pytest.mark.parametrize("at", ["0", "3:", "x", "-1", "3:4:5", "99", "٣"])
def test_a_place_that_is_none_is_refused(space, at):
    with pytest.raises(BadInput, match=r"LINE|no line 99"):
        space.client.check("goal", FILE, at=at)


def test_try_says_what_each_tactic_does(space):
    tactics = ["exact ih", "unfold f", "omega", "simp? [f, ih]", "show f k = 0\nexact ih", "nonsense", "rfl) <;> (rfl"]
    found, results = outcomes(space, tactics)
    assert found == ["closed", "progress", "failed", "closed", "closed", "failed", "failed"]
    assert results[1].goals == ["case left.succ\nk : Nat\nih : f k = 0\n⊢ f k = 0"]
    assert "omega could not prove" in results[2].message and "simp only [f, ih]" in results[3].message


def test_closed_means_that_the_file_would_have_that_hole_filled(space):
    gaps = ["sorry", "exact (by admit)", "as_aux_lemma => sorry", "refine Eq.trans (b := ?m) ?_ ?_ <;> sorry"]
    assert outcomes(space, gaps)[0] == ["failed"] * 4
    # The kernel refuses the second, and the judge would refuse the third.
    wrong = ["left; rfl", "left; exact (rfl : true = true)", "native_decide"]
    assert outcomes(space, wrong, at="15:14")[0] == ["closed", "failed", "failed"]
    found, results = outcomes(space, ["exact (again (α := α) k).2", "exact (again (α := α) (k + 1)).2"], at=13)
    assert found == ["closed", "failed"] and "termination" in results[1].message
    assert outcomes(space, ["exact ⟨default⟩", "exact (inferInstance : Nonempty.{u + 1} α)"], at="9:80")[0] == [
        "closed",
        "closed",
    ]
    recursive = ["exact (again (α := α) k).2", "exact (again (α := α) (k + 1)).2"]
    assert outcomes(space, recursive, FILE.replace("\n", "\r\n"), at=13)[0] == ["closed", "failed"]
    data = "def n : Nat := sorry\nexample : n < 5 := by first | decide | sorry"
    assert outcomes(space, ["exact 3", "exact Classical.choice ⟨0⟩"], data)[0] == ["closed", "failed"]
    assert outcomes(space, ["exact (fun _ : PUnit => trivial) .unit"], "theorem t : True := sorry")[0] == ["failed"]
    unchecked = "run_tac Lean.Elab.Tactic.liftMetaTactic fun goal => do goal.assign (.const ``trivial []); pure []"
    found, results = outcomes(space, [unchecked], "import Lean\nexample : 1 = 2 := by sorry")
    assert found == ["failed"] and "kernel" in results[0].message


def test_a_tactic_that_runs_away_takes_only_its_own_time_and_the_file_is_elaborated_once(space):
    mark = '#eval do IO.println s!"{← IO.monoNanosNow}"\n'
    text = f"{mark}theorem solution : True := by sorry\n"
    before = space.client.check("goal", text, at=2).messages
    found, results = outcomes(space, ["sleep 600000", "trivial", "repeat skip", "constructor"], text, seconds=1)
    assert found == ["failed", "closed", "failed", "closed"] and results[0].message == "It took more than 1 s."
    assert space.client.check("goal", text).messages == before


def test_try_names_the_cause_when_there_is_no_goal(space):
    with pytest.raises(BadInput, match="no `sorry`"):
        outcomes(space, ["rfl"], "theorem solution : True := trivial")
    with pytest.raises(BadInput, match="Unknown identifier `missing`"):
        outcomes(space, ["rfl"], "theorem solution : True := by\n  rw [missing]\n  sorry")
    with pytest.raises(BadInput, match="no `sorry`") as flooded:
        outcomes(space, ["rfl"], f'example : True := by fail "{"long " * 5000}"')
    assert len(str(flooded.value)) < 2100
    with pytest.raises(Refused, match="Nowhere"):
        outcomes(space, ["rfl"], "import Nowhere")
    with pytest.raises(BadInput, match="from 1 to 100 tactics"):
        outcomes(space, ["rfl"] * 101)


def test_try_and_run_on_the_command_line(space):
    file = space.write("file.lean", "\ufeff" + FILE.replace("\n", "\r\n"))
    results = space.json("try", "goal", file, "omega", "exact ih")["results"]
    assert [(each["tactic"], each["outcome"]) for each in results] == [("omega", "failed"), ("exact ih", "closed")]
    refused = space.cli("try", "goal", file, "exact 0", "--at", "8")
    assert refused.returncode == 1 and "⊢ n ≠ 0" in refused.stdout and "failed   exact 0" in refused.stdout

    scratch = space.write(
        "scratch.lean", "import Theorems.Thm_goal\n#check goal\n#eval 6 * 7\nexample : True := sorry\n"
    )
    done = space.json("run", scratch)
    assert [message["text"] for message in done["messages"]] == ["goal : True", "42", "declaration uses `sorry`"]
    assert (done["status"], done["goals"][0]["goal"]) == ("OK", "⊢ True")
    shown = space.cli("run", space.write("wrong.lean", "#eval 6 * 7\n#check missing\n"))
    assert shown.returncode == 1 and "42" in shown.stdout and "wrong.lean:2:7 error" in shown.stdout
    assert space.json("run", space.write("lost.lean", "import Nowhere\n"), code=1)["reason"] == "unknown_import"
    assert space.client.submissions_of("goal").total == 0
