"""Every kind of header is imported once, and then gives what Lake gives."""

import itertools

import pytest

from tests.support import ENGINES, Gate, command_of, eventually, has_ended, printed, server_of

MODULE = "module\n{}\n@[expose] public section\n{}\n"
FILES = {
    "Lib/Base.lean": MODULE.format(
        "public import Std.Data.HashMap", "class Pick where n : Nat\ninstance : Pick := ⟨0⟩"
    ),
    "Lib/Hidden.lean": MODULE.format("", "def hidden := 7"),
    "Lib/All.lean": MODULE.format("public import Lib.Base\nimport Lib.Hidden", "instance late : Pick := ⟨2⟩"),
    "Definitions/Def_Pick.lean": MODULE.format("public import Lib.Base", "instance own : Pick := ⟨1⟩"),
    "Definitions/Def_Private.lean": MODULE.format("import Lib.All", "private def secret := 3\ndef one := 1"),
    "Definitions/Def_Core.lean": "import Std.Data.HashMap.Basic\ninstance : Inhabited Nat := ⟨5⟩\n",
    "Definitions/Def_Start.lean": "import Lib.All\ninitialize counter : IO.Ref Nat ← IO.mkRef 40\n",
    "Lib/Left.lean": "def same := 1\n",
    "Lib/Right.lean": "def same := 2\n",
    "Lib/Proved.lean": "theorem twin : True := trivial\n",
    "Lib/Sorried.lean": "theorem twin : True := sorry\ntheorem viaTwin : True := twin\n",
}
STATEMENTS = [f"s{n}" for n in range(3)]
PROOF = "theorem solution : True := trivial\n"
PICK = "#synth Pick\n"
# A header, commands that show how it was imported, what they print, and why the first check is slow.
KINDS = {
    "plain": ("import Lib.All\nimport Definitions.Def_Pick\n", PICK, "own", "no earlier file"),
    "adds_nothing": ("import Lib.All\nimport Definitions.Def_Core\n", "#eval (default : Nat)\n", "5", ""),
    "definition_first": (
        "import Definitions.Def_Pick\nimport Lib.All\n",
        PICK,
        "late",
        "Definitions.Def_Pick is imported before a library module",
    ),
    "initializer": (
        "import Definitions.Def_Start\n",
        "#eval counter.modifyGet fun n => (n, n + 1)\n",
        "40",
        "Definitions.Def_Start has an initializer",
    ),
    "module": ("module\npublic import Lib.All\npublic import Definitions.Def_Pick\n", PICK, "own", "no earlier file"),
    "module_definition_first": (
        "module\nimport Definitions.Def_Pick\npublic import Lib.All\n",
        PICK + "public theorem shown : late.n = 2 := rfl\n",
        "late",
        "before a library module",
    ),
    "meta": (
        "module\npublic import Lib.All\nimport Definitions.Def_Private\nmeta import Definitions.Def_Private\n",
        "#eval one\n",
        "1",
        "`meta` or `all`",
    ),
    "all": (
        "module\npublic import Lib.All\nimport all Definitions.Def_Private\n",
        "#check secret\n",
        "secret : Nat",
        "`meta` or `all`",
    ),
}


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space()
    space.write("lakefile.toml", 'name = "headers"\n[[lean_lib]]\nname = "Lib"\nglobs = ["Lib.+"]\n')
    space.init(workers=2)
    for path, text in FILES.items():
        space.write(path, text)
    for name in STATEMENTS:
        space.write(
            f"Theorems/Thm_{name}.lean", f"module\npublic import Lib.Base\npublic theorem {name} : True := sorry"
        )
    space.state(goal="True")
    space.stop()
    return space


def said(verdict):
    return verdict.status, verdict.children, [(m.severity, m.line, m.column, m.text) for m in verdict.messages]


@pytest.mark.parametrize("kind", KINDS)
def test_a_header_is_paid_for_once_whatever_statements_follow_it(space, kind):
    header, commands, shown, why = KINDS[kind]
    first = space.client.check("goal", header + commands + PROOF)
    assert (first.status, first.engine, printed(first)) == ("ACCEPTED", "warm", shown), first.error_message
    assert why in first.cold_start
    assert why or "HashMap" not in first.cold_start
    for one, other in itertools.combinations(STATEMENTS, 2):
        text = f"{header}import Theorems.Thm_{one}\nimport Theorems.Thm_{other}\n{commands}"
        text += f"theorem solution : True := (And.intro {one} {other}).1\n"
        verdict = space.client.check("goal", text, full=True)
        assert (verdict.engine, verdict.cold_start, verdict.children) == ("warm", "", [one, other])
    assert said(verdict) == said(space.client.check("goal", text, engine="lake", full=True))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("module\npublic import Lib.All\n#check hidden\n", "`hidden`"),
        (
            "module\npublic import Lib.All\nimport Definitions.Def_Pick\npublic theorem leak : own.n = 1 := rfl\n",
            "`own",
        ),
        ("module\npublic import Lib.All\nimport Definitions.Def_Private\n#eval one\n", "`meta`"),
        ("module\nimport Definitions.Def_Private\n#check late\n", "`late`"),
        ("module\npublic import Lib.All\nimport Definitions.Def_Core\n", "non-`module`"),
    ],
)
def test_a_module_file_is_refused_what_lake_refuses_it(space, text, words):
    warm, lake = (space.client.check("goal", text + PROOF, engine=engine, full=True) for engine in ENGINES)
    assert warm.status == "CE" and words in warm.error_message
    assert said(warm) == said(lake)


def test_a_submission_keeps_what_it_paid_for_and_the_command_line_shows_it(space):
    sent = space.client.submit("goal", "import Lib.Hidden\ntheorem solution : False := trivial\n")
    assert "Lean had to import Lib.Hidden" in space.client.verdict(sent).cold_start
    shown = space.cli("check", "goal", space.write("p.lean", PROOF), env={"LEMMATA_ENGINE": "lake"}).stdout
    assert "imports for every file" in " ".join(shown.split())


def test_lists_that_clash_are_judged_apart(space):
    for module, value in [("Left", 1), ("Right", 2)] * 2:
        text = f"import Lib.{module}\ntheorem solution : True := (fun (_ : same = {value}) => trivial) rfl\n"
        assert space.client.check("goal", text).status == "ACCEPTED"


@pytest.mark.parametrize("order", [("Proved", "Sorried"), ("Sorried", "Proved")])
def test_a_theorem_that_two_modules_prove_is_taken_from_the_one_that_is_imported(space, order):
    space.stop()
    due = {"Proved": ("twin", ""), "Sorried": ("viaTwin", "library_sorry")}
    for module in order * 2:
        proof, reason = due[module]
        assert space.client.check("goal", f"import Lib.{module}\ntheorem solution : True := {proof}\n").reason == reason


RESTLESS = """
initialize
  IO.FS.writeFile "spin.lean" "#eval IO.sleep 120000"
  discard <| IO.Process.spawn {{ cmd := "lean", args := #["spin.lean"], stdout := .null, stderr := .null }}
initialize wrote : Bool ← (·.isOk) <$> (IO.FS.writeFile "{planted}" "").toBaseIO
"""


def test_a_host_that_runs_an_initializer_is_confined_and_stands_still_between_checks(space):
    planted = space.root / "planted"
    space.write("Definitions/Def_Restless.lean", RESTLESS.format(planted=planted))
    assert space.sync().refused == []
    look = '#eval wrote\n#eval (·.isOk) <$> (System.FilePath.readDir "..").toBaseIO\n'
    verdict = space.client.check("goal", f"import Definitions.Def_Restless\n{look}{PROOF}")
    assert (verdict.engine, printed(verdict).split(), planted.exists()) == ("warm", ["false", "false"], False)
    [daemon] = [p for p in server_of(space).children(recursive=True) if "spin.lean" in command_of(p)]
    eventually(lambda: daemon.status() == "stopped")
    space.stop()
    eventually(lambda: has_ended(daemon))


def test_what_one_file_writes_does_not_count_against_the_host_that_others_share(space):
    header, gate = "import Definitions.Def_Start\n", Gate(space)
    fill = '#eval show IO Unit from do for n in [0:4090] do IO.FS.writeFile s!"{n}" ""\n'
    sent = space.client.submit("goal", header + fill + gate.wait + PROOF, wait=False)
    gate.await_arrival()
    for _ in range(4):
        verdict = space.client.check("goal", header + fill.replace("4090", "50") + PROOF)
        assert (verdict.status, verdict.engine, verdict.cold_start) == ("ACCEPTED", "warm", "")
    gate.open()
    assert space.client.verdict(sent).status == "ACCEPTED"
