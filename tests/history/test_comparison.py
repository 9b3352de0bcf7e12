"""Which changes of the library the judge calls harmless. One bump makes them all."""

import pytest

from tests.history.bumps import locked_meanings, with_library

BEFORE = r"""
notation "LIMIT" => (5 : Nat)
notation "WORLD" => Type
notation "ROUTE" => (Nat.lt_succ_self 2)
def former : Nat := 1
notation "RENAMED" => former
macro "PICK" n:term : term => `(match $n:term with | 0 => 1 | _ + 1 => 2)
macro "STEP" n:term : term => `(match $n:term with | 0 => 1 | 1 => 2 | _ => 3)
macro "declare" name:ident : command => `(opaque $name : Nat := 1)
macro "colours" name:ident a:ident b:ident : command => `(inductive $name where | $a:ident | $b:ident)
macro "lift" name:ident : command => `(def $name.{u, v} (a : Type u) (b : Type v) := a × b)
"""
AFTER = r"""
instance shortcut : Div Nat := inferInstance
notation "LIMIT" => (1 : Nat)
notation "WORLD" => Type 1
macro "ROUTE" : term => `(by omega)
def latter : Nat := 1
notation "RENAMED" => latter
macro "PICK" n:term : term => `(Nat.casesOn (motive := fun _ => Nat) $n 1 fun _ => 2)
macro "STEP" n:term : term => `(match $n:term with | 0 => 1 | 2 => 2 | _ => 3)
macro "declare" name:ident : command => `(def $name : Nat := 1)
macro "colours" name:ident a:ident b:ident : command => `(inductive $name where | $b:ident | $a:ident)
macro "lift" name:ident : command => `(def $name.{v, u} (a : Type u) (b : Type v) := a × b)
"""
HARMLESS = {
    "half": "def half (n : Nat) := n / 2\ntheorem half_le (n : Nat) : half n ≤ n := Nat.div_le_self n 2",
    "recursive": "def total : Nat → Nat\n  | 0 => 0\n  | n + 1 => total n + n / 2",
    "founded": "def steps (n : Nat) : Nat := if h : n = 0 then 0 else steps (n - 1) + n / 2\ntermination_by n",
    "record": "structure Even.{u} (α : Type u) where\n  item : α\n  n : Nat\n  even : n / 2 * 2 = n",
    "sealed": "opaque sealed : Nat := 8 / 2",
    "proof_added": "def two : Fin 3 := ⟨2, ROUTE⟩",
    "matcher_gone": "def pick (n : Nat) : Nat := PICK n",
}
CHANGED = {
    "value": ("def bound := LIMIT + 2\ndef spared := 4 / 2", "bound", "value"),
    "hidden": ("opaque hidden : Nat := LIMIT", "hidden", "value"),
    "instance": (
        "structure Box where\ninstance : Inhabited (Box × Nat) := ⟨⟨⟩, LIMIT⟩",
        "instInhabitedProdBoxNat",
        "value",
    ),
    "constructor": ("inductive Small : Nat → Prop | mk : Small LIMIT", "Small.mk", "type"),
    "order": ("colours Colour red green", "Colour", "form"),
    "kind": ("declare secret", "secret", "form"),
    "sort": ("def World := WORLD", "World", "type"),
    "universes": ("lift Both", "Both", "type"),
    "matcher": ("def step (n : Nat) : Nat := STEP n", "step", "value"),
    "recursion": ("def climb : Nat → Nat\n  | 0 => LIMIT\n  | n + 1 => climb n + 2", "climb", "value"),
    "named_like_a_helper": ("def match_1 := LIMIT", "match_1", "value"),
    "gone": ("def one := RENAMED", "one", "value"),
}
STATEMENTS = {
    "halved": "import Definitions.Def_half\n∀ n, half n = n / 2",
    "bounded": "import Definitions.Def_value\n0 < bound",
    "beside": "import Definitions.Def_value\nspared = 2",
    "large": "∃ n, LIMIT < n",
    "chosen": "import Theorems.Thm_large\n0 < Classical.choose large",
    "chosen_again": "import Theorems.Thm_chosen\n(⟨0, chosen⟩ : Fin _).val = 0",
}


@pytest.fixture(scope="module")
def bump(new_shared_space):
    definitions = HARMLESS | {name: text for name, (text, *_) in CHANGED.items()}
    space = with_library(new_shared_space().init(), BEFORE, definitions, STATEMENTS)
    assert space.prove("halved", "fun _ => rfl", header="import Definitions.Def_half").status == "ACCEPTED"
    space.before = locked_meanings(space)
    space.write("Base.lean", AFTER)
    space.result = space.client.recheck()
    space.changes = {change.name: change for change in space.result.changed_statements}
    assert space.result.broken_statements == []
    return space


def test_what_the_kernel_finds_equal_is_recorded_and_its_proofs_pass(bump):
    assert sorted(bump.result.equivalent_statements) == sorted([*HARMLESS, "halved"])
    recorded = {name for name, meaning in locked_meanings(bump).items() if meaning != bump.before[name]}
    assert recorded == {*HARMLESS, "halved"}
    assert (bump.result.still_good, bump.result.broken) == (1, [])
    assert bump.client.theorem("halved").status == "Proved"


@pytest.mark.parametrize("name", CHANGED)
def test_a_real_change_is_found_in_its_declaration(bump, name):
    assert CHANGED[name][1:] in [(found.declaration, found.part) for found in bump.changes[name].differences]


@pytest.mark.parametrize("name", ["value", "recursion", "large"])
def test_the_part_that_differs_is_picked_out(bump, name):
    (difference,) = bump.changes[name].differences
    assert [(place.old, place.new) for place in difference.places] == [("5", "1")]


def test_an_old_term_that_names_a_lost_constant_says_so(bump):
    (difference,) = bump.changes["gone"].differences
    assert (difference.old, difference.new) == ("former", "latter")
    assert "unknown constant" in difference.error


def test_a_change_reaches_all_that_uses_it_and_nothing_else(bump):
    resting = {name: change.rests_on for name, change in bump.changes.items() if name not in CHANGED}
    assert resting == {"large": [], "bounded": ["bound"], "chosen": ["large"], "chosen_again": ["chosen", "large"]}
    assert [(file.name, file.waits_for) for file in bump.result.waiting_statements] == [("beside", ["value"])]
