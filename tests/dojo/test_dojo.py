"""Against the real LeanDojo, offline."""

import importlib
import json
import subprocess
from pathlib import Path

import pytest

from lemmata.errors import BadInput

# LeanDojo does not close the files that it reads.
pytestmark = pytest.mark.filterwarnings("ignore:unclosed file:ResourceWarning")

PROOF = """\
import Theorems.Thm_step

/-- Un café. -/
private theorem both (n : Nat) : n = n ∧ n ≤ n := by
  constructor
  all_goals simp

theorem solution : ∀ n : Nat, n < n + 2 ∧ n = n := by
  intro n
  have α : n < n + 2 := by
    have := step n
    omega
  exact ⟨α, (both n).1⟩
"""


def git(space, *arguments):
    return subprocess.run(["git", *arguments], cwd=space.root, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def lean_dojo(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DISABLE_REMOTE_CACHE", "1")
        patch.setenv("CACHE_DIR", str(tmp_path_factory.mktemp("dojo") / "cache"))
        patch.delenv("GITHUB_ACCESS_TOKEN", raising=False)
        yield importlib.import_module("lean_dojo")


@pytest.fixture(scope="module")
def open_leaves(lean_dojo):
    return importlib.import_module("lemmata.dojo").open_leaves


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.state(root="∀ n : Nat, n < n + 2 ∧ n = n", step="∀ n : Nat, n < n + 1", untrue="1 = 2")
    assert space.client.submit("root", PROOF).status == "SKETCH_ACCEPTED"
    assert space.prove("step", "by rfl").status == "CE"
    assert space.prove("untrue", "by decide", claim="disprove").status == "ACCEPTED"
    assert "git init" in space.json("export", "--format", "leandojo", "--output", "out.json", code=2)["error"]
    git(space, "init")
    git(space, "config", "user.name", "Test")
    git(space, "config", "user.email", "test@example.invalid")
    space.client.snapshot()
    return space


def export(space, *theorem):
    done = space.json("export", *theorem, "--format", "leandojo", "--output", "data/train.json")
    records = json.loads((space.root / "data/train.json").read_text())
    assert done["count"] == len(records)
    return records


def test_open_leaves_are_theorems_that_lean_dojo_can_read(space, lean_dojo, open_leaves):
    (leaf,) = open_leaves("root", folder=space.root)
    assert isinstance(leaf, lean_dojo.Theorem)
    assert (leaf.full_name, leaf.file_path) == ("step", Path("Theorems/Thm_step.lean"))
    assert leaf.repo.commit == git(space, "rev-parse", "HEAD").strip()
    assert leaf.repo.exists() and leaf.repo.lean_version.startswith("v4.33")
    file = lean_dojo.LeanFile(Path(leaf.repo.repo.working_dir), leaf.file_path)
    assert "theorem step : ∀ n : Nat, n < n + 1" in file[:]
    assert open_leaves("untrue", folder=space.root) == []


def test_export_has_each_theorem_with_its_place_and_its_states(space, lean_dojo):
    helper, solution = export(space, "root")
    assert (solution["url"], solution["commit"]) == (str(space.root), git(space, "rev-parse", "HEAD").strip())
    assert (solution["full_name"], solution["target"], solution["complete"]) == ("solution", "root", False)
    file = lean_dojo.LeanFile(space.root, Path(solution["file_path"]))
    for record, text in zip((helper, solution), PROOF.strip().split("\n\n")[1:], strict=True):
        assert file[lean_dojo.Pos(*record["start"]) : lean_dojo.Pos(*record["end"])] == text

    assert [step["tactic"] for step in helper["traced_tactics"]] == ["constructor", "all_goals simp", "simp", "simp"]
    split = lean_dojo.parse_goals(helper["traced_tactics"][0]["state_after"])
    assert [goal.conclusion for goal in split] == ["n = n", "n ≤ n"]
    intro, have, _, omega, exact = solution["traced_tactics"]
    assert have["tactic"] == "have α : n < n + 2 := by\n  have := step n\n  omega"
    assert intro["state_before"] == "⊢ ∀ (n : Nat), n < n + 2 ∧ n = n"
    assert (intro["state_after"], have["state_after"]) == (have["state_before"], exact["state_before"])
    (goal,) = lean_dojo.parse_goals(omega["state_before"])
    assert goal.assumptions == [lean_dojo.Declaration("n", "Nat"), lean_dojo.Declaration("this", "n < n + 1")]
    assert exact["state_after"] == "no goals"


def test_export_of_everything_has_disproofs_and_no_password(space):
    git(space, "remote", "add", "origin", "https://me:secret@example.invalid/proof")
    records = export(space)
    git(space, "remote", "remove", "origin")
    assert {(record["target"], record["proof_type"]) for record in records} == {
        ("root", "prove"),
        ("untrue", "disprove"),
    }
    assert {record["url"] for record in records} == {"https://example.invalid/proof"}


def test_refusals(space, open_leaves):
    def refusal(*arguments):
        return space.json("export", *arguments, code=2)["error"]

    assert "leandojo" in refusal("--format", "pdf", "--output", "x")
    assert "cannot be written" in refusal("untrue", "--format", "leandojo", "--output", "Theorems")
    space.state(later="True")
    with pytest.raises(BadInput, match="lemmata snapshot"):
        open_leaves("later", folder=space.root)
    space.prove("later", "trivial")
    assert "is not committed" in refusal("--format", "leandojo", "--output", "x")
