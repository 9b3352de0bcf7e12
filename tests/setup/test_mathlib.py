"""`init --mathlib`, with git sending Mathlib's address to a small stand-in."""

import pytest

from lemmata.lean import toolchain
from lemmata.service.setup import MATHLIB
from tests.support import commit_all, git, lean

LAKEFILE = """
    name = "mathlib"

    [[lean_lib]]
    name = "Mathlib"

    [[lean_exe]]
    name = "cache"
    root = "Cache"
    """


@pytest.fixture
def publish(new_space, monkeypatch):
    """Makes the stand-in, pinned to a version of Lean, and gives its commit."""
    mathlib = new_space("mathlib4")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{mathlib.root.as_uri()}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", MATHLIB)
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")

    def make(version):
        mathlib.write("lakefile.toml", LAKEFILE)
        mathlib.write("lean-toolchain", toolchain.pin_for(version) + "\n")
        mathlib.write("Mathlib.lean", 'notation "ℕ" => Nat\n')
        mathlib.write("Cache.lean", 'def main (words : List String) := IO.FS.writeFile "cache-ran" s!"{words}"\n')
        commit = commit_all(mathlib.root)
        for tagged in {lean().version, toolchain.newest_version()}:
            git(mathlib.root, "tag", f"v{tagged}")
        return commit

    return make


def test_it_pins_a_revision_takes_its_toolchain_and_gets_its_cache(new_space, publish):
    commit, space = publish(lean().version), new_space("mathlib")
    space.root.mkdir()
    done = space.json("init", "--mathlib")
    assert (done["mathlib_rev"], done["toolchain"]) == (commit, lean().pin)
    assert commit in (space.root / "lake-manifest.json").read_text()
    assert (space.root / "cache-ran").read_text() == "[get]"
    space.state("import Mathlib", goal="∀ n : ℕ, n = n")
    assert space.prove("goal", "fun (_ : ℕ) => rfl", header="import Mathlib").status == "ACCEPTED"
    assert space.client.theorem("goal").mathlib_rev == commit


def test_it_does_not_move_a_toolchain_that_the_user_pinned(new_space, publish):
    publish(f"{toolchain.SERIES}.99")
    space = new_space()
    pin = space.write("lean-toolchain", lean().pin)
    assert f"Mathlib needs Lean {toolchain.SERIES}.99" in space.json("init", "--mathlib", code=2)["error"]
    assert pin.read_text() == lean().pin
