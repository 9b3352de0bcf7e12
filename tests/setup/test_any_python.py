"""conda-forge's Python is built for an old C library, so it lacks calls that most others have."""

from tests.support import REPOSITORY, run, server_of
from tests.tools import programs_of


def test_a_verdict_a_search_and_an_audit_under_conda_forges_newest_python(new_space, tmp_path):
    home = tmp_path / "venv"
    run(programs_of("python") / "python", "-m", "venv", "--without-pip", home, cwd=tmp_path)
    install = ["install", "--python", home, "--constraint", REPOSITORY / "constraints.txt", REPOSITORY]
    run(programs_of("uv") / "uv", "pip", *install, cwd=tmp_path)
    space = new_space()
    space.write("Theorems/Thm_swap.lean", "theorem swap (a b : Nat) : a + b = b + a := by sorry\n")
    space.write("proof.lean", "theorem solution (a b : Nat) : a + b = b + a := by omega\n")

    def lemmata(*arguments):
        return run(home / "bin/lemmata", *arguments, cwd=space.root)

    lemmata("init")
    lemmata("sync")
    assert "ACCEPTED" in lemmata("submit", "swap", "proof.lean")
    assert "swap" in lemmata("search", "swap")
    assert "VERIFIED" in lemmata("audit", "swap")
    assert str(home / "bin/python") in server_of(space).cmdline()
