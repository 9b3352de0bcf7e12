"""Each file in `cases/` ends with the statements or the refusals due. A new test is a new file there.

`-- statement key:` is one that is named `<case>_key`, and the others are numbered. A case whose name starts with
`errors` is split with `lift_errors`.
"""

import re
from itertools import count
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASES = sorted(HERE.glob("cases/*.lean"))


@pytest.fixture(scope="module")
def seeded(new_shared_space):
    """Has a statement for each case, named after it, with the type of its `solution`."""
    space = new_shared_space().init()
    space.copy(HERE, "Definitions")
    for case in CASES:
        header = "".join(re.findall(r"^(?:module|import .*)\n", text := case.read_text(), re.M))
        keyword, signature = re.search(r"^([\w ]*theorem) solution(.*?)(?: :=\s|\n  \|)", text, re.M | re.S).groups()
        space.write(f"Theorems/Thm_{case.stem}.lean", f"{header}{keyword} {case.stem}{signature} := sorry\n")
    assert space.sync().refused == []
    return space


def signature_of(part):
    return " ".join(part.content.partition(f"theorem {part.theorem_name}")[2].rpartition(":=")[0].split())


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(seeded, case):
    text = case.read_text()
    due, refusals = re.findall(r"^-- statement ?(\S*): (.*)$", text, re.M), re.findall("^-- refused: (.*)$", text, re.M)
    statements, numbers = [signature for _, signature in due], count(1)
    before = seeded.workspace.lock_file.read_text()
    result = seeded.client.split(case.stem, text, lift_errors=case.stem.startswith("errors"))
    assert [f"{o.line}:{o.column} {o.cause}" for o in result.obstacles] == refusals, result.error_message
    assert result.status == ("FAILED" if refusals else "SKETCH_ACCEPTED" if statements else "ACCEPTED"), (
        result.error_message
    )
    assert [signature_of(part) for part in result.statements] == statements
    assert result.children == [f"{case.stem}_{name or f'part{next(numbers)}'}" for name, _ in due]
    added = seeded.workspace.lock_file.read_text().removeprefix(before).splitlines()
    assert len(added) == (0 if refusals else len(statements) + 1)
