"""A file that cannot be registered is refused with the cause, leaves no trace, and lets its batch go on."""

import json
from pathlib import Path

import pytest

from lemmata.client.workspace.sync import Syncer

GOOD = "theorem good : True := sorry\n"
MISTYPED = {
    "Std.Data.HashMpa": "library.\nDid you mean `Std.Data.HashMap`?",
    "std.data.hashmap": "`Std.Data.HashMap`?",
    "Lean.Data.Json.Elaborate": "`Lean.Data.Json.Elab`?",
    "Lean.RBMap": "`Lean.Data.RBMap`?",
    "Laen": "`Lean`?",
    "Mathlib.Tactic": "library.\nCorrect the import, or add its package",
    "Definitions.Def_takn": "`Definitions.Def_taken`? If not, register it first.",
    "Theorems.Thm_A.b": "`Theorems.Thm_A_b`?",
    "Theorems.taken": "`Definitions.Def_taken`?",
    "Thm_a_b": "`Theorems.Thm_A_b`?",
    "Theorems.Thm_nothing_like_it": "library.\nRegister it first.",
}
# For each file: its text, the reason, and what the message must mention.
REFUSED = {
    "syntax": ("theorem broken : := sorry", "compile_error", "1:16"),
    "auto_implicit": ("theorem loose : n = n := sorry", "compile_error", "`n`"),
    "empty": ("", "no_statement", "sorry"),
    "proved": ("theorem proved : True := trivial", "no_statement", "sorry"),
    "example": ("example : True := sorry", "no_statement", "theorem"),
    "several": ("theorem one : True := sorry\ntheorem two : True := sorry", "several_statements", "one, two"),
    "sorry_in_type": ("theorem vague : (sorry : Nat) = 1 := sorry", "sorry_in_type", "vague"),
    "sorry_in_binder": ("theorem vague (h : (⟨0, by sorry⟩ : Fin 0).1 = 0) : True := sorry", "sorry_in_type", "vague"),
    "defines": ("def own := 1\ntheorem uses : own = 1 := sorry", "statement_defines", "Definitions/"),
    "instance": (
        "instance : Add Bool := ⟨or⟩\ntheorem t : true + true = true := sorry",
        "statement_defines",
        "instAdd",
    ),
    "inductive": ("inductive Own | a\ntheorem uses : Own.a = .a := sorry", "statement_defines", "Own"),
    "private": ("private theorem secret : True := sorry", "private_statement", "private"),
    "private_in_module": ("module\ntheorem secret : True := sorry", "private_statement", "public theorem"),
    "axiom": ("axiom cheat : False\ntheorem honest : True := sorry", "declares_axiom", "cheat"),
    "prelude": ("prelude\ntheorem early : True := sorry", "prelude", "prelude"),
    "unknown_statement": ("import Theorems.Thm_absent\ntheorem t : True := sorry", "unknown_import", "Thm_absent"),
    "unknown_library": ("import Absent.Basic\ntheorem t : True := sorry", "unknown_import", "Absent.Basic"),
    "library_name": ("theorem Nat.add_comm : True := sorry", "compile_error", "already"),
    "same_name": ("theorem A.b : 2 = 2 := sorry", "name_taken", "A.b"),
    "same_slug": ("theorem A_b : 1 = 1 := sorry", "slug_taken", "A.b"),
    "long_name": (f"theorem {'x' * 300} : True := sorry", "unusable_name", "shorter"),
    "Def_sorry": ("def unknown : Nat := sorry", "sorry_in_definition", "unknown"),
    "Def_answer": ("abbrev answer : Nat := sorry", "sorry_in_definition", "∃ answer"),
    "answer": ("abbrev answer : Nat := sorry\ntheorem t : 6 * 7 = answer := sorry", "several_statements", "∃ answer"),
    "answer_alone": ("abbrev answer : Nat := sorry", "no_statement", "∃ answer"),
    "answer_in_type": ("theorem t : 6 * 7 = sorry := sorry", "sorry_in_type", "∃ answer"),
    **{
        f"mistyped_{number}": (f"import {written}\ntheorem t : True := sorry", "unknown_import", advice)
        for number, (written, advice) in enumerate(MISTYPED.items())
    },
    "Def_axiom": ("axiom cheat : False", "declares_axiom", "cheat"),
    "Def_taken": ("def other := 2", "name_taken", "taken"),
    "latin1": ("\n-- Gödel\ntheorem old : True := sorry".encode("latin-1"), "bad_input", "UTF-8 text (line 2)"),
    "utf16": ("theorem wide : True := sorry".encode("utf-16"), "bad_input", "UTF-8"),
    "large": (f"-- {'x' * 2**20}\ntheorem large : True := sorry", "bad_input", "source_mb"),
    "huge": (f"-- {'x' * 2**22}\ntheorem huge : True := sorry", "bad_input", "source_mb"),
}


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(source_mb=1)
    space.write("Definitions/Def_taken.lean", "def taken := 1\n")
    space.state(**{"A.b": "1 = 1"})
    return space


@pytest.fixture(scope="module")
def batch(space):
    files = [space.write(f"drafts/{name}.lean", text) for name, (text, _, _) in REFUSED.items()]
    return space.json("add", *files, "drafts/absent.lean", space.write("drafts/good.lean", GOOD), code=2)


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_the_cause(batch, name):
    _, reason, mention = REFUSED[name]
    [refusal] = [refusal for refusal in batch["refused"] if refusal["file"] == f"drafts/{name}.lean"]
    assert refusal["reason"] == reason, refusal["error_message"]
    assert mention in refusal["error_message"]


def test_the_rest_of_the_batch_is_registered_and_nothing_else_is_written(space, batch):
    assert [job["name"] for job in batch["registered"]] == ["good"]
    assert len(batch["refused"]) == len(REFUSED) + 1
    written = {path.name for folder in ("Definitions", "Theorems") for path in (space.root / folder).glob("*.lean")}
    assert written == {"Def_taken.lean", "Thm_A_b.lean", "Thm_good.lean"}
    assert {Path(file.path).name for file in space.client.registered_files().files} == written


def test_a_file_in_theorems_must_be_named_after_its_theorem(space):
    misnamed = space.write("Theorems/Thm_wrong.lean", "theorem Right.name : True := sorry\n")
    [refusal] = space.sync().refused
    misnamed.unlink()
    assert refusal.reason == "misnamed"
    assert "Theorems/Thm_Right_name.lean" in refusal.error_message


def test_an_unregistered_file_is_not_overwritten(space):
    draft = space.write("Theorems/Thm_draft.lean", "-- hours of work\n")
    rival = space.write("rival.lean", "theorem draft : True := sorry\n")
    [refusal] = Syncer(space.client, space.root).add([rival]).refused
    assert (refusal.reason, draft.read_text()) == ("path_taken", "-- hours of work\n")
    draft.unlink()


def test_a_refusal_is_cut_unless_all_of_it_is_asked_for(space):
    noisy = space.write("noisy.lean", "#eval (throw (.userError (\"\".pushn 'x' 15000)) : IO Unit)\n" * 2)
    printed = space.cli("add", noisy, "--json").stdout
    assert len(printed.encode()) < 8192 and "--full" in json.loads(printed)["refused"][0]["truncated"]
    [whole] = Syncer(space.client, space.root, full=True).add([noisy]).refused
    assert whole.error_message.count("x" * 15000) == 2 and not whole.truncated
