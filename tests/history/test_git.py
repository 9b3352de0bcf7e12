"""The graph follows git, and loses nothing by it. The tests share a workspace, and leave it on `main`."""

import json
import subprocess

import pytest

from lemmata import wire
from lemmata.client import Client
from lemmata.client.workspace.sync import Syncer
from lemmata.errors import Forbidden, NotFound
from lemmata.service.core import lockfile
from tests.protocol.serving import serving
from tests.support import Gate, commit_all, eventually, git, kill_server

TRUE = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def origin(new_shared_space):
    space = new_shared_space().init(workers=1)
    space.state(goal="1 = 1 ∧ 2 = 2", easy="True", vague="3 = 3")
    commit_all(space.root)
    return space


@pytest.fixture
def space(origin):
    """On a branch of the test's own."""
    git(origin.root, "checkout", "-B", "work", "main")
    yield origin
    git(origin.root, "checkout", "--force", "main")
    git(origin.root, "clean", "-df")
    assert_sound(origin)


def commit(space):
    git(space.root, "add", "--all")
    git(space.root, "commit", "--message=More")


def switch(space, branch):
    git(space.root, "checkout", branch)
    status = space.client.status()
    assert git(space.root, "status", "--porcelain") == "" and status.drift == []
    return status


def assert_sound(space):
    findings = space.client.doctor().findings
    assert [f.text for f in findings if f.subject in ("lock", "files", "graph") and f.level != "ok"] == []


@pytest.mark.both_databases
def test_a_checkout_sets_aside_and_switching_back_judges_nothing(space):
    client, before = space.client, space.client.status()
    space.state(extra="2 = 2")
    proofs = [space.prove("goal", "⟨rfl, extra⟩", "extra"), space.prove("extra", "rfl")]
    client.note("extra", "By reflexivity")
    client.create_mission("Extra", "extra")
    space.json("confirm", "extra")
    commit(space)
    shown = client.theorem("extra")
    kill_server(space)

    status = switch(space, "main")
    assert (status.set_aside, status.theorems) == (before.set_aside + 3, before.theorems)
    assert status.submissions == before.submissions and "set aside" in space.cli("status").stdout
    assert client.theorem("goal").status == "Open" and client.missions().total == 0
    with pytest.raises(NotFound, match="sync --restore"):
        client.theorem("extra")
    assert_sound(space)

    assert switch(space, "work").set_aside == before.set_aside
    assert client.theorem("extra") == shown and client.mission("Extra").open_leaves == 0
    assert [client.submission(proof.id).status for proof in proofs] == ["ACCEPTED"] * 2
    assert client.theorem("goal").status == "Proved" and space.sync().judged == []

    switch(space, "main")
    assert len(space.json("sync", "--restore")["restored"]) == 3
    assert client.theorem("extra") == shown and client.notes(words="reflexivity").pagination.total == 1
    git(space.root, "add", "--all")
    assert git(space.root, "diff", "--cached", "work") == ""


def test_a_namesake_is_judged_and_gets_no_confirmation_even_with_the_same_id(space):
    space.state(twin="4 = 4")
    space.prove("twin", "rfl")
    space.json("confirm", "twin")
    space.client.note("twin", "About four")
    first = space.client.theorem("twin")
    commit(space)
    git(space.root, "checkout", "-B", "other", "main")
    space.state(twin="4 = 5")
    second = space.client.theorem("twin")
    assert (second.status, second.audits) == ("Open", [])
    commit(space)
    switch(space, "work")
    assert space.client.theorem("twin") == first

    # A lock that gives the confirmed statement's id, and its proof, to a third text.
    text = space.workspace.lock_file.read_text()
    old = json.loads(next(line for line in text.splitlines() if "Thm_twin.lean" in line))
    git(space.root, "checkout", "-B", "forged", "main")
    space.state(twin="4 = 6")
    new = json.loads(space.workspace.lock_file.read_text().splitlines()[-1])
    space.client.withdraw("twin")
    git(space.root, "checkout", "work", "--", "Proofs")
    space.write(old["path"], "\ntheorem twin : 4 = 6 := by sorry\n")
    space.write("lemmata.lock", text.replace(old["sha256"], new["sha256"]).replace(old["meaning"], new["meaning"]))
    assert [entry.submission.status for entry in space.sync().judged] == ["WA"]
    third = space.client.theorem("twin")
    assert (third.type, third.status, third.audits) == ("4 = 6", "Open", []) and third.theorem_id != first.theorem_id


def test_versions_and_deprecations_are_the_branchs(space):
    client = space.client
    sketch = space.prove("easy", "(fun _ => trivial) vague", "vague")
    client.create_mission("Vague", "vague")
    client.restate("vague", "theorem vague : 5 = 5 := sorry")
    space.json("deprecate", "goal")
    commit(space)
    switch(space, "main")
    assert client.theorem("vague").type == client.mission("Vague").main_theorem.type == "3 = 3"
    assert client.theorem("goal").deprecated_at is None and client.theorem("vague").replaced_by is None
    switch(space, "work")
    assert client.theorem("vague").type == client.mission("Vague").main_theorem.type == "5 = 5"
    assert client.theorem("goal").deprecated_at and client.submission(sketch.id).stale_reason == "restated"
    assert_sound(space)


def test_what_was_never_written_is_written(space):
    """The tree and the record are put back as a crash just after the commit would have left them."""
    space.client.status()
    written = space.workspace.written_lines.read_bytes()
    space.state(lost="6 = 6")
    space.json("deprecate", "easy")
    due = sorted(space.workspace.lock_file.read_text().splitlines())
    kill_server(space)
    git(space.root, "checkout", "--", ".")
    git(space.root, "clean", "-df")
    space.workspace.written_lines.write_bytes(written)
    assert space.client.status().drift == [] and (space.root / "Theorems/Thm_lost.lean").exists()
    assert sorted(space.workspace.lock_file.read_text().splitlines()) == due


def test_checks_that_a_checkout_overtakes_are_judged_on_the_way_back(space):
    client, gate = space.client, Gate(space)
    space.state(late="True")
    commit(space)
    running = client.submit("late", gate.wait + TRUE, wait=False)
    gate.await_arrival()
    queued = client.submit("easy", "import Theorems.Thm_late\ntheorem solution : True := late", wait=False)
    git(space.root, "checkout", "main")
    gate.open()
    assert [client.verdict(sent).reason for sent in (running, queued)] == ["set_aside"] * 2
    switch(space, "main")
    git(space.root, "checkout", "work")
    eventually(lambda: [client.submission(sent.id).status for sent in (running, queued)] == ["ACCEPTED"] * 2)


def test_a_file_that_was_being_taken_in_is_not_written_into_the_next_branch(space):
    gate = Gate(space)
    content = (gate.wait + TRUE).encode()
    sha256 = lockfile.digest_of(content)
    line = lockfile.ProofLine(f"Proofs/easy/proof_{sha256[:12]}.lean", sha256, 1, "Theorems.Thm_easy", 99)
    space.write(line.path, content)
    space.write("lemmata.lock", space.workspace.lock_file.read_bytes() + lockfile.encode([line]))
    commit(space)
    assert space.client.theorem("easy").status == "Open"
    sent = space.client.submit("easy", content, wait=False)
    gate.await_arrival()
    git(space.root, "checkout", "main")
    gate.open()
    assert space.client.verdict(sent).stale_reason == "set_aside"
    assert switch(space, "main").theorems["Proved"] == 0
    assert switch(space, "work").theorems["Proved"] == 1


@pytest.mark.parametrize(
    ("name", "damage"),
    [("lemmata.lock", "<<<<<<< HEAD\n"), ("lakefile.toml", "<<<<<<< HEAD\n"), ("lakefile.toml", "srcDir = 1\n")],
)
def test_the_queue_waits_for_a_broken_file(space, name, damage):
    client, text = space.client, (space.root / name).read_text()
    space.write(name, damage + text)
    sent = client.submit("easy", f"-- {name} {damage}{TRUE}", wait=False)
    [job] = client.upload([wire.Upload("x.lean", f"theorem x{len(name + damage)} : 7 = 7 := sorry")])
    eventually(
        lambda: any(name in work.text for work in client.transport.call("GET", "/activity", list[wire.Progress]))
    )
    assert client.submission(sent.id).status == "PENDING"
    space.write(name, text)
    assert (client.verdict(sent).status, client.publish_jobs([job.id], wait=60)[0].status) == ("ACCEPTED", "PUBLISHED")


def test_under_serve_nothing_is_set_aside_until_an_admin_agrees(space):
    space.state(team="8 = 8")
    commit(space)
    with serving(space) as served:
        ada, before = served.client("ada"), space.client.status().set_aside
        status = switch(space, "main")
        assert status.set_aside == before and "--set-aside" in status.waiting_for
        sent = ada.submit("team", "theorem solution : 8 = 8 := rfl", wait=False)
        served.http("bob").post("/files/set-aside", 403)
        assert ada.submission(sent.id, 1).status == "PENDING" and git(space.root, "status", "--porcelain") == ""
        assert "Theorems/Thm_team.lean" in space.client.restore().restored
        assert ada.verdict(sent).status == "ACCEPTED"
        git(space.root, "reset", "--hard")
        git(space.root, "clean", "-df")
        assert space.client.status().waiting_for
    # The question outlives that server.
    assert "--set-aside" in space.json("sync", code=1)["error"] and space.client.theorem("team").status == "Proved"
    space.json("sync", "--set-aside")
    assert space.client.status().waiting_for == "" and git(space.root, "status", "--porcelain") == ""
    with pytest.raises(NotFound):
        space.client.theorem("team")


def test_two_clones_merge_and_keep_both_of_one_name(space, new_space):
    clone = new_space("clone")
    git(clone.root.parent, "clone", space.root, clone.root)
    clone.sync()
    for side, name, type in ((space, "theirs", "9 = 9"), (clone, "ours", "10 = 10")):
        side.state(**{name: type}, shared="0 = 0")
        side.prove(name, "rfl")
        commit(side)
    git(clone.root, "pull", "--no-rebase")
    assert len(clone.sync().judged) == 1 and git(clone.root, "status", "--porcelain") == ""
    assert [clone.client.theorem(name).status for name in ("ours", "theirs")] == ["Proved"] * 2
    assert_sound(clone)

    # One side restates what the other builds on.
    space.client.restate("vague", "theorem vague : 11 = 11 := sorry")
    sketch = clone.prove("easy", "(fun _ => trivial) vague", "vague")
    commit(space), commit(clone)
    git(clone.root, "pull", "--no-rebase")
    assert clone.sync().refused == [] and clone.client.theorem("vague").type == "11 = 11"
    assert clone.client.submission(sketch.id).stale_reason == "restated"
    assert_sound(clone)

    for side, type, proof in ((space, "1 = 1", "⟨part, rfl⟩"), (clone, "2 = 2", "⟨rfl, part⟩")):
        side.state(part=type)
        side.prove("goal", proof, "part")
        side.write("Definitions/Def_n.lean", f"def n := {type[0]}\n")
        side.state("import Definitions.Def_n", **{f"is{type[0]}": f"n = {type[0]}"})
    clone.prove("part", "rfl")
    clone.client.note("part", "The right half")
    commit(space), commit(clone)
    with pytest.raises(subprocess.CalledProcessError):
        git(clone.root, "pull", "--no-rebase")
    assert "git checkout --theirs" in clone.json("status", code=2)["error"]
    git(clone.root, "checkout", "--theirs", "Theorems/Thm_part.lean", "Definitions/Def_n.lean")
    assert len(clone.json("sync", "--restore")["renamed"]) == 5
    client = clone.client
    shown = [client.theorem(name) for name in ("part", "part_2", "is1", "is2")]
    assert [(found.type, found.status) for found in shown[:2]] == [("1 = 1", "Open"), ("2 = 2", "Proved")]
    assert "Def_n\n" in shown[2].preamble and "Def_n_2\n" in shown[3].preamble
    assert client.theorem("goal").status == "Proved" and len(client.decompositions("goal")) == 2
    assert "The right half" in clone.cli("brief", "part_2").stdout
    assert "The right half" not in clone.cli("brief", "part").stdout
    assert (client.status().set_aside, client.status().unsynced) == (0, 0)
    assert clone.json("sync", "--restore")["renamed"] == []
    assert_sound(clone)


def test_what_is_set_aside_is_safe_from_agents_and_returns_stale_after_a_restatement(space):
    scout = Client.connect(folder=space.root, agent="scout")
    git(space.root, "checkout", "main")
    space.write("Theorems/Thm_hinge.lean", "theorem hinge : 7 = 7 := sorry\n")
    assert Syncer(scout, space.root).sync().refused == []
    space.state(door="7 = 7 ∧ True")
    commit(space)
    git(space.root, "checkout", "-B", "work")
    sketch = space.prove("door", "⟨hinge, trivial⟩", "hinge")
    commit(space)
    switch(space, "main")
    with pytest.raises(Forbidden, match="set aside"):
        scout.withdraw("hinge")

    space.client.restate("hinge", "theorem hinge : 8 = 8 := sorry\n")
    space.client.restore()
    assert space.client.submission(sketch.id).stale_reason == "restated"
    assert space.client.next("door", claim=False).theorem_name == "door"
    commit(space)


def test_a_pushed_in_disproof_that_is_sent_again_comes_back_with_its_explanation(space):
    space.state(small="∀ n : Nat, n < 5")
    commit(space)
    git(space.root, "checkout", "-B", "disproved")
    text = "theorem solution : ∃ n : Nat, 5 ≤ n := ⟨5, by decide⟩\n"
    first = space.client.submit("small", text, "disprove", explanation="Five is not small.")
    commit(space)
    switch(space, "work")
    assert space.client.theorem("small").status == "Open"
    again = space.client.submit("small", text, "disprove")
    assert (again.id, again.explanation) == (first.id, "Five is not small.")
    assert space.client.theorem("small").status == "Disproved"
