"""Names, types and messages come from agents. On a terminal they are text, never control codes or markup."""

import re

import pytest

# It clears the screen, sets the window's title, rings, overwrites the line, and turns the text around.
CONTROLS = "\x1b[2J\x1b]0;title\x07\x08\x9b2J\u202e"
MARKUP = "[bold red]loud[/nothing] :smile:"
HOSTILE = CONTROLS + MARKUP
NAME = f"«{HOSTILE.replace('/', '')}»"


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.write("statement.lean", f"theorem {NAME} («{HOSTILE}» : Nat) : «{HOSTILE}» = 0 := sorry\n")
    module = space.json("add", "statement.lean")["registered"][0]["path"].removeprefix("Theorems/")[:-5]
    space.state(root="True")
    space.write("sketch.lean", f"import Theorems.«{module}»\ntheorem solution : True := (fun _ => trivial) {NAME}\n")
    space.json("submit", "root", "sketch.lean")
    space.write("error.lean", f"theorem solution : True := by\n  have «{HOSTILE}» := 1\n  exact «{HOSTILE}»\n")
    space.write("axiom.lean", f"axiom «{HOSTILE}» : True\ntheorem solution : True := «{HOSTILE}»\n")
    space.json("submit", "root", "axiom.lean", code=1)
    space.write(f"{NAME}.lean", "not Lean")
    return space


@pytest.mark.parametrize(
    "arguments",
    [
        ["add", "statement.lean", f"{NAME}.lean"],
        ["check", "root", "sketch.lean"],
        ["check", "root", "error.lean"],
        ["show", "root"],
        ["show", NAME],
        ["show", f"no {NAME}"],
        ["leaves", "root"],
    ],
    ids=["add", "children", "error", "tree", "type", "unknown", "leaves"],
)
def test_an_agents_text_is_shown_and_not_obeyed(space, arguments):
    done = space.cli(*arguments, env={"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "400"})
    shown = done.stdout + done.stderr
    assert done.returncode != 3, shown
    assert re.search(r"\[bold red\]loud\[/?nothing\] :smile:", shown), shown
    assert not [code for code in ("\x1b[2J", "\x1b]", "\x07", "\x08", "\x9b", "\u202e") if code in shown]


def test_json_has_the_text_as_it_is(space):
    assert space.json("leaves", "root")["open_leaves"][0]["theorem_name"] == NAME
