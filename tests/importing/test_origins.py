"""The rules about origins that need no Lean."""

import uuid

import pytest
from msgspec.structs import replace

from lemmata.service.core import lockfile
from lemmata.service.core.lockfile import Origin, StatementLine
from lemmata.service.delivery.revision import fillings_of
from lemmata.service.importing.history import project_name

LINE = StatementLine("Theorems/Thm_a.lean", "0" * 64, 1, str(uuid.uuid4()), "a", "meaning")
ORIGIN = Origin("notes/", "A.lean", 1, ("a",), keys=("key",), proof_key="first", proof="one")


def merged(folder, *lines):
    (folder / "lock").write_bytes(lockfile.encode(list(lines)))
    return lockfile.read_lock(folder / "lock")[LINE.path]


def test_a_merge_keeps_the_origin_and_the_placeholders_of_either_side(tmp_path):
    ours, theirs = replace(LINE, deprecated=True), replace(LINE, origin=ORIGIN, placeholders=("Tidy",))
    assert merged(tmp_path, ours, theirs) == merged(tmp_path, theirs, ours) == replace(theirs, deprecated=True)
    assert merged(tmp_path, theirs, theirs) == theirs


def test_a_merge_of_two_imports_knows_the_proofs_of_both(tmp_path):
    other = replace(ORIGIN, keys=("other",), proof_key="second", proof="two", earlier_proofs=("one", "zero"))
    found = merged(tmp_path, replace(LINE, origin=ORIGIN), replace(LINE, origin=other))
    assert found.origin == replace(ORIGIN, keys=(), proof_key="", earlier_proofs=("zero", "two"))


@pytest.mark.parametrize(
    ("declared", "read", "unread", "name"),
    [
        (["a"], ["Moved.lean"], [], "notes/"),
        (["new"], ["New.lean"], ["A.lean"], "notes/"),
        (["renamed"], ["A.lean", "B.lean"], [], "notes/"),
        (["c"], ["A.lean", "B.lean", "C.lean"], [], "notes/2/"),
        (["new"], ["A.lean"], [], "notes/3/"),
    ],
)
def test_projects_of_one_name_are_told_apart(declared, read, unread, name):
    earlier = [ORIGIN, Origin("notes/", "B.lean", 1, ("b",)), Origin("notes/2/", "C.lean", 1, ("c",))]
    assert project_name("notes/", earlier, declared, read, read + unread) == name


def test_holes_are_filled_only_in_the_proof_that_was_imported():
    starter = "import A\n-- sorry\ntheorem t : P := ⟨sorry, aux_2,\n  sorry⟩\n"
    sketch = "import B\n-- sorry\ntheorem t : P := ⟨one, aux_2, two⟩\n"
    assert fillings_of(":= ⟨sorry, aux, sorry⟩", starter, sketch) == ["one", "two"]
    assert fillings_of(":= ⟨sorry, aux, rfl⟩", starter, sketch) is None
