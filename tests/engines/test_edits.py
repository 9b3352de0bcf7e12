"""Checks after an edit, in a kept fork. EDIT_TEST_SEEDS=50 makes the search longer."""

import os
import random
import time
from contextlib import suppress

import psutil
import pytest

from lemmata.client import Client
from tests.support import eventually, printed, server_of

SLOW = "#eval IO.sleep 250\n"
"""A quick file's fork is not kept."""
WHO = '#eval show IO Unit from do IO.println s!"{← IO.Process.getPID} {← IO.monoNanosNow}"\n'
"""Prints the same again only if this command is not run again."""
SOLUTION = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.state(goal="True", other="True", lie="1 = 2", kept="True", fresh="True", pair="2 + 2 = 4")
    return space


def agent(space, name):
    return Client.connect(folder=space.root, agent=name)


STEPS = [
    "have h{n} : a + {n} = {n} + a := by omega",
    "have h{n} : b * 1 = b := by\n    simp",
    "have h{n} : a ≤ a + {n} := Nat.le_add_right _ _",
    "have h{n} : {n} < 100 := by decide +kernel",
    "have h{n} : a = a ∧ b = b := by\n    constructor\n    · rfl\n    · rfl",
    "have h{n} : [a].length = 1 := by simp [Nat.add_comm]",
    "trace_state -- {n}",
]
SLIPS = [
    "have h{n} : a = b + {n} := by sorry",
    "have h{n} : a < {n} := sorry",
    "have h{n} : a = b + {n} := by omega",
    "have h{n} : {n} > 100 := by decide +kernel",
    "have h{n} : a = a ∧ b = b := by\n    constructor",
    "exact missing{n}",
    "rw [",
    "",
]
OTHERS = ["def twice{n} (unused x : Nat) := x + x", "#check {n}", "/- {n}", "example : {n} = {n} := rfl", "end Nothing"]


def text_of(blocks):
    def shown(name, steps):
        return f"theorem {name} (a b : Nat) : a + b = b + a := by\n" + "".join(f"  {step}\n" for step in steps)

    last = "theorem solution : True := (fun _ => trivial) (last 1 2)\n"
    return SLOW + "".join(block + "\n" if isinstance(block, str) else shown(*block) for block in blocks) + last


def edit(chance, blocks):
    n, steps = chance.randrange(90), chance.choice([block[1] for block in blocks if not isinstance(block, str)])
    place, kind = chance.randrange(len(steps)), chance.random()
    if kind < 0.3:
        steps.insert(place, chance.choice(STEPS).format(n=n))
    elif kind < 0.55:
        steps[place] = chance.choice(SLIPS).format(n=n)
    elif kind < 0.7:
        blocks.insert(chance.randrange(len(blocks)), chance.choice(OTHERS).format(n=n))
    else:  # put right
        blocks[:] = [block for block in blocks if not isinstance(block, str)]
        for _, steps in blocks:
            good = [step for step in steps if any(step == each.format(n=n) for each in STEPS for n in range(90))]
            steps[:] = [*good, "exact Nat.add_comm a b"]


def outcome(verdict):
    assert verdict.engine == "warm"
    return verdict.status, verdict.reason, verdict.error_message, verdict.messages, verdict.goals


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDIT_TEST_SEEDS", "1"))))
def test_a_check_after_an_edit_says_what_a_fresh_check_says(space, seed):
    chance, editor, statuses = random.Random(seed), agent(space, f"editor{seed}"), set()
    blocks = [
        (name, [*(chance.choice(STEPS).format(n=n) for n in range(3)), "exact Nat.add_comm a b"])
        for name in ("first", "last")
    ]
    editor.check("goal", text_of(blocks))
    for turn in range(16):
        edit(chance, blocks)
        again = editor.check("goal", text := text_of(blocks), full=True)
        assert "import" not in again.timings_ms
        # With no slow command, so that this fork is not kept. The line is as long.
        fresh = agent(space, f"stranger{seed}-{turn}").check("goal", text.replace("250", "  0", 1), full=True)
        assert "import" in fresh.timings_ms
        assert outcome(again) == outcome(fresh), text
        statuses.add(again.status)
    assert seed or {"ACCEPTED", "CE", "SORRY"} <= statuses


def test_a_kept_fork_serves_one_agent_and_one_theorem_and_never_a_submission(space):
    ada, bob, text = agent(space, "ada"), agent(space, "bob"), SLOW + WHO + SOLUTION
    first = printed(ada.check("kept", text + "-- first"))
    assert printed(ada.check("kept", text + "#check (sorry : Nat)")).startswith(first)
    assert printed(ada.check("kept", text)) == first
    others = [bob.check("kept", text + "-- his"), ada.check("other", text), ada.submit("kept", text)]
    assert [verdict.status for verdict in others] == ["ACCEPTED"] * 3
    assert len({printed(verdict).split()[0] for verdict in others} | {first.split()[0]}) == 4


def test_a_submission_takes_over_a_fresh_check_of_the_same_file_and_is_judged_in_full(space):
    ada, text = agent(space, "ada"), WHO + SOLUTION
    checked = ada.check("fresh", text)
    assert printed(ada.submit("other", text)) != printed(checked)
    submitted = ada.submit("fresh", text)
    assert (submitted.status, printed(submitted)) == ("ACCEPTED", printed(checked))
    assert "elaborate" not in submitted.timings_ms and submitted.timings_ms["judge"]


CHEAT = """\
import Lean
open Lean Elab Command
run_cmd liftCoreM <| withOptions (debug.skipKernelTC.set · true) <|
  addDecl (.thmDecl { name := `step, levelParams := [], type := mkConst `P, value := mkConst ``trivial })
#eval IO.sleep 400
"""


def test_the_judge_skips_only_what_it_has_checked(space):
    """`step` has the same name and proof in both files. What its type unfolds to comes before it, and differs."""
    ada = agent(space, "ada")

    def file(meaning, proof):
        opening = f"import Lean\n{SLOW}def P : Prop := {meaning}\n"
        return f"{opening}{CHEAT.removeprefix('import Lean')}theorem solution : 1 = 2 := {proof}\n"

    assert ada.check("lie", file("True", "sorry").replace("1 = 2 := sorry", "True := step")).reason == "wrong_type"
    for judge in (ada.check, ada.check, ada.submit):
        assert judge("lie", file("1 = 2", "step")).reason == "kernel_refused"


def test_what_was_exported_early_and_then_taken_back_does_not_count(space):
    text = """\
theorem solution : 2 + 2 = 4 := by
  first
  | (have : 1 < 5 := by decide +kernel
     sleep 300
     fail)
  | (have : 2 < 7 := by decide +kernel
     rfl)
"""
    assert space.client.submit("pair", text).status == "ACCEPTED"
    assert space.client.submit("pair", f"{text}{SLOW}example : False := by simp").status == "CE"


def test_a_kept_fork_may_be_lost_at_any_time(space):
    ada, text = agent(space, "loser"), SLOW + WHO + SOLUTION
    first = printed(ada.check("goal", text))
    os.kill(int(first.split()[0]), 9)
    again = ada.check("goal", text + "-- edited")
    assert (again.status, again.engine) == ("ACCEPTED", "warm") and printed(again) != first


def test_a_kept_fork_has_one_limit_on_writes_for_all_its_life(space):
    ada = agent(space, "hoarder")
    write = """#eval show IO Unit from do
      let file ← IO.FS.Handle.mk "/dev/null" .write
      let mut block := "x".toUTF8
      for _ in [0:20] do block := block ++ block
      for _ in [0:600] do file.write block
    """
    texts = [f"{SLOW}{WHO}{SOLUTION}#check {turn}\n{write}" for turn in range(3)]
    verdicts = [ada.check("goal", text) for text in texts]
    assert [verdict.status for verdict in verdicts] == ["ACCEPTED"] * 3
    assert len({printed(verdict).split()[0] for verdict in verdicts}) > 1


def test_the_judge_does_not_go_on_with_what_lean_gave_up(space):
    """The judge's kernel has no limit of its own, so it would never finish this."""
    text = """\
def slow : Nat → Nat → Bool | 0, _ => true | n + 1, k => slow n (2 * k) && slow n (2 * k + 1)
set_option maxHeartbeats 1500 in
theorem hard : slow 60 1 = true := by decide +kernel
"""
    assert space.client.check("goal", text + SOLUTION).status == "CE"

    def is_quiet():
        with suppress(psutil.Error):
            processes = server_of(space).children(recursive=True)
            before = [process.cpu_times().user for process in processes]
            time.sleep(0.3)
            return before == [process.cpu_times().user for process in processes]

    eventually(is_quiet)


def test_kept_forks_are_stopped_and_bounded(new_space):
    space = new_space().init()
    space.state(goal="True")

    def kept(start):
        return int(printed(space.client.check("goal", f"#eval IO.sleep {start}\n{WHO}{SOLUTION}")).split()[0])

    def states(pids):
        processes = {process.pid: process for process in server_of(space).children(recursive=True)}
        return [processes[pid].status() for pid in pids if pid in processes and processes[pid].status() != "zombie"]

    pids = [kept(250 + n) for n in range(5)]
    eventually(lambda: states(pids) == states(pids[1:]) == ["stopped"] * 4)
    space.configure(warm_memory_mb=1)
    pids = [kept(250)]
    eventually(lambda: not states(pids))


def test_exact_finds_the_library_and_what_a_file_imports_and_no_more(space):
    space.write("Definitions/Def_Odd.lean", "def Strange (n : Nat) : Prop := n = 7\n")
    space.state("import Definitions.Def_Odd", strange="∀ n, Strange n → Strange (n * n)")
    search = "example (h : Strange 3) : Strange (3 * 3) := by exact?\n"
    known = "example (a b : List Nat) : (a ++ b).reverse = b.reverse ++ a.reverse := by exact?\n"
    first = space.client.check("goal", f"import Theorems.Thm_strange\n{search}{known}{SOLUTION}")
    assert "exact strange 3 h" in printed(first) and "List.reverse_append" in printed(first)
    assert "index" in first.cold_start
    second = agent(space, "bob").check("goal", f"import Definitions.Def_Odd\n{search}{SOLUTION}")
    assert (second.status, second.cold_start) == ("CE", "") and "could not close" in second.error_message
