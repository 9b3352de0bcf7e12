"""What scripts rely on, which is exit codes and one JSON value on stdout, and what a person is shown."""

import pytest

VERDICT = {"id", "status", "reason", "retryable", "error_message", "children", "unused_imports", "closed"}
FILES = {
    "ACCEPTED": "theorem solution : True := trivial",
    "SKETCH_ACCEPTED": "import Theorems.Thm_leaf\ntheorem solution : True := (fun _ => trivial) leaf",
    "CE": "theorem solution : True := by\n  have one : 1 = 1 := rfl\n  exact one",
    "SORRY": "theorem solution : True := by\n  have one : 1 = 1 := rfl\n  sorry",
    "FAILED": "axiom solution : True",
    "WA": "theorem solution : 1 = 1 := rfl",
    "ERROR": """#eval IO.println ("".pushn 'x' 2000000)""",
}
CODES = {"ACCEPTED": 0, "SKETCH_ACCEPTED": 0, "ERROR": 3}


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(output_mb=1)
    space.write("Definitions/Def_one.lean", "def one := 1\n")
    space.state(goal="True", root="2 = 2 ∧ 3 = 3", leaf="2 = 2", twig="3 = 3", myth="False")
    space.prove("root", "⟨leaf, twig⟩", "leaf", "twig")
    for status, text in FILES.items():
        space.write(f"{status}.lean", text)
    space.write("latin1.lean", "-- Gödel".encode("latin-1"))
    return space


@pytest.mark.parametrize(("command", "status"), [*(("submit", status) for status in FILES), ("check", "ACCEPTED")])
def test_a_verdict_has_its_exit_code_and_its_keys(space, command, status):
    verdict = space.json(command, "goal", f"{status}.lean", code=CODES.get(status, 1))
    assert verdict.keys() >= VERDICT
    assert (verdict["status"], verdict["id"] is None) == (status, command == "check")


def test_disprove_asks_for_the_negation(space):
    space.write("disproof.lean", "theorem solution : ¬False := id")
    assert space.json("submit", "myth", "disproof.lean", "--disprove")["proof_type"] == "disprove"
    assert space.json("show", "myth")["status"] == "Disproved"


@pytest.mark.parametrize("engine", ["warm", "lake"])
def test_check_gives_the_goal_at_each_sorry(space, engine):
    verdict = space.json("check", "goal", "SORRY.lean", "--engine", engine, code=1)
    assert (verdict["engine"], verdict["goals"]) == (engine, [{"line": 3, "column": 2, "goal": "one : 1 = 1\n⊢ True"}])


def test_a_theorem_is_named_by_lean_name_or_id(space):
    shown = space.json("show", "root")
    assert (shown["theorem_name"], shown["status"], shown["state"]) == ("root", "Open", "conditional")
    assert space.json("show", shown["theorem_id"]) == shown


def test_leaves_gives_the_total_beyond_its_limit(space):
    found = space.json("leaves", "root", "--limit", "1")
    assert (found["total"], len(found["open_leaves"])) == (2, 1)
    assert found["open_leaves"][0].keys() >= {"theorem_name", "closability"}


@pytest.mark.parametrize(
    ("command", "key"), [("init", "workspace"), ("sync", "unchanged"), ("status", "theorems"), ("doctor", "ok")]
)
def test_the_other_commands_print_json(space, command, key):
    assert space.json(command)[key]


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [
        (["prove"], "usage"),
        (["submit", "goal"], "usage"),
        (["check", "goal", "CE.lean", "--engine", "fast"], "usage"),
        (["leaves", "root", "--limit", "0"], "usage"),
        (["show", "rooot"], "Did you mean `root`?"),
        (["show", "Theorems/root.lean"], "not a path"),
        (["show", "root/graph"], "not a path"),
        (["leaves", ""], "empty"),
        (["submit", "one", "CE.lean"], "definition"),
        (["submit", "goal", "absent.lean"], "absent.lean"),
        (["submit", "goal", "Theorems"], "directory"),
        (["check", "goal", "latin1.lean"], "UTF-8"),
        (["init", "CE.lean"], "cannot be made"),
        (["demo", "--keep", "Theorems"], "exists"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_exits_with_2_and_a_json_error(space, arguments, mention):
    assert mention in space.json(*arguments, code=2)["error"]


@pytest.mark.parametrize("command", ["status", "sync", "stop"])
def test_outside_a_workspace_the_error_says_to_make_one(new_space, command):
    space = new_space()
    space.root.mkdir()
    assert "lemmata init" in space.json(command, code=2)["error"]


def test_a_person_sees_an_errors_line_and_goal(space):
    shown = space.cli("check", "goal", "CE.lean").stdout
    assert all(part in shown for part in ("CE.lean:3:2", "exact one", "one : 1 = 1", "⊢ True")), shown


def test_a_person_sees_both_types_of_a_wrong_answer(space):
    shown = space.cli("check", "goal", "WA.lean").stdout
    assert "solution: 1 = 1" in shown
    assert "needed:   True" in shown


def test_a_person_sees_the_decomposition_as_a_tree(space):
    assert "○ root\n├── ○ leaf\n└── ○ twig\n" in space.cli("show", "root").stdout


def test_stop_says_whether_there_was_a_server(space):
    space.client.status()
    assert [space.json("stop"), space.json("stop")] == [{"stopped": True}, {"stopped": False}]


def test_commands_work_in_an_ascii_locale(space):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    space.stop()
    space.write("greek.lean", "theorem α₁ : ∀ n : Nat, n = n := sorry")
    [job] = space.json("add", "greek.lean", env=locale)["registered"]
    assert (space.root / "Theorems/Thm_α₁.lean").exists()
    shown = space.cli("show", job["theorem_id"], env=locale)
    assert (shown.returncode, "n = n" in shown.stdout) == (0, True), shown.stderr
