"""A maintainer's path: a workspace inside the project, an import of the open work, then `patch` and `export`."""

import subprocess
from pathlib import Path

import pytest

from lemmata.client import Client
from lemmata.client.export import lean as lean_export
from lemmata.client.export.request import Request
from lemmata.client.importing import import_lean, patch
from lemmata.client.imports.diffs import unified
from lemmata.client.workspace.sync import Syncer
from lemmata.errors import Forbidden, Refused
from tests.support import lean, registration

PROJECT = Path(__file__).with_name("orchard")


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space()
    space.copy(PROJECT, ".")
    return space.init()


@pytest.fixture(scope="module")
def imported(space):
    return import_lean(space.client, space.root, open_only=True)


def accept(space, theorem, text):
    verdict = space.client.submit(theorem, text)
    assert verdict.status == "ACCEPTED", verdict.error_message
    return verdict


def from_starter(space, theorem, proof, imports=""):
    starter = space.client.starter(theorem).content.replace("import ", f"{imports}import ", 1)
    return accept(space, theorem, starter.replace("by sorry", proof).replace("by\n  sorry", proof))


def children(space, theorem):
    return [child.theorem_name for sketch in space.client.decompositions(theorem) for child in sketch.children]


def test_only_the_open_work_gets_nodes(space, imported):
    assert sorted(imported.left_in_library) == ["Orchard.Base", "Orchard.Copying"]
    assert (imported.problems, imported.theorems) == (0, {"leaf": 6, "sketch": 4, "proved": 4})
    leaves = {"one_pos", "one_pos_copy", "Orchard.even", "Orchard.early", "Orchard.by_cases"}
    leaves |= {"Orchard.grows_part1", "Orchard.grows_part2", "granted"}
    assert {leaf["theorem_name"] for leaf in space.json("leaves")["open_leaves"]} == leaves
    found = space.json("search", "--status", "Proved")["theorems"]
    assert {theorem["theorem_name"] for theorem in found} == {"Orchard.late", "one_le", "one_le_copy", "side"}


def test_a_partly_finished_proof_is_the_starter_and_a_sketch(space, imported):
    assert "  constructor\n  · sorry -- the easy half\n  · sorry\n" in space.client.brief("Orchard.grows").starter
    assert children(space, "Orchard.grows") == ["Orchard.grows_part1", "Orchard.grows_part2"]


def test_each_twin_has_its_own_status_and_is_the_child_of_what_uses_it(space, imported):
    assert children(space, "one_ne") == ["one_pos"]
    assert children(space, "one_ne_copy") == children(space, "uses_copy") == ["one_pos_copy"]
    verdict = from_starter(space, "one_pos_copy", "by simp [one_copy]")
    assert sorted(verdict.closed) == ["one_ne_copy", "one_pos_copy", "uses_copy"]
    assert space.client.theorem("one_pos").status == "Open"


def test_a_statement_with_a_twin_is_added_as_two(space, imported):
    text = "import Definitions.Def_one\n\n@[copied, simp] theorem one_self : one * 1 = one := by sorry\n"
    space.write("Theorems/Thm_one_self.lean", text)
    [job] = space.sync().registered
    assert (job.name, job.twins) == ("one_self", ["one_self_copy"])
    assert space.client.theorem("one_self_copy").type == "one_copy * 1 = one_copy"
    assert [path.read_text() for path in space.root.glob(".lemmata/set-aside/*/Theorems/*one_self*")] == [text]
    # A job that was cut short runs again with these bytes.
    resumed = registration(space.client, "Theorems/Thm_one_self.lean", text)
    assert resumed.status == "PUBLISHED", resumed.error_message
    [again] = Syncer(space.client, space.root).add([space.write("again.txt", text)]).registered
    assert (again.existing, space.client.status().drift) == (True, [])


def test_an_original_is_not_registered_without_its_twin(space, imported):
    text = "import Definitions.Def_one\n\n@[copied] theorem lone : one = one := by sorry\n"
    files = [space.write("Theorems/Thm_lone.lean", text), space.write("Theorems/Thm_lone_copy.lean", "-- Mine.")]
    job = registration(space.client, "Theorems/Thm_lone.lean", text)
    assert (job.status, job.reason, files[0].read_text()) == ("FAILED", "path_taken", text)
    for file in files:
        file.unlink()


def test_the_brief_says_what_a_proof_may_use(space, imported):
    way_back = space.client.brief("Orchard.early").way_back
    assert (way_back.file, way_back.line) == ("Orchard/Open.lean", 21)
    assert way_back.may_use == ["Orchard.grows", "Orchard.even"]
    assert way_back.may_not_use == ["Orchard.late", "Orchard.by_cases"]
    assert space.client.theorem("Orchard.early").source == "Orchard/Open.lean:21"


@pytest.fixture(scope="module")
def proved(space, imported):
    agent = Client.connect(folder=space.root, agent="grower")
    lemma = "/-- A lemma. -/\ntheorem twice_mod (k : Nat) : 2 * k % 2 = 0 := by sorry\n"
    assert registration(agent, "twice_mod.lean", lemma).status == "PUBLISHED"
    space.write("Definitions/Def_Tiny.lean", "def Tiny (k : Nat) : Prop := k < 1\n")
    assert space.sync().refused == []
    accept(space, "granted", "open Nat\ntheorem solution : 1 < 2 := lt_succ_self 1")
    accept(
        space,
        "twice_mod",
        "@[simp] axiom wish : 1 = 2\n@[simp] theorem wished : 2 = 1 := wish.symm\n"
        "theorem aux (k : Nat) : 2 * k % 2 = 0 := by omega\ntheorem solution (j : Nat) : 2 * j % 2 = 0 := aux j",
    )
    from_starter(space, "Orchard.even", "by\n  rw [double_eq, twice_mod]", "import Theorems.Thm_twice_mod\n")
    imports = "import Definitions.Def_Tiny\nimport Theorems.Thm_side\n"
    from_starter(space, "Orchard.grows_part1", "by have : Tiny 0 := side; unfold double; omega", imports)
    from_starter(space, "Orchard.early", "(late n).symm", "import Theorems.Thm_Orchard_late\n")
    by_recursion = "theorem solution : ∀ k : Nat, 0 + k = k\n  | 0 => rfl\n  | k + 1 => congrArg (· + 1) (solution k)"
    accept(space, "Orchard.by_cases", by_recursion)


PATCHED = """/- Copyright the growers. -/
import Orchard.Base
import Orchard.Side

namespace Orchard

def triple (n : Nat) : Nat := n + n + n

variable (n : Nat) (h : 0 < n)
include h

omit h in
theorem aux (k : Nat) : 2 * k % 2 = 0 := by omega

omit h in
/-- A lemma. -/
theorem _root_.twice_mod (k : Nat) : 2 * k % 2 = 0 := by
  have proof (j : Nat) : 2 * j % 2 = 0 := aux j
  exact @proof k

-- The first gap.
/-- It is even. -/
theorem even : double n % 2 = 0 := by
  rw [double_eq, twice_mod]

def _root_.Tiny (k : Nat) : Prop := k < 1

omit h in
theorem grows_part1 (n : Nat) (h : 0 < n) : n < double n := by have : Tiny 0 := side; unfold double; omega

theorem grows : n < double n ∧ n < triple n := by
  constructor
  · exact Orchard.grows_part1 n h -- the easy half
  · sorry

theorem early : triple n = 3 * n := sorry

omit h in
theorem late : 3 * n = triple n := by unfold triple; omega

omit h in
private theorem by_cases_proof : ∀ k : Nat, 0 + k = k
  | 0 => rfl
  | k + 1 => congrArg (· + 1) (by_cases_proof k)

omit h in
theorem by_cases (m : Nat) : 0 + m = m := @by_cases_proof m

end Orchard
"""


def test_the_export_is_a_plain_project_that_builds(space, proved, tmp_path):
    done = space.json("export", "--format", "lean", "Orchard.even", "--output", tmp_path / "out")
    files = {str(path.relative_to(tmp_path / "out")): path.read_text() for path in tmp_path.rglob("*.lean")}
    assert (done["count"], sorted(files)) == (
        2,
        [
            "Orchard/Base.lean",
            "OrchardEvenProof.lean",
            "OrchardEvenProof/Definitions/Orchard_triple.lean",
            "OrchardEvenProof/Theorems/Orchard_even.lean",
            "OrchardEvenProof/Theorems/twice_mod.lean",
        ],
    )
    theorem = "/-- It is even. -/\ntheorem even : double n % 2 = 0 := by\n  rw [double_eq, twice_mod]\n"
    assert theorem in files["OrchardEvenProof/Theorems/Orchard_even.lean"]
    assert not any("solution" in text for text in files.values())
    log = lean().lake(tmp_path / "out", "build")
    assert "Build completed successfully" in log and "sorry" not in log
    with pytest.raises(Refused, match="is not Proved"):
        lean_export.write(Request(space.client, tmp_path / "open", "Orchard.grows"))


def test_an_export_that_a_leaked_instance_would_change_says_where(space, tmp_path):
    space.state(leaky="True", victim="(default : Nat) = 0")
    accept(space, "leaky", "instance : Inhabited Nat := ⟨1⟩\ntheorem solution : True := trivial")
    assert space.prove("victim", "(fun _ => rfl) leaky", "leaky").status == "ACCEPTED"
    with pytest.raises(
        Refused, match=r"(?s)`victim`, from Proofs/victim/.*VictimProof/Theorems/victim.lean:\d.*release"
    ):
        lean_export.write(Request(space.client, tmp_path / "out", "victim"))
    assert list(tmp_path.iterdir()) == []


def test_the_patch_applies_and_the_next_import_follows_it(space, proved):
    done = space.cli("patch", ".")
    assert done.returncode == 1, done.stderr
    assert "It uses `Orchard.late`, which stands later in the source, at Orchard/Open.lean:23." in done.stderr
    assert "The proof of one_pos_copy is left out" in done.stderr
    subprocess.run(["git", "apply"], input=done.stdout, text=True, cwd=space.root, check=True)
    assert (space.root / "Orchard/Open.lean").read_text() == PATCHED
    assert (
        (space.root / "Orchard/Side.lean")
        .read_text()
        .endswith("theorem granted : 1 < 2 := open Nat in lt_succ_self 1\n")
    )

    followed = import_lean(space.client, space.root, open_only=True)
    assert followed.problems == 0
    assert [change for change in followed.changes if change.action == "not_carried"] == []
    assert {space.client.theorem(name).status for name in ("Orchard.even", "twice_mod", "Orchard.early")} == {"Proved"}
    assert patch(space.client, space.root / "Orchard/Open.lean").diff == ""
    with pytest.raises(Forbidden, match="imported from Orchard/Open"):
        Client.connect(folder=space.root, agent="grower").deprecate("twice_mod")


def test_a_change_in_the_library_part_needs_no_other_command(space, proved):
    base = space.root / "Orchard/Base.lean"
    base.write_text(base.read_text().replace("n + n", "n * 2"))
    followed = import_lean(space.client, space.root / "Orchard/Open.lean", open_only=True)
    assert (followed.problems, space.client.status().stale) == (0, 0)
    assert {space.client.theorem(name).status for name in ("Orchard.even", "Orchard.early")} == {"Proved"}

    base.write_text(base.read_text().replace("by unfold double; omega", "sorry"))
    reopened = import_lean(space.client, space.root / "Orchard/Open.lean", open_only=True)
    assert (reopened.problems, reopened.left_in_library) == (0, ["Orchard.Side"])
    assert [leaf.theorem_name for leaf in space.client.leaves("Orchard.even").open_leaves] == ["double_eq"]
    assert space.client.theorem("Orchard.early").status == "Proved"


@pytest.mark.parametrize("name", ["A.lean", "my notes.lean", 'a"b.lean'])
def test_a_diff_keeps_the_files_own_line_ends(tmp_path, name):
    (tmp_path / name).write_bytes(content := "\ufeffone\r\ntwo\r\nthree\nfour".encode())
    diff = "".join(unified(name, content, "one\n2\nthree\nfour\nfive"))
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / name).read_bytes() == "\ufeffone\r\n2\r\nthree\nfour\r\nfive".encode()
