"""An installed Lemmata carries all that it needs, and runs the demo from any folder."""

import json
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import REPOSITORY, run


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", REPOSITORY, cwd=folder)
    return next(folder.glob("lemmata-*.whl"))


def repository(_):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [wheel, repository])
def test_the_demo_runs_from_an_install(tmp_path, source):
    home, elsewhere = tmp_path / "venv", tmp_path / "elsewhere"
    elsewhere.mkdir()
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source(tmp_path), cwd=elsewhere)
    # The dependencies are borrowed, to save installing them. The checkout does not come along.
    [packages] = home.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert Path(run(python, "-c", "import lemmata; print(lemmata.__file__)", cwd=elsewhere)).is_relative_to(home)

    tour = json.loads(run(home / "bin/lemmata", "demo", "--json", cwd=elsewhere))
    assert (tour["theorem_name"], tour["status"]) == ("fermat_last_theorem_four", "Proved")
    assert {entry["status"] for entry in tour["submissions"]} >= {"SKETCH_ACCEPTED", "ACCEPTED", "CE", "WA", "FAILED"}
    assert "disprove" in {entry["proof_type"] for entry in tour["submissions"]}
    assert list(elsewhere.iterdir()) == []
