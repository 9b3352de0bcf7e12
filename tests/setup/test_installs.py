"""An installed Lemmata carries all that it needs, and runs the demo from any folder."""

import json
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import REPOSITORY, run


def installed(folder, source):
    """Gives the environment, and the package's folder in it."""
    home = folder / "venv"
    venv.create(home, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    run(*pip, "install", "--no-deps", "--no-compile", source, cwd=folder)
    [packages] = home.glob("lib/python*/site-packages")
    return home, packages / "lemmata"


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*") if "__pycache__" not in path.parts}


def test_the_demo_runs_from_a_wheel_and_an_install_from_git_has_the_same_files(tmp_path):
    elsewhere, from_git = tmp_path / "elsewhere", tmp_path / "git"
    elsewhere.mkdir()
    from_git.mkdir()
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", REPOSITORY, cwd=tmp_path)
    home, package = installed(tmp_path, next(tmp_path.glob("lemmata-*.whl")))
    assert files_in(installed(from_git, f"git+{REPOSITORY.as_uri()}")[1]) == files_in(package)
    # The dependencies are borrowed, to save installing them. The checkout does not come along.
    (package.parent / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    found = run(home / "bin/python", "-c", "import lemmata; print(lemmata.__file__)", cwd=elsewhere)
    assert Path(found).is_relative_to(home)

    tour = json.loads(run(home / "bin/lemmata", "demo", "--json", cwd=elsewhere))
    assert (tour["theorem_name"], tour["status"]) == ("fermat_last_theorem_four", "Proved")
    assert {entry["status"] for entry in tour["submissions"]} >= {"SKETCH_ACCEPTED", "ACCEPTED", "CE", "WA", "FAILED"}
    assert "disprove" in {entry["proof_type"] for entry in tour["submissions"]}
    assert list(elsewhere.iterdir()) == []
