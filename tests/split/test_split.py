"""What a split does to the project."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lemmata.errors import NotFound


@pytest.fixture(scope="module")
def shared(new_shared_space):
    return new_shared_space().init()


def conjunction(space, name, left, right, binders=""):
    """Registers it, and gives a proof that leaves both sides open."""
    type = f"{binders} : {left} ∧ {right}"
    space.write(f"Theorems/Thm_{name}.lean", f"theorem {name} {type} := sorry\n")
    assert space.sync().refused == []
    return f"theorem solution {type} := by\n  constructor\n  · sorry\n  · sorry\n"


def contents(space):
    files = {path: path.read_bytes() for path in space.root.glob("[!.]*/**/*.lean")}
    status = space.client.status()
    return files, space.workspace.lock_file.read_bytes(), status.theorems, status.submissions


def test_the_parts_close_the_parent(shared):
    file = conjunction(shared, "whole", "a ≤ b", "a ≠ b", "(a b : Nat) (h : a < b)")
    shared.write("proof.lean", file)
    before = contents(shared)
    preview = shared.json("split", "whole", "proof.lean", "--preview")
    shown = shared.cli("split", "whole", "proof.lean", "--preview").stdout
    assert "theorem whole_part2 (a b : Nat) (h : a < b) : a ≠ b" in shown and "exact whole_part2 a b h" in shown
    assert (preview["status"], preview["id"], contents(shared)) == ("SKETCH_ACCEPTED", None, before)

    done = shared.json("split", "whole", "proof.lean")
    assert done["sketch"] == preview["sketch"] == shared.client.solution(done["id"])
    assert [(shared.root / part["path"]).read_text() for part in done["statements"]] == [
        part["content"] for part in preview["statements"]
    ]
    assert shared.client.theorem("whole").state == "conditional"
    again = shared.client.split("whole", file)
    assert (again.id, [part.existing for part in again.statements]) == (done["id"], [True, True])

    closed = [shared.prove(leaf.theorem_name, "by omega").closed for leaf in shared.client.leaves("whole").open_leaves]
    assert "whole" in closed[-1]


def test_a_statement_of_the_same_type_is_used_whatever_its_binders(shared):
    shared.state(known="∀ {x : Nat} ⦃y : Nat⦄, x < y → x < y + 2")
    result = shared.client.split("reuse", conjunction(shared, "reuse", "a < b + 2", "0 < b", "(a b : Nat) (h : a < b)"))
    assert [(part.theorem_name, part.existing) for part in result.statements] == [
        ("known", True),
        ("reuse_part1", False),
    ]


def test_one_without_the_hypotheses_is_used_only_when_that_is_safe(shared):
    shared.write("Definitions/Def_Twice.lean", "def twice (n : Nat) := 2 * n\n")
    header = "import Definitions.Def_Twice"
    shared.state(header, doubtful="∀ n : Nat, 3 < n", spelled="∀ k, k ≤ twice k", sure="∀ n, twice n % 2 = 0")
    shared.state(header, general="∀ n, 7 < n → 3 < n ∧ twice n % 2 = 0 ∧ ∀ k, k ≤ twice k")
    shared.prove("sure", "by simp [twice]", header=header)
    result = shared.prove("general", "fun n h => ⟨sorry, sorry, sorry⟩", header=header)
    result = shared.client.split("general", shared.client.solution(result.id))
    assert result.children == ["general_part1", "sure", "spelled"]


def test_a_disproved_hole_stops_the_whole_split(shared):
    shared.state(untrue="20 < 10")
    shared.prove("untrue", "by decide", claim="disprove")
    shared.write("proof.lean", conjunction(shared, "doomed", "10 < 20", "20 < 10"))
    before = contents(shared)
    done = shared.cli("split", "doomed", "proof.lean")
    assert done.returncode == 1
    assert "proof.lean:4:4" in done.stdout and "`untrue`, which is Disproved" in done.stdout
    assert contents(shared) == before


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("theorem solution : 1 < 21 ∧ 2 < 21 := ⟨sorry, nonsense⟩", "compile_error"),
        ("theorem solution : 1 < 21 ∧ 3 < 21 := ⟨sorry, sorry⟩", "wrong_type"),
        ("axiom given : 2 < 21\ntheorem solution : 1 < 21 ∧ 2 < 21 := ⟨sorry, given⟩", "axiom"),
        ("theorem solution : 1 < 21 ∧ 2 < 21 := ⟨sorry, sorryAx _ false⟩", "sorry"),
        ("import Theorems.Thm_nowhere\ntheorem solution : 1 < 21 ∧ 2 < 21 := ⟨sorry, sorry⟩", "unknown_import"),
        ("".join(f"theorem t{n} : {n} = {n} := sorry\n" for n in range(201)), "unliftable_hole"),
    ],
    ids=lambda value: value[:16].split()[0],
)
def test_a_rejected_sketch_leaves_nothing(shared, file, reason):
    conjunction(shared, "strict", "1 < 21", "2 < 21")
    before = contents(shared)
    result = shared.client.split("strict", file)
    assert (result.reason, result.id, result.statements, contents(shared)) == (reason, None, [], before)


def test_a_file_as_an_editor_saved_it(shared):
    file = conjunction(shared, "saved", "'𝒜' = '𝒜'", "1 < 22").replace("· sorry", "· /- 𝒜 -/ sorry")
    result = shared.client.split("saved", b"\xef\xbb\xbf" + file.rstrip().replace("\n", "\r\n").encode())
    assert result.status == "SKETCH_ACCEPTED", result.error_message
    assert result.sketch.startswith("import Theorems.Thm_saved_part1\r\nimport Theorems.Thm_saved_part2\r\n\r\ntheorem")
    assert result.sketch.endswith("-/ exact saved_part1\r\n  · /- 𝒜 -/ exact saved_part2")


def test_names_follow_the_parent_and_take_no_one_else_s(shared):
    shared.write("Theorems/Thm_Nat_odd_one.lean", "theorem Nat.«odd one» (n : Nat) : n < succ n ∧ 1 < 23 := sorry")
    assert shared.sync().refused == []
    draft = shared.write("Theorems/Thm_Nat_odd_one_part1.lean", "-- someone's draft")
    file = "theorem solution (n : Nat) : n < n.succ ∧ 1 < 23 := ⟨sorry, sorry⟩"
    assert shared.client.split("Nat_odd_one", file).children == ["Nat.«odd one_part2»", "Nat.«odd one_part3»"]
    assert draft.read_text() == "-- someone's draft"
    draft.unlink()


def test_a_name_from_a_have_gives_way_and_is_found_again(shared):
    shared.write("Theorems/Thm_Nat_add_right.lean", "theorem Nat.add_right : 1 < 26 := sorry")
    shared.state(**{"Nat.add_right_key": "0 < 26"})
    file = "theorem solution : 1 < 26 := have comm : 2 < 26 := sorry; have key : 3 < 26 := sorry; by omega"
    first, again = (shared.client.split("Nat.add_right", file) for _ in range(2))
    assert first.children == again.children == ["Nat.add_right_comm_2", "Nat.add_right_key_2"], first.error_message
    assert (again.id, again.sketch) == (first.id, first.sketch)


def test_errors_are_lifted_only_when_asked_and_keep_their_places(shared):
    file = conjunction(shared, "faulty", "1 < 27", "2 < 27").replace("sorry", "exact missing\n    skip", 1)
    shared.write("proof.lean", file.replace("\n", "\r\n").encode())
    assert shared.json("split", "faulty", "proof.lean", code=1)["status"] == "CE"
    done = shared.json("split", "faulty", "proof.lean", "--lift-errors")
    assert [[(hole["line"], hole["column"]) for hole in part["holes"]] for part in done["statements"]] == [
        [(3, 10)],
        [(5, 4)],
    ]
    assert done["sketch"].endswith("constructor\r\n  · exact faulty_part1\r\n  · exact faulty_part2\r\n")
    broken = shared.client.split("faulty", f"{file}#check nonsense\n", lift_errors=True)
    assert (broken.status, [(error.line, error.column) for error in broken.messages[:1]]) == ("CE", [(6, 7)])
    assert "missing" not in broken.error_message


def test_a_disproof_can_be_split(shared):
    shared.state(wrong="∀ n : Nat, n * n < 24")
    file = "theorem solution : ∃ n : Nat, ¬n * n < 24 := ⟨5, by sorry⟩"
    [part] = shared.client.split("wrong", file, "disprove").statements
    assert shared.prove(part.theorem_name, "by decide").closed == [part.theorem_name, "wrong"]
    assert shared.client.theorem("wrong").status == "Disproved"


def test_splits_at_the_same_time_share_names_and_statements(shared):
    conjunction(shared, "raced", "1 < 25", "2 < 25")
    proof = "theorem solution : 1 < 25 ∧ 2 < 25 := ⟨sorry, Nat.lt_trans (m := {}) (by decide) sorry⟩"
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda n: shared.client.split("raced", proof.format(n)), (3, 4, 5)))
    assert {result.status for result in results} == {"SKETCH_ACCEPTED"}
    parts = {(part.theorem_name, part.type) for result in results for part in result.statements}
    assert sorted(type for _, type in parts) == ["1 < 25", "3 < 25", "4 < 25", "5 < 25"]
    assert all(shared.client.theorem(name).type == type for name, type in parts)


def test_an_unknown_theorem_is_bad_input(shared):
    with pytest.raises(NotFound):
        shared.client.split("no_such_thing", "theorem solution : True := sorry")
