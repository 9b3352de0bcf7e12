"""Names that differ only in case are two names, and those that differ only in `«»` are one."""

from contextlib import closing

import pytest

from lemmata import case_clashes
from lemmata.cli.commands.frontier import _write_starter
from lemmata.client.importing import import_lean
from lemmata.client.workspace.pull import Puller
from lemmata.client.workspace.sync import Syncer
from lemmata.errors import LemmataError
from lemmata.lean.verdict import Rejection
from lemmata.service.audit.checkout import Checkout
from lemmata.service.core.project import Project
from lemmata.service.statements.registration import NewModule, admit
from lemmata.service.upkeep.backup import backup
from lemmata.service.upkeep.restore import restore
from lemmata.settings import Settings
from tests.store.records import files_of, of_the_first_schema
from tests.support import Space

BOTH = "Thm_Ψ_zero.lean and Theorems/Thm_ψ_zero.lean differ only in letter case"


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init()
    space.state(ψ_zero="0 + 0 = 0", Ψ_zero="0 * 5 = 0", both="0 * 5 = 0 ∧ 0 + 0 = 0")
    space.write("Theorems/Thm_N_é.lean", "theorem «N».«é» : 1 = 1 := sorry")
    assert space.sync().refused == []
    return space


@pytest.fixture
def ignoring_case(monkeypatch):
    """Gives this process the answer that a file system of macOS or Windows gives."""
    monkeypatch.setattr(case_clashes, "holds_both", lambda *_: False)


def test_each_of_the_two_has_its_own_proof(space):
    imports = "import Theorems.Thm_Ψ_zero\nimport Theorems.Thm_ψ_zero\n"
    sketch = space.client.check("both", f"{imports}def solution := And.intro Ψ_zero ψ_zero", engine="lake")
    assert sorted(sketch.children) == ["Ψ_zero", "ψ_zero"]
    assert space.prove("Ψ_zero", "rfl").status == "ACCEPTED"
    assert [space.client.theorem(name).status for name in ("Ψ_zero", "ψ_zero")] == ["Proved", "Open"]


def test_an_import_keeps_both_names(space, tmp_path):
    (file := tmp_path / "Pair.lean").write_text("theorem pair_a : 2 = 2 := sorry\ntheorem pair_A : 3 = 3 := sorry\n")
    assert {item.name for item in import_lean(space.client, file).items} == {"pair_a", "pair_A"}


@pytest.mark.parametrize("written", ["«N».«é»", "N.«é»", "Theorems.«Thm_N_é»"])
def test_a_name_is_found_with_its_quotes(space, written):
    found = space.client.theorem(written)
    assert found.module == Checkout(space.workspace).statement(written) == "Theorems.Thm_N_é"
    if not written.startswith("Theorems"):
        assert space.client.lookup(written).name == found.theorem_name
        listed = space.client.transport.call("GET", "/theorems", dict, theorem_name=written)
        assert [row["theorem_id"] for row in listed["theorems"]] == [found.theorem_id]


def test_pull_leaves_out_what_it_cannot_write_apart(space, tmp_path, ignoring_case):
    pulled = Puller(space.client, tmp_path).pull(force=True)
    assert any(BOTH in clash for clash in pulled.clashes)
    assert "Theorems/Thm_both.lean" in pulled.written and not list(tmp_path.glob("Theorems/*_zero.lean"))
    assert "Theorems/Thm_ψ_zero.lean" in Puller(space.client, tmp_path).pull("ψ_zero").written
    later = Puller(space.client, tmp_path).pull("Ψ_zero", force=True)
    assert BOTH in later.clashes[0] and later.written == []


def test_sync_does_not_guess_whose_a_file_is(space, ignoring_case):
    file = space.write("Solutions/Sol_ψ_zero.lean", "theorem solution : 0 * 5 = 0 := rfl")
    synced = Syncer(space.client, space.root).sync()
    file.unlink()
    assert synced.judged == [] and [refusal.reason for refusal in synced.refused] == ["case_clash"]


def test_a_starter_is_not_taken_to_be_there(tmp_path, monkeypatch, ignoring_case):
    (tmp_path / "Solutions").mkdir()
    (tmp_path / "Solutions/Sol_a.lean").touch()
    (tmp_path / "Solutions/Sol_A.lean").symlink_to("Sol_a.lean")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LemmataError, match=r"Sol_A\.lean and Sol_a\.lean"):
        _write_starter("Solutions/Sol_A.lean", "")


def test_a_clone_is_neither_served_nor_audited(space, tmp_path, ignoring_case):
    clone = Space(tmp_path)
    clone.write("lemmata.toml", "")
    clone.write("lemmata.lock", space.workspace.lock_file.read_bytes())
    with pytest.raises(LemmataError, match=BOTH):
        Checkout(clone.workspace)
    project = Project(clone.workspace, Settings.load(clone.workspace))
    with closing(project), pytest.raises(LemmataError, match=BOTH):
        project.ledger.require_settled()


def test_the_second_name_is_refused_even_if_the_first_has_lost_its_file(tmp_path, ignoring_case):
    workspace = of_the_first_schema(tmp_path).workspace
    with closing(project := Project(workspace, Settings.load(workspace))), project.database.reading() as session:
        with pytest.raises(Rejection, match=r"Thm_goal\.lean and Theorems/Thm_Goal\.lean"):
            admit(project, session, NewModule("problem", "Goal", b"", 1), "Theorems.Thm_Goal")
        assert admit(project, session, NewModule("problem", "Goal_2", b"", 1), "Theorems.Thm_Goal_2") is None


def test_a_restore_that_would_lose_a_file_changes_nothing(tmp_path, ignoring_case):
    source, target = of_the_first_schema(tmp_path / "source"), Space(tmp_path / "target")
    source.write("Solutions/Sol_a.lean", "-- one")
    backup(source.workspace, file := tmp_path / "backup.zip")
    target.write("Solutions/Sol_A.lean", "-- another")
    before = files_of(target)
    with pytest.raises(LemmataError, match=r"Sol_A\.lean and Solutions/Sol_a\.lean"):
        restore(target.workspace, file, "", True, False)
    assert files_of(target) == before
