"""Only a change that was shown or named is accepted, and the old terms outlast the cache."""

import shutil

import pytest

from lemmata.client.transport.local import SocketTransport
from lemmata.errors import NotFound, Refused
from lemmata.store import change_queries
from lemmata.store.tables import Content
from tests.history.bumps import accepted, locked_meanings, with_library
from tests.support import Gate, commit_all, eventually

SHORTCUT = "instance shortcut : Div Nat := inferInstance\n"
DEFINITIONS = {
    "bound": "structure Pair where\n  left : Nat\ndef bound := LIMIT / 1\ntheorem same : bound = bound := rfl"
}
STATEMENTS = {"positive": "import Definitions.Def_bound\n0 < bound"}
HEADER = "import Definitions.Def_bound"


def library(limit):
    return f'notation "LIMIT" => ({limit} : Nat)\n'


@pytest.fixture
def project(space):
    with_library(space, library(5), DEFINITIONS, STATEMENTS)
    assert space.prove("positive", "by decide", header=HEADER).status == "ACCEPTED"
    return space


def test_only_what_was_shown_or_named_is_accepted(project):
    client, before = project.client, locked_meanings(project)
    project.write("Base.lean", library(6))
    unseen = client.recheck(accept_changes=True)
    assert accepted(unseen) == {"bound": False, "positive": False}
    assert [(proof.name, proof.waits_for) for proof in unseen.waiting] == [("positive", ["bound", "positive"])]
    assert (unseen.broken, client.submissions_of("positive").total) == ([], 1)

    project.write("Base.lean", library(7))
    ids = [change.change_id for change in unseen.changed_statements]
    moved_on = client.recheck(accept_changes=True, accept=["bound", *ids])
    assert accepted(moved_on) == {"bound": False, "positive": False}
    shown = project.cli("recheck", "--accept", "positive")
    assert shown.returncode == 1
    assert {"where 5", "became 7", "rests on bound", "waits for bound"} <= {
        " ".join(line.split()) for line in shown.stdout.splitlines()
    }
    assert locked_meanings(project) == before
    with pytest.raises(NotFound, match="bond"):
        client.recheck(accept=["bond"])

    # The statement's own hash never changes, and it still needs its own acceptance.
    assert accepted(client.recheck(accept=["bound"])) == {"bound": True, "positive": False}
    commit_all(project.root)
    with pytest.raises(Refused, match="`positive` rests on a change"):
        client.snapshot()
    project.stop()
    assert client.check("positive", f"{HEADER}\ntheorem solution : 0 < bound := by decide").reason == "import_broken"
    result = project.json("recheck", "--accept-changes")
    assert [(c["name"], c["rests_on"]) for c in result["changed_statements"]] == [("positive", ["bound"])]
    assert [proof.status for proof in client.submissions_of("positive").submissions] == ["ACCEPTED"] * 2
    assert client.theorem("positive").status == "Proved"


def test_a_recheck_that_was_interrupted_has_shown_nothing(space):
    gate = Gate(space)
    with_library(space, library(5), {}, {"small": "LIMIT < 9", "plain": "1 = 1"})
    gate.open()
    assert space.prove("plain", "rfl", header=f"import Base\n{gate.wait}").status == "ACCEPTED"
    gate.close()
    space.write("Base.lean", library(6))
    connection = SocketTransport(space.workspace).connect()
    connection.request("POST", "/api/v1/recheck", b"{}", {"Content-Type": "application/json"})
    gate.await_arrival()
    connection.close()
    gate.open()
    eventually(lambda: space.client.theorem("plain").status == "Proved")
    assert accepted(space.client.recheck(accept_changes=True)) == {"small": False}


def test_the_old_terms_come_from_the_cache_of_an_earlier_version_and_then_outlast_it(project):
    project.stop()
    with project.opened() as database, database.writing() as session:
        for meaning in locked_meanings(project).values():
            session.delete(session.get_one(Content, meaning))
    (project.workspace.state / "meanings-kept").unlink()
    for entry in list((compiled := project.workspace.state / "compiled").iterdir()):
        entry.rename(entry.with_name(entry.name[::-1]))
    assert project.client.theorem("positive").status == "Proved"
    project.stop()
    with project.opened() as database, database.reading() as session:
        assert change_queries.modules_without_terms(session) == []

    shutil.rmtree(compiled)
    project.write("Base.lean", library(5) + SHORTCUT)
    result = project.client.recheck()
    assert (result.equivalent_statements, result.changed_statements, result.still_good) == (["bound"], [], 1)
    assert project.json("audit", "positive")["verified"]


def test_a_clone_made_after_the_bump_cannot_compare_and_says_so(project, new_space):
    project.write("Base.lean", library(5) + SHORTCUT)
    clone = new_space()
    shutil.copytree(project.root, clone.root, ignore=shutil.ignore_patterns(".lemmata"))
    assert "meaning_changed" in [refusal.reason for refusal in clone.sync().refused]
    bound, positive = clone.client.recheck().changed_statements
    assert "not in this workspace" in bound.note and positive.rests_on == ["bound"]
    assert any(new.part == "unknown" and "5" in new.new for new in bound.differences)

    assert accepted(clone.client.recheck(accept=["bound"])) == {"bound": True, "positive": False}
    assert "meaning_changed" in [refusal.reason for refusal in clone.sync().refused]
    assert clone.client.recheck(accept_changes=True).unsynced == 1
    assert clone.sync().refused == []
    assert clone.client.theorem("positive").status == "Proved"


def test_a_comparison_that_the_kernel_cannot_finish_is_a_change(new_space):
    slow = "def slow : Nat → Nat → Nat\n  | 0, a => a\n  | n + 1, a => slow n (slow n a)\n"
    space = with_library(new_space().init(), f'{slow}notation "ZERO" => slow 60 0\n', {"zero": "def zero := ZERO"}, {})
    space.stop()
    space.configure(timeout_seconds=4)
    space.write("Base.lean", f'{slow}notation "ZERO" => Nat.zero\n')
    (change,) = space.client.recheck().changed_statements
    assert "did not finish" in change.note
    assert [(found.old, found.new) for found in change.differences] == [("slow 60 0", "Nat.zero")]


def test_a_statement_that_was_set_aside_is_still_shown_the_change_beneath_it(project):
    client, lock = project.client, project.workspace.lock_file
    (project.root / "Theorems/Thm_positive.lean").unlink()
    lock.write_text(lock.read_text().splitlines(keepends=True)[0])
    project.write("Base.lean", library(6))
    assert accepted(client.recheck(accept=["bound"])) == {"bound": True}
    client.restore()
    assert accepted(client.recheck()) == {"positive": False}
