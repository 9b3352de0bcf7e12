"""`init` adopts a Lake project, whose own modules and dependencies are then the library."""

import pytest

from tests.support import ENGINES, commit_all

LAKEFILE = """\
# The project's own comment.
name = "adopted"   # aligned by hand
defaultTargets = ["Own"]

[leanOptions]
maxRecDepth = 777

[[require]]
name = "dependency"
git = "{url}"
rev = "main"

[[lean_lib]]
name = "Own"  # ours

[[lean_lib]]
name = "Native"
precompileModules = true
"""


@pytest.fixture(scope="module")
def dependency(new_shared_space):
    folder = new_shared_space("dependency")
    folder.write("lakefile.toml", 'name = "dependency"\n[[lean_lib]]\nname = "Dependency"\n')
    folder.write("Dependency.lean", 'def double (n : Nat) := n + n\nmacro "crush" : tactic => `(tactic| decide)\n')
    commit_all(folder.root)
    return folder.root


@pytest.fixture(scope="module")
def space(new_shared_space, dependency):
    space = new_shared_space()
    space.write("lakefile.toml", LAKEFILE.format(url=dependency.as_uri()))
    space.write(".gitignore", "*.log")
    space.write("Own/Basic.lean", "import Dependency\ndef four := double 2\ntheorem unfinished : four = 4 := sorry\n")
    space.write("Native.lean", "module\npublic def native := 4\n")
    space.init()
    space.state("import Own.Basic", goal="four = 4")
    space.state(plain="True")
    return space


def check(space, proof, engine=None):
    return space.client.check("goal", f"import Own.Basic\ntheorem solution : four = 4 := {proof}\n", engine=engine)


def test_init_keeps_what_is_there_and_is_safe_to_repeat(space, dependency):
    assert (space.root / "lakefile.toml").read_text().startswith(LAKEFILE.format(url=dependency.as_uri()))
    assert (space.root / ".gitignore").read_text().splitlines() == ["*.log", "/.lake/", "/.lemmata/"]
    assert space.json("init")["changed"] == []


@pytest.mark.parametrize("engine", ENGINES)
def test_its_own_library_and_a_git_dependency_are_importable(space, engine):
    verdict = check(space, "show double 2 = 4 by crush", engine)
    assert (verdict.status, verdict.engine) == ("ACCEPTED", engine), verdict.error_message


@pytest.mark.parametrize("engine", ENGINES)
def test_a_sorry_in_the_library_is_still_a_sorry(space, engine):
    verdict = check(space, "unfinished", engine)
    assert (verdict.status, verdict.reason) == ("FAILED", "library_sorry")
    assert "unfinished" in verdict.error_message


@pytest.mark.parametrize("engine", ENGINES)
def test_the_lakefiles_options_apply(space, engine):
    text = "theorem solution : True := (fun _ => trivial) (show (List.replicate 150 0).length = 150 by decide)\n"
    assert space.client.check("plain", text, engine=engine).status == "ACCEPTED"
    assert space.client.check("plain", f"set_option maxRecDepth 512\n{text}", engine=engine).status == "CE"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_precompiled_library_is_importable(space, engine):
    # A `module` file is imported for real by the warm engine too.
    verdict = space.client.check("plain", "module\nimport Native\ntheorem solution : True := trivial\n", engine=engine)
    assert (verdict.status, verdict.engine) == ("ACCEPTED", engine), verdict.error_message


def test_a_library_module_may_not_import_an_agents_file(space):
    planted = space.root / "planted"
    space.write("Solutions/Sol_plain.lean", f'#eval IO.FS.writeFile "{planted}" ""\n')
    space.write("Own/Bridge.lean", "import Solutions.Sol_plain\n")
    assert space.prove("plain", "trivial", header="import Own.Bridge").reason == "library_uses_workspace"
    assert not planted.exists()


def test_an_edit_to_the_library_is_seen_by_the_next_check(space):
    text = "import Own.Extra\ntheorem solution : True := extra\n"
    assert space.client.submit("plain", text).reason == "unknown_import"
    space.write("Own/Extra.lean", "theorem extra : True := sorry\n")
    assert space.client.submit("plain", text).reason == "library_sorry"
    space.write("Own/Extra.lean", "theorem extra : True := trivial\n")
    assert space.client.submit("plain", text).status == "ACCEPTED"


def test_a_library_that_does_not_build_is_not_the_files_fault(space):
    space.write("Own/Broken.lean", "def broken : Nat := true\n")
    verdict = space.prove("plain", "trivial", header="import Own.Broken")
    assert (verdict.status, verdict.retryable) == ("ERROR", True)
    assert "Own/Broken.lean:1" in verdict.error_message


def test_a_library_may_have_a_name_that_the_toolchain_has_too(new_space):
    space = new_space()
    space.write("lakefile.toml", 'name = "shadow"\n[[lean_lib]]\nname = "Std"\n')
    space.write("Std/Own.lean", "def four := 4\n")
    space.init().state("import Std.Own", goal="four = 4")
    verdict = space.prove("goal", "rfl", header="import Std.Own")
    assert (verdict.status, verdict.engine) == ("ACCEPTED", "warm"), verdict.error_message


def test_a_project_with_a_lakefile_in_lean_is_adopted_too(new_space):
    space = new_space()
    lakefile = "import Lake\nopen Lake DSL\n\npackage older where\n  leanOptions := #[⟨`warningAsError, true⟩]\n"
    lakefile += "\n-- Ours.\nlean_lib Own"
    space.write("lakefile.lean", lakefile)
    space.write("Own.lean", "def four := 4\n")
    space.init().state("import Own\nset_option warningAsError false", goal="four = 4")
    assert (space.root / "lakefile.lean").read_text().startswith(lakefile)
    assert not (space.root / "lakefile.toml").exists()
    for engine in ENGINES:
        text = "import Own\ntheorem solution : four = 4 := rfl\n"
        assert space.client.check("goal", text, engine=engine).status == "ACCEPTED"
        assert space.client.check("goal", text + "def warns (unused : Nat) := 0\n", engine=engine).status == "CE"
