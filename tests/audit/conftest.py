import hashlib
import json
import shutil

import pytest

from lemmata.lean import toolchain
from lemmata.service.audit import cache
from tests.support import REPOSITORY

# The two proofs under `top` share a helper's name, and one declares what would break the other.
TOP = """\
import Theorems.Thm_left
import Theorems.Thm_right
theorem helper : 1 + 1 = 2 := rfl
theorem solution : half.val = 1 ∧ 2 + 2 = 4 := ⟨left, right 4⟩
"""
LEFT = """\
import Definitions.Def_Half
theorem helper : half.val = 1 := rfl
theorem solution : half.val = 1 := helper
instance (priority := high) : Add Nat := ⟨Nat.mul⟩
notation:max "right" => False
@[simp] theorem loop (n : Nat) : n = n.succ.pred := rfl
"""
RIGHT = "theorem solution.{v} {α : Sort v} (a : α) : a = a := rfl\n"
BOUND = "theorem solution : 1 < 2 := by omega\n"


def state_of(space):
    return cache.folder_of(space.root) / "state"


def culprits(space, *arguments, env=None):
    """Runs an audit that must fail, and returns the reason for each culprit."""
    certificate = space.json("audit", *arguments, code=1, env=env)
    assert not certificate["verified"] and not certificate["passed"]
    return {failure["culprit"]: failure["reason"] for failure in certificate["failures"]}


def proof_of(space, slug):
    (path,) = (space.root / "Proofs" / slug).iterdir()
    return path, str(path.relative_to(space.root))


def edit_lock(space, path, **changes):
    lines = [json.loads(line) for line in (space.root / "lemmata.lock").read_text().splitlines()]
    lines = [line | changes if line["path"] == path else line for line in lines]
    space.write("lemmata.lock", "".join(json.dumps(line) + "\n" for line in lines))


def swap_proof(space, slug, text, **changes):
    file, path = proof_of(space, slug)
    file.write_text(text)
    edit_lock(space, path, sha256=hashlib.sha256(text.encode()).hexdigest(), **changes)
    return path


@pytest.fixture(scope="session")
def lean():
    return toolchain.obtain(toolchain.pinned_version(REPOSITORY))


@pytest.fixture(scope="module")
def finished(new_shared_space):
    """A finished project, in which a definition uses a statement."""
    space = new_shared_space().init()
    space.write("Base.lean", 'abbrev two : Nat := 2\nnotation "ONE" => (1 : Nat)\n')
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + '\n[[lean_lib]]\nname = "Base"\n')
    space.write("Theorems/Thm_bound.lean", "import Base\ntheorem bound : ONE < 2 := sorry")
    space.write("Definitions/Def_Half.lean", "import Theorems.Thm_bound\ndef half : Fin two := ⟨1, bound⟩")
    space.write("Theorems/Thm_right.lean", "theorem right.{u} {α : Sort u} (a : α) : a = a := sorry")
    space.state("import Definitions.Def_Half", top="half.val = 1 ∧ 2 + 2 = 4", left="half.val = 1")
    for name, proof in {"top": TOP, "left": LEFT, "right": RIGHT, "bound": BOUND}.items():
        assert "ACCEPTED" in space.client.submit(name, proof).status
    return space


@pytest.fixture(scope="module")
def audited(finished):
    """The same, with an audit on each engine behind it."""
    finished.certificate = finished.json("audit", "top")
    finished.warm_certificate = finished.json("audit", "top", "--engine", "warm")
    finished.stop()
    return finished


@pytest.fixture
def clone(audited, new_space):
    """The project's files with no database, and the audit's cache so that the tests stay quick."""
    space = new_space()
    shutil.copytree(audited.root, space.root, ignore=shutil.ignore_patterns(".lemmata"))
    shutil.copytree(state_of(audited), state_of(space))
    return space
