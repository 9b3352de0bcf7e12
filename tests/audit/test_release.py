import json
import shutil
from itertools import product

import pytest

from lemmata.errors import LemmataError
from lemmata.lean.toolchain import cache_folder


@pytest.fixture(scope="module")
def released(finished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "top"
    assert finished.json("release", "top", folder)["release"] == str(folder)
    finished.stop()
    return folder


def build(folder, lean):
    # The judge was built from the same sources. Lake compiles whichever of these files it finds out of date.
    modules = [source.relative_to(folder).with_suffix("") for source in folder.glob("Lemmata/**/*.lean")]
    for judge, kind, module in product(cache_folder().glob("judge/build-*"), ("lib/lean", "ir"), modules):
        for file in judge.glob(f".lake/build/{kind}/{module}.*"):
            copy = folder / file.relative_to(judge)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    return lean.lake(folder, "build")


@pytest.fixture(scope="module")
def built(released, lean):
    return released, build(released, lean)


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "copy", symlinks=True)


def test_plain_lake_build_replays_the_terms_and_compiles_no_proof(built):
    folder, log = built
    assert "top is proved. Its axioms: [Quot.sound, propext]" in log
    assert sorted(path.stem for path in folder.glob("sources/Solutions/*.lean")) == [
        "Sol_bound",
        "Sol_left",
        "Sol_right",
        "Sol_top",
    ]
    assert list(folder.rglob("Sol_*.olean")) == []
    assert "importModules" not in (folder / "Check.lean").read_text()


def test_a_library_that_has_a_name_of_leans_own_is_imported_apart(finished, built, lean, tmp_path):
    finished.write("Base.lean", (finished.root / "Base.lean").read_text() + "def Lean.Json := 0\n")
    finished.workspace.database.unlink()  # so that no server is started
    finished.json("release", "bound", tmp_path / "bound", "--engine", "warm")
    shutil.copytree(built[0] / ".lake", tmp_path / "bound/.lake")
    assert "bound is proved" in lean.lake(tmp_path / "bound", "build")


def test_the_sources_and_the_module_for_comparator_build(copy, lean):
    lean.lake(copy, "build", "Solutions", "Solution")
    assert len(list(copy.rglob("Sol_*.olean"))) == 4
    (copy / "Look.lean").write_text("import Solution\nexample : half.val = 1 ∧ 2 + 2 = 4 := top\n#print axioms top\n")
    assert lean.lake(copy, "env", "lean", "Look.lean").strip() == "'top' depends on axioms: [propext, Quot.sound]"
    assert json.loads((copy / "comparator.json").read_text())["theorem_names"] == ["top", "bound"]


def edit_plan(folder, change):
    plan = json.loads((folder / "terms/plan.json").read_text())
    change(plan["steps"])
    (folder / "terms/plan.json").write_text(json.dumps(plan))


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def state_over_a_module(folder):
    """Changes the statement, by a definition that only the private part of a `module` file has."""
    (folder / "sources/Definitions/Def_Four.lean").write_text("module\npublic def four : Nat := 5\n")
    replace_in(folder / "sources/Theorems/Thm_top.lean", "= 4", "= four")
    replace_in(folder / "sources/Theorems/Thm_top.lean", "import ", "import Definitions.Def_Four\nimport ")


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (state_over_a_module, "wrong_type"),
        (lambda r: replace_in(r / "sources/Definitions/Def_Half.lean", "⟨1, bound⟩", "0"), "kernel_refused"),
        (lambda r: edit_plan(r, lambda steps: steps.pop(0)), "unlinked"),
        (lambda r: edit_plan(r, lambda steps: steps[0].update(module="Definitions.Def_Half")), "bad_export"),
        (lambda r: (r / "terms/Theorems.Thm_left.proof").write_bytes(b"lemmata export 1\n\xff"), "bad_export"),
    ],
    ids=["statement", "definition", "missing step", "prefix", "terms"],
)
def test_the_build_fails_once_it_is_tampered_with(copy, lean, tamper, reason):
    tamper(copy)
    with pytest.raises(LemmataError, match=reason):
        lean.lake(copy, "build")
