"""Mathlib comes from its cache and is never compiled. Git sends its address to a small stand-in."""

import shutil

import pytest

from lemmata.lean import releases
from lemmata.service.upkeep.setup import MATHLIB
from tests.support import commit_all, git, lean

LAKEFILE = 'name = "mathlib"\n[[lean_lib]]\nname = "Mathlib"\n'
CACHE = '[[lean_exe]]\nname = "cache"\nroot = "Cache"\n'
PROOF = "fun (_ : ℕ) => rfl"


class StandIn:
    """Its `cache` runs a script of the test's, and its one module leaves a mark when it is compiled."""

    def __init__(self, space):
        self.space, beside = space, space.root.parent
        self.compiled, self.fetched, self.store = beside / "compiled", beside / "fetched", beside / "store"
        self.script = beside / "cache.sh"
        self.script.write_text(f"echo $1 >> {self.fetched}; cp -r {self.store}/. .lake/packages/mathlib/.lake/build\n")
        space.write("lakefile.toml", LAKEFILE + CACHE)
        space.write("lean-toolchain", lean().pin + "\n")
        space.write(".gitignore", ".lake\n")
        space.write("Mathlib.lean", "import Mathlib.Basic\n")
        space.write(
            "Cache.lean",
            f"""
            def main (words : List String) : IO UInt32 := do
              (← IO.Process.spawn {{ cmd := "sh", args := #["{self.script}"] ++ words }}).wait
            """,
        )

    def publish(self, more=""):
        """Fills the cache and gives the commit."""
        root = self.space.root
        self.space.write(
            "Mathlib/Basic.lean", f'notation "ℕ" => Nat\n#eval IO.FS.writeFile "{self.compiled}" ""\n{more}'
        )
        lean().lake(root, "build", "Mathlib")
        shutil.copytree(root / ".lake/build", self.store, dirs_exist_ok=True)
        self.compiled.unlink()
        commit = commit_all(root)
        git(root, "tag", "--force", f"v{lean().version}")
        return commit

    def fetches(self):
        return self.fetched.read_text().split() if self.fetched.exists() else []


@pytest.fixture
def mathlib(new_space, monkeypatch):
    stand_in = StandIn(new_space("mathlib4"))
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{stand_in.space.root.as_uri()}.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", MATHLIB)
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    yield stand_in
    assert not stand_in.compiled.exists()


def requiring(space, source=f'git = "{MATHLIB}"\nrev = "main"'):
    """A workspace as after a clone, with a module of its own that imports Mathlib."""
    lakefile = f'name = "ours"\n[[require]]\nname = "mathlib"\n{source}\n[[lean_lib]]\nname = "Own"\n'
    space.write("lakefile.toml", lakefile)
    space.write("Own.lean", "import Mathlib.Basic\n")
    space.init().state(goal="∀ n : Nat, n = n")
    return space


def test_init_pins_a_revision_and_gets_its_cache_once(new_space, mathlib):
    commit, space = mathlib.publish(), new_space("mathlib")
    space.root.mkdir()
    done = space.json("init", "--mathlib", "--lean", lean().version)
    assert (done["mathlib_rev"], done["toolchain"]) == (commit, lean().pin)
    space.state("import Mathlib", goal="∀ n : ℕ, n = n")
    assert space.prove("goal", PROOF, header="import Mathlib").status == "ACCEPTED"
    assert space.client.theorem("goal").mathlib_rev == commit
    assert space.json("init", "--mathlib")["changed"] == []
    assert mathlib.fetches() == ["get"]


def test_init_does_not_move_a_toolchain_that_the_user_pinned(new_space, mathlib):
    mathlib.space.write("lean-toolchain", releases.pin_for("4.99.0"))
    mathlib.publish()
    space = new_space()
    pin = space.write("lean-toolchain", lean().pin)
    assert "Mathlib needs Lean 4.99.0" in space.json("init", "--mathlib", code=2)["error"]
    assert (pin.read_text(), mathlib.fetches()) == (lean().pin, [])


def test_a_check_gets_the_cache_after_a_clone_and_after_a_bump(new_space, mathlib):
    mathlib.publish()
    space = requiring(new_space())
    assert mathlib.fetches() == []
    assert space.prove("goal", PROOF, header="import Own").status == "ACCEPTED"
    mathlib.publish("theorem same (n : ℕ) : n = n := rfl\n")
    lean().lake(space.root, "update", "mathlib")
    assert space.prove("goal", "same", header="import Own").status == "ACCEPTED"
    assert mathlib.fetches() == ["get", "get"]


def test_a_cache_from_another_build_of_lean_stops_init_and_checks_with_the_cause(new_space, mathlib, monkeypatch):
    with monkeypatch.context() as official:
        official.setenv("LEAN_GITHASH", "d8b18978322de05a8f3dba51ef03cf5461676c17")
        mathlib.publish()
    space = requiring(new_space())
    cause = "conda-forge's build" if lean().is_conda else "does not accept its cache"
    assert cause in space.json("init", "--mathlib", code=3)["error"]
    verdict = space.prove("goal", PROOF, header="import Own")
    assert (verdict.status, verdict.retryable) == ("ERROR", True) and cause in verdict.error_message
    assert space.prove("goal", "fun _ => rfl").status == "ACCEPTED"


def test_a_failed_download_is_reported_and_not_repeated_for_each_file(new_space, mathlib):
    mathlib.publish()
    mathlib.script.write_text(f"echo $1 >> {mathlib.fetched}; echo 'no route to the cache' >&2; exit 1\n")
    space = requiring(new_space())
    for header in ("import Mathlib", "import Own"):
        assert "no route to the cache" in space.prove("goal", PROOF, header=header).error_message
    assert mathlib.fetches() == ["get"]


def test_a_mathlib_that_is_built_needs_no_cache_and_its_unbuilt_part_stays_so(new_space, mathlib):
    mathlib.space.write("lakefile.toml", LAKEFILE)
    mathlib.space.write("Mathlib/Unbuilt.lean", f'#eval IO.FS.writeFile "{mathlib.compiled}" ""\n')
    mathlib.publish()
    space = requiring(new_space(), f'path = "{mathlib.space.root}"')
    assert space.json("init", "--mathlib")["changed"] == []
    assert "lake build Mathlib.Unbuilt" in space.prove("goal", PROOF, header="import Mathlib.Unbuilt").error_message
    assert space.prove("goal", PROOF, header="import Own").status == "ACCEPTED"


def test_the_cache_also_brings_mathlibs_dependencies(new_space, mathlib):
    helper = new_space("helper")
    helper.write("lakefile.toml", 'name = "helper"\n[[lean_lib]]\nname = "Helper"\n')
    helper.write("Helper.lean", f'#eval IO.FS.writeFile "{mathlib.compiled}" ""\n')
    lean().lake(helper.root, "build", "Helper")
    mathlib.space.write("lakefile.toml", f'{LAKEFILE}{CACHE}[[require]]\nname = "helper"\npath = "{helper.root}"\n')
    mathlib.publish()
    stored = (helper.root / ".lake/build").rename(helper.root / "stored")
    mathlib.script.write_text(f"cp -r {stored}/. {helper.root}/.lake/build\n")
    assert requiring(new_space()).prove("goal", "fun _ => rfl", header="import Helper").status == "ACCEPTED"
