"""The other things that people import: loose files, odd projects, and Prove2Me's folders."""

import codecs
import json

import pytest

from lemmata import wire
from lemmata.client.importing import import_lean
from lemmata.client.transport.base import Body
from lemmata.errors import BadInput
from tests.support import Space


@pytest.fixture(scope="module")
def space(new_shared_space):
    return new_shared_space().init()


@pytest.fixture
def source(tmp_path):
    return Space(tmp_path)


def outcomes(imported):
    return {item.name: (item.outcome, item.reason) for item in imported.items}


def test_a_file_as_windows_saves_it(space, source):
    text = "namespace A.B\r\ntheorem one : 1 = 1 := by\r\n  rfl\r\nend B\r\ntheorem two : 1 = 1 := B.one\r\nend A"
    done = space.cli("import", source.write("my notes.v2.lean", codecs.BOM_UTF8 + text.encode()))
    assert (done.returncode, done.stdout) == (0, "2 theorems: 2 Proved\n0 definitions\n")
    assert space.client.theorem("A.two").status == "Proved"


def test_a_statement_whose_type_would_change_is_not_registered(space, source):
    # The `attribute` command is lost with `unused`, and then another coercion is found.
    file = source.write(
        "Drift.lean",
        """
        structure Weight where
          grams : Nat
        instance nothing : Coe Weight Nat := ⟨fun _ => 0⟩
        @[reducible] def heavy : Coe Weight Nat := ⟨fun w => w.grams⟩
        def gap : Empty := sorry
        @[instance_reducible] def unused : Inhabited Nat := ⟨gap.elim⟩
        attribute [instance] heavy unused
        theorem weighs (w : Weight) : (w : Nat) = w.grams := by sorry
        """,
    )
    found = outcomes(import_lean(space.client, file))
    assert found["weighs"] == ("lost", "type_differs")
    assert "Thm_weighs.lean" not in [path.name for path in (space.root / "Theorems").iterdir()]


def test_a_librarys_own_keyword_and_a_lemma_that_cannot_be_a_statement(space, source):
    long = "long" * 70
    file = source.write(
        "Own.lean",
        f"""
        -- A notice.

        syntax (name := lemma) declModifiers group("lemma " declId declSig declVal) : command
        @[macro «lemma»] def expand : Lean.Macro := fun stx =>
          let body := (stx[1].setArg 0 (Lean.mkAtomFrom stx[1][0] "theorem")).setKind `Lean.Parser.Command.theorem
          pure ((stx.setArg 1 body).setKind `Lean.Parser.Command.declaration)
        lemma {long} : 3 = 3 := by decide
        lemma short : 3 = 3 := {long}
        """,
    )
    found = outcomes(import_lean(space.client, file))
    assert (found[long], found["short"]) == (("definition", "unusable_name"), ("proved", ""))
    assert (space.root / "Theorems/Thm_short.lean").read_text().startswith("-- A notice.\n\nimport Definitions.")


def test_a_lakefile_in_lean_gives_the_options_and_is_not_run_in_place(space, source):
    source.write(
        "lakefile.lean",
        """
        import Lake
        open Lake DSL
        package deep where leanOptions := #[⟨`maxRecDepth, (2000 : Nat)⟩]
        lean_lib Deep where srcDir := "src"
        """,
    )
    source.write("src/Deep/Base.lean", "def base := 2")
    source.write("src/Deep/Needy.lean", "import Absent.Library")
    source.write("src/Deep/Later.lean", "import Deep.Needy")
    source.write("src/Deep/Old.lean", "-- café".encode("latin-1"))
    source.write("src/Deep.lean", "import Deep.Base\ntheorem base_eq : base = 2 := by decide")
    assert outcomes(import_lean(space.client, source.root)) == {
        "base": ("definition", ""),
        "base_eq": ("proved", ""),
        "Deep.Needy": ("lost", "unknown_import"),
        "src.Deep.Later": ("lost", "needs_lost"),
        "src/Deep/Old.lean": ("lost", "bad_input"),
    }
    assert "set_option maxRecDepth 2000" in (space.root / "Theorems/Thm_base_eq.lean").read_text()
    assert sorted(path.name for path in source.root.iterdir()) == ["lakefile.lean", "src"]
    found = outcomes(import_lean(space.client, source.root / "src/Deep.lean", library=["Deep"]))
    assert found == {"src.Deep": ("lost", "unknown_import")}


def test_bad_input(space, source):
    source.write("A.lean", "import B")
    source.write("B.lean", "import A")
    (source.root / "empty").mkdir()
    for path, message in [
        (source.root, "import each other"),
        (source.root / "missing.lean", "There is no file"),
        (source.root / "empty", "no Lean files"),
        (source.write("notes.txt", ""), "not a .lean file"),
    ]:
        with pytest.raises(BadInput, match=message):
            import_lean(space.client, path)
    assert "There is no file" in space.json("import", "missing.lean", code=2)["error"]
    with pytest.raises(BadInput, match="cannot be the name of a module"):
        body = Body.json(wire.ImportRequest([wire.ImportFile("../x", "x.lean", "")]))
        space.client.transport.call("POST", "/import", wire.Imported, body)


def test_a_prove2me_snapshot(space, source):
    def state(name, type, header=""):
        source.write(f"envs/new/Theorems/Thm_{name}.lean", f"{header}\ntheorem {name} : {type} := by sorry\n")

    def solve(file, target, kind, body):
        header = f"-- Prove2me | solution 1 for {target}\n-- status  : ACCEPTED   ({kind})\n\n" if target else ""
        source.write(f"envs/new/Solutions/Sol_{file}.lean", f"{header}{body}\n")

    environments = [{"dir": "old", "is_default": False}, {"dir": "new", "is_default": True}]
    source.write("MANIFEST.json", json.dumps({"environments": environments}))
    source.write("envs/old/Theorems/Thm_outdated.lean", "theorem outdated : True := by sorry")
    source.write("envs/new/Definitions/Def_ten.lean", "def ten := 10")
    state("step", "ten = 10", "import Definitions.Def_ten")
    state("step_2", "ten = 10 ∧ True", "import Definitions.Def_ten")
    state("untrue", "1 = 2")
    state("broken", "nonsense")
    solve("step", "step", "prove", "import Definitions.Def_ten\ntheorem solution : ten = 10 := rfl")
    solve("step_2", "step", "prove", "import Definitions.Def_ten\ntheorem solution : ten = 10 := by decide")
    solve("step_3", "", "", "import Definitions.Def_ten\ntheorem solution : ten = 10 := by simp [ten]")
    solve("step_4", "step", "prove", "theorem solution : True := trivial")
    solve("untrue", "untrue", "disprove", "theorem solution : ¬1 = 2 := by decide")
    state("goal", "True")
    solve("goal", "goal", "prove", "import Theorems.Thm_step_2\ntheorem solution : True := step_2.2")

    part = import_lean(space.client, source.root / "envs/new/Theorems/Thm_goal.lean")
    assert outcomes(part) == {"ten": ("definition", ""), "goal": ("sketch", ""), "step_2": ("leaf", "")}

    whole = import_lean(space.client, source.root)
    assert whole.theorems == {"proved": 1, "disproved": 1, "sketch": 1, "leaf": 1, "lost": 1}
    assert {item.file: item.reason for item in whole.items if item.reason} == {
        "Solutions/Sol_step_4.lean": "wrong_type",
        "Theorems/Thm_broken.lean": "compile_error",
    }
    assert import_lean(space.client, source.root) == whole
    (source.root / "MANIFEST.json").unlink()
    with pytest.raises(BadInput, match="Give one of envs/new, envs/old"):
        import_lean(space.client, source.root)
    (source.root / "envs/old/Theorems/Thm_outdated.lean").unlink()
    assert import_lean(space.client, source.root) == whole
    (source.root / "download").mkdir()
    (source.root / "envs").rename(source.root / "download/envs")
    assert import_lean(space.client, source.root) == whole
    source.write("Beside.lean", "theorem beside : True := sorry")
    mixed = import_lean(space.client, source.root, dry_run=True)
    assert {item.name: item.outcome for item in mixed.items} == {"download/envs/new": "lost", "beside": "leaf"}
    verdicts = [submission.status for submission in space.client.submissions_of("step").submissions]
    assert verdicts == ["WA", "ACCEPTED", "ACCEPTED", "ACCEPTED"]


def test_no_proof_of_a_file_is_judged_until_its_holes_are_stated(space, source):
    """Otherwise a hole would take an earlier theorem or get its own, as that theorem's verdict came sooner or later."""
    text = """
        theorem timely (n : Nat) : n + 41 = 41 + n := Nat.add_comm _ _
        theorem holed (n : Nat) (h : 0 < n) : n + 41 = 41 + n ∧ True := ⟨sorry, trivial⟩
        """
    found = outcomes(import_lean(space.client, source.write("Timely.lean", text)))
    assert (found["timely"][0], found["holed"][0]) == ("proved", "sketch")
    events = space.client.events(after=0, seconds=0)
    types = [event.type for event in events if event.theorem_name.startswith(("timely", "holed"))]
    assert types[:4] == ["registered", "registered", "registered", "submitted"]
