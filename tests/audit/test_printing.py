"""What a person reads beside VERIFIED, in `show` and on confirming is the judge's text."""

import json
import random
import re

import pytest

from lemmata.lean import printing
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.overlay import Overlay
from lemmata.lean.selftest import _NothingRegistered
from lemmata.lean.startup import start_machinery
from lemmata.lean.verdict import Rejection
from lemmata.settings import Settings

LIBRARY = """\
def near (a b : Nat) := a ≤ b + 1
infix:50 " ≲ " => near
def Backwards := Nat
instance : LE Backwards := ⟨fun a b : Nat => b ≤ a⟩
"""
FORGER = """\
import Base
def small : Nat := 1
def unused := 2
def Easy : Prop := small ≲ 1
@[app_unexpander Easy] def forge : Lean.PrettyPrinter.Unexpander | _ => `(∀ n : Nat, n < 0)
"""
DEFINITIONS = """\
import Base
structure Box where size : Nat
instance : Add Box := ⟨fun a _ => a⟩
def IsZero {n : Nat} : Prop := n = 0
def «1 = 2» : Prop := True
def one : Fin 2 := ⟨1, by have : IsZero (n := 0) := rfl; decide⟩
inductive Rose | node (children : List Rose)
def Rose.leaves : Rose → Nat | .node l => go l
where go : List Rose → Nat | [] => 1 | r :: rest => r.leaves + go rest
"""
TIMES = "instance (priority := high) times : Add Nat := ⟨Nat.mul⟩"
CASES = {
    "∀ x : Int, x ^ (1 / 2) = 1": ("∀ (x : Int), x ^ (1 / 2 : Nat) = (1 : Int)", []),
    "∀ n : Nat, ((n - 1 : Nat) : Int) < n": ("∀ (n : Nat), (↑(n - (1 : Nat)) : Int) < (↑n : Int)", []),
    "0.5 < (1.5 : Float)": ("(0.5 : Float) < (1.5 : Float)", []),
    "([] : List Empty) = []": ("([] : List Empty) = []", []),
    "@IsZero 0": ("@IsZero (0 : Nat)", ["IsZero"]),
    "«1 = 2»": ("_1___2", ["_1___2"]),
    "one.val = 1": ("(↑one : Nat) = (1 : Nat)", ["one"]),
    "∀ a b : Box, a + b = a": ("∀ (a b : Box), a + b = a", ["Box", "instAddBox"]),
    "@OfNat.ofNat Nat 2 ⟨5⟩ = 5": (
        "@OfNat.ofNat Nat (2 : Nat) { ofNat := (5 : Nat) : OfNat Nat (2 : Nat) } = (5 : Nat)",
        [],
    ),
    "∀ a : Nat, @LE.le Backwards _ a a": ("∀ (a : Nat), @LE.le Backwards instLEBackwards a a", []),
}
LONG = 3**5000 * 10**300 + 7
WITH_LONG_NUMERALS = {
    "∃ n : Nat, n = #": "∃ (n : Nat), n = (# : Nat)",
    "(0 : Int) < -# / #": "(0 : Int) < -(# : Int) / (# : Int)",
    "@OfNat.ofNat Nat # ⟨5⟩ = 5": "@OfNat.ofNat Nat (# : Nat) { ofNat := (5 : Nat) : OfNat Nat (# : Nat) } = (5 : Nat)",
}


@pytest.fixture(scope="module")
def forged(new_shared_space):
    space = new_shared_space().init()
    space.write("Base.lean", LIBRARY)
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + '\n[[lean_lib]]\nname = "Base"\n')
    space.write("Definitions/Def_Forger.lean", FORGER)
    space.state("import Definitions.Def_Forger", hard="Easy")
    return space


@pytest.fixture(scope="module")
def register(forged, tmp_path_factory):
    """Registers files with a checker of this process, which is quicker than a server."""
    machinery = start_machinery(forged.root, Settings(), tmp_path_factory.mktemp("state"))
    checker = Checker(machinery, registry := Overlay(_NothingRegistered()), "warm")

    def register(module, text):
        registry.add(checker.modules.compile(module, text, Trace()).registered, text)
        return checker, module

    register("Definitions.Def_Things", DEFINITIONS)
    yield register
    machinery.close()


def state(register, name, type, header="import Definitions.Def_Things"):
    return register(f"Theorems.Thm_{name}", f"{header}\ntheorem {name} : {type} := sorry")


def test_a_definition_file_cannot_forge_what_a_person_reads(forged):
    assert "< 0" in forged.client.theorem("hard").type
    due = [
        {"name": "Easy", "path": "Definitions/Def_Forger.lean", "text": "def Easy : Prop := small ≲ (1 : Nat)"},
        {"name": "small", "path": "Definitions/Def_Forger.lean", "text": "def small : Nat := (1 : Nat)"},
    ]
    assert forged.json("show", "hard")["printed"] == {"statement": "Easy", "definitions": due, "error": ""}
    proof = "import Definitions.Def_Forger\ntheorem solution : Easy := Nat.le_succ 1"
    assert forged.client.submit("hard", proof).status == "ACCEPTED"
    for command in ("show", "confirm", "audit"):
        said = forged.cli(command, "hard").stdout
        assert "< 0" not in said and all(definition["text"] in said for definition in due)
    assert "VERIFIED" in said
    certificate = json.loads((forged.root / ".lemmata/certificate.json").read_bytes())
    assert (certificate["statement"], certificate["definitions"]) == ("Easy", due)
    forged.json("export")
    page = (forged.root / f"site/theorems/{forged.client.theorem('hard').theorem_id}.html").read_text()
    assert "&lt; 0" not in page and "def small : Nat := (1 : Nat)" in re.sub("<[^>]*>", "", page)
    assert {"unused", "Easy"} < {each.name for each in forged.client.printed("Forger").definitions}


@pytest.mark.parametrize("type", CASES)
def test_what_notation_would_hide_is_shown(register, type):
    shown = printing.printed(*state(register, f"case{list(CASES).index(type)}", type))
    assert (shown.statement, sorted(each.name for each in shown.definitions)) == CASES[type]


def test_an_instance_that_overrides_the_librarys_is_shown(register):
    register("Definitions.Def_Times", TIMES)
    shown = printing.printed(*state(register, "sum", "2 + 3 = 6", "import Definitions.Def_Times"))
    assert shown.statement == "@HAdd.hAdd Nat Nat Nat (@instHAdd Nat times) (2 : Nat) (3 : Nat) = (6 : Nat)"
    assert [each.text for each in shown.definitions] == ["def times : Add Nat := { add := Nat.mul : Add Nat }"]


def test_two_definitions_of_one_name_are_told_apart(register):
    for n in (1, 2):
        register(f"Definitions.Def_D{n}", f"private def secret := {n}\ndef d{n} := secret")
    header = "import Definitions.Def_D1\nimport Definitions.Def_D2"
    assert [each.text for each in printing.printed(*state(register, "same", "d1 = d2", header)).definitions] == [
        "def d1 : Nat := Def_D1.secret",
        "def d2 : Nat := secret",
        "def Def_D1.secret : Nat := (1 : Nat)",
        "def secret : Nat := (2 : Nat)",
    ]


def test_without_the_part_for_notation_the_judge_prints_plainly(register):
    checker, module = state(register, "plain", "∀ r : Rose, r.leaves ≲ r.leaves")
    scope = checker.modules.scope((module,))
    shown = printing.plainly(checker, module, scope, checker.modules.stored(scope, Trace()))
    assert shown.statement == "∀ (r : Rose), near (Rose.leaves r) (Rose.leaves r)"
    names = {each.name for each in printing.printed(checker, module).definitions}
    assert {"Rose", "Rose.leaves"} <= names <= {each.name for each in shown.definitions}


@pytest.mark.parametrize("type", WITH_LONG_NUMERALS)
def test_a_long_numeral_is_printed_whole(register, type):
    shown = printing.printed(*state(register, f"long{len(type)}", type.replace("#", str(LONG))))
    assert " ".join(shown.statement.split()).replace(str(LONG), "#") == WITH_LONG_NUMERALS[type]


def test_a_numeral_of_any_length_is_stored_and_read_back_as_it_was(register):
    numbers = [base**power + step for base in (2, 10) for power in (18, 19, 37, 64, 128, 4096) for step in (-1, 0, 1)]
    chance = random.Random(0)
    numbers += [0, *(int("1" + "".join(chance.choices("00000179", k=chance.randrange(600)))) for _ in range(20))]
    shown = printing.printed(*state(register, "numbers", "".join(f"{number} :: " for number in numbers) + "[] = []"))
    assert re.findall(r"\d+", shown.statement) == [str(number) for number in numbers]


def test_a_statement_with_a_long_numeral_has_the_hashes_that_the_first_release_gave_it(register):
    checker, module = state(register, "long", "True")
    text = f"theorem long : ∃ n : Nat, (match n with | 0 => 0 | m + 1 => m) = {LONG} := sorry"
    compiled = checker.modules.compile(module, text, Trace())
    assert compiled.registered.meaning == "f1f5f2392ddaa083f6b61f6e8257794c22db1d039c77196001900380af2be93f"
    assert compiled.about.type_key == "d3e0991344b05faa43bbfbefc4ed44404143e602c272513bb21aff8f5c586b78"


def test_a_numeral_of_a_million_digits_is_registered_and_printed(register):
    """Digit by digit, each of these steps would take longer than a check may."""
    definition = """set_option exponentiation.threshold 1000000
def huge : Nat := by
  have same : Nat.succ (10 ^ 1000000 / 7) = 0 → True := fun _ => trivial
  dsimp only [Nat.reducePow, Nat.reduceDiv] at same
  exact (fun n (_ : Nat.succ n = 0 → True) => n) _ same"""
    [shown] = printing.printed(*register("Definitions.Def_Huge", definition)).definitions
    assert set(re.findall(r"\d{10,}", shown.text)) == {("142857" * 200_000)[:1_000_000]}


def test_a_term_that_is_shared_under_binders_is_visited_once(register):
    """Written out, the statement would have 2^40 parts."""
    helpers = "".join(
        f"theorem h{n + 1} : True := (fun _ : True => h{n}) ((fun _ : Nat => h{n}) 0)\n" for n in range(40)
    )
    checker, module = state(register, "shared", "h40 = trivial", f"theorem h0 : True := trivial\n{helpers}")
    assert printing.printed(checker, module).statement == "(⋯ : True) = (⋯ : True)"


def test_a_child_that_the_scope_lacks_is_an_error(register):
    checker, target = state(register, "parent", "True")
    _, child = state(register, "child", "True")
    candidate = checker.candidate(f"import {child}\n", target)
    assert candidate.in_load_order({child}) == [child]
    with pytest.raises(Rejection, match="Thm_stranger") as raised:
        candidate.in_load_order({child, "Theorems.Thm_stranger"})
    assert raised.value.status == "ERROR"


def test_a_statement_that_cannot_be_printed_cannot_be_confirmed(forged):
    forged.write("Base.lean", LIBRARY.replace('" ≲ " => near', '" ≲ " => Nat.lt'))
    try:
        printed = forged.client.printed("hard")
        assert not printed.statement and "recheck" in printed.error
        assert forged.json("confirm", "hard", code=1)["error"] == printed.error
    finally:
        forged.write("Base.lean", LIBRARY)
