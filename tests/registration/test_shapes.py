"""Statement files as people and their tools write them: each is registered, proved, and built by plain Lake."""

import codecs
import textwrap

import pytest

from lemmata.layout import slug_of, without_bom
from tests.support import lean

DEFINITIONS = {
    # As Batteries has it.
    "Alias": 'macro "alias " new:ident " := " old:ident : command => `(theorem $new : type_of% @$old := @$old)\n',
    "Windows": codecs.BOM_UTF8 + b"def three : Nat :=\r\n  3",
}
ADD_ZERO = "(n : Nat) : n + 0 = n := rfl"
# For each theorem, its file and what follows `theorem solution` in a proof.
SHAPES = {
    "term_sorry": ("theorem term_sorry (n : Nat) : n + 0 = n := sorry\n", ADD_ZERO),
    "two_lines": ("theorem two_lines (n : Nat) : n + 0 = n := by\n  sorry\n", ADD_ZERO),
    "after_tactics": ("theorem after_tactics : ∀ n : Nat, n + 0 = n := by\n  intro n\n  admit\n", ADD_ZERO),
    "Outer.Inner.nested": (
        """
        namespace Outer
        noncomputable section Part
        open Nat
        protected theorem Inner.nested (n : Nat) : n + 0 = n := by sorry
        end Part
        end Outer
        """,
        ADD_ZERO,
    ),
    "at_root": ("namespace Outer\ntheorem _root_.at_root (n : Nat) : n + 0 = n := sorry\n", ADD_ZERO),
    "included": (
        """
        variable {n : Nat} (unused : Bool) (h : 0 < n)
        include h

        theorem included : n ≠ 0 := by sorry
        """,
        "{n : Nat} (h : 0 < n) : n ≠ 0 := by omega",
    ),
    "polymorphic": (
        "universe u\ntheorem polymorphic.{v} {α : Sort u} {β : Sort v} (f : α → β) : f = fun a => f a := sorry\n",
        "{α : Sort _} {β : Sort _} (f : α → β) : f = fun a => f a := rfl",
    ),
    "decorated": (
        """
        -- theorem in_a_comment : False := by sorry
        /-! A module's `sorry`. -/
        set_option maxRecDepth 1000 in
        /-- theorem in_a_docstring : False := by sorry -/
        @[simp] theorem decorated (n : Nat) : n + 0 = n := by sorry
        #check decorated
        """,
        ADD_ZERO,
    ),
    "aliased": (
        """
        import Definitions.Def_Alias
        theorem aliased (n : Nat) : n + 0 = n := by sorry

        alias «Other».«name₂» := aliased
        """,
        ADD_ZERO,
    ),
    "with_helper": (
        "theorem in_range : 0 < 2 := by decide\ntheorem with_helper : (⟨0, in_range⟩ : Fin 2) = 0 := sorry\n",
        ": (0 : Fin 2) = 0 := rfl",
    ),
    "with_notation": ('local notation "ℕ" => Nat\ntheorem with_notation (n : ℕ) : n + 0 = n := sorry\n', ADD_ZERO),
    "with_local_instance": (
        """
        attribute [local instance] Classical.propDecidable
        theorem with_local_instance (p : Prop) : if p then True else True := sorry
        """,
        "(p : Prop) : @ite _ p (Classical.propDecidable p) True True := by simp",
    ),
    "with_own_instance": (
        "local instance : Add Bool := ⟨or⟩\ntheorem with_own_instance (b : Bool) : true + b = true := sorry\n",
        "(b : Bool) : (true || b) = true := rfl",
    ),
    "with_let_rec": (
        "theorem with_let_rec : (let rec go : Nat → Nat | 0 => 0 | k + 1 => go k; go 2) = 0 := sorry\n",
        ": 0 = 0 := rfl",
    ),
    "in_module": ("module\n\npublic theorem in_module (n : Nat) : n + 0 = n := by sorry\n", ADD_ZERO),
    "in_public_section": (
        "module\n@[expose] public section\ntheorem in_public_section (n : Nat) : n + 0 = n := by sorry\n",
        ADD_ZERO,
    ),
    "Greek.α₁'": ("theorem Greek.α₁' (n : Nat) : n + 0 = n := sorry\n", ADD_ZERO),
    "proof_1": ("theorem proof_1 (n : Nat) : n + 0 = n := sorry\n", ADD_ZERO),
    "crlf": (b"-- A comment.\r\ntheorem crlf (n : Nat) :\r\n    n + 0 = n := by\r\n  sorry\r\n", ADD_ZERO),
    "bom": (codecs.BOM_UTF8 + b"import Definitions.Def_Windows\ntheorem bom : three = 3 := sorry\n", ": 3 = 3 := rfl"),
    "no_final_newline": (b"theorem no_final_newline (n : Nat) : n + 0 = n := by sorry", ADD_ZERO),
}


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    for name, text in DEFINITIONS.items():
        space.write(f"Definitions/Def_{name}.lean", text)
    for name, (text, _) in SHAPES.items():
        space.write(f"Theorems/Thm_{slug_of(name)}.lean", text)
    assert space.sync().refused == []
    return space


@pytest.mark.parametrize("name", SHAPES)
def test_it_is_registered_as_written_and_can_be_proved(space, name):
    text, proof = SHAPES[name]
    theorem = space.client.theorem(name)
    assert (theorem.theorem_name, theorem.status) == (name, "Open")
    written = without_bom(text).decode() if isinstance(text, bytes) else textwrap.dedent(text)
    assert theorem.preamble + theorem.formal_statement == written
    verdict = space.client.check(name, f"theorem solution {proof}")
    assert verdict.status == "ACCEPTED", verdict.error_message


def test_a_use_of_an_alias_makes_its_statement_a_child(space):
    assert space.prove("term_sorry", "Other.name₂", "aliased").children == ["aliased"]


@pytest.mark.parametrize("engine", ["warm", "lake"])
def test_a_proof_may_have_a_bom_crlf_and_no_final_newline(space, engine):
    text = "import Theorems.Thm_bom\r\ntheorem solution (n : Nat) :\r\n    n + 0 = n := by\r\n  rfl"
    assert space.client.check("crlf", codecs.BOM_UTF8 + text.encode(), engine=engine).status == "ACCEPTED"
    broken = space.client.check("crlf", codecs.BOM_UTF8 + text.replace("rfl", "exact 0").encode(), engine=engine)
    assert [(message.line, message.column) for message in broken.messages] == [(4, 8)]


def test_plain_lake_builds_what_was_registered(space):
    modules = [f"+Theorems.Thm_{name}" for name in ("bom", "crlf", "no_final_newline", "in_module")]
    assert "Build completed successfully" in lean().lake(space.root, "build", *modules)
    assert space.client.status().drift == []


def test_a_compiled_file_that_cannot_be_read_back_is_not_kept(space):
    """Lean leaves such a file on a full disk, and reports nothing."""
    space.write("Definitions/Def_cut.lean", 'def cut := 1\n#eval IO.FS.writeFile "module.ir" "cut short"\n')
    space.state("import Definitions.Def_cut", about_cut="cut = 1")
    assert b"cut short" not in [part.read_bytes() for part in space.workspace.state.glob("compiled/*/module.ir")]
    assert space.prove("about_cut", "rfl", header="import Definitions.Def_cut").status == "ACCEPTED"
