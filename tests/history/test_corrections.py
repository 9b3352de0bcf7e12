"""A correction reaches all that rests on it."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from lemmata.errors import LemmataError, Refused
from lemmata.store import page_queries
from tests.history.bumps import with_library
from tests.store.records import execute
from tests.support import Gate, eventually, kill_server


def standing(space, *names):
    return [(theorem.status, theorem.state) for theorem in map(space.client.theorem, names)]


@pytest.mark.both_databases
def test_staleness_is_transitive_and_ends_when_the_file_in_the_way_is_restated(space):
    space.write("Definitions/Def_f0.lean", "def f0 : Nat := 0")
    space.write("Definitions/Def_f1.lean", "import Definitions.Def_f0\ndef f1 : Nat := f0")
    space.state(header := "import Definitions.Def_f1", top="f1 = 0", todo="f1 < 5")
    space.state(above="True")
    space.prove("top", "rfl", header=header)
    space.prove("above", "(fun _ => trivial) top", "top")
    space.client.note("f0", "Wrong.")

    result = space.client.restate("f0", "def f0 : Int := 0")
    assert sorted(file.name for file in result.not_carried) == ["f1", "todo", "top"]
    assert (len(result.stale), result.reopened) == (2, ["above", "top"])
    assert standing(space, "top", "todo", "above") == [("Open", "stale")] * 3
    assert "Restate `f1` first" in space.prove("todo", "by decide", header=header).error_message
    assert "Restate `f1` first" in space.client.next("todo").why
    assert [space.client.next().theorem_name for _ in range(2)] == ["above", None]
    with pytest.raises(Refused, match="old version"):
        space.client.claim("todo")
    assert not space.json("audit", "top", code=1)["verified"]
    assert [note.old_version for note in space.client.notes("f0").comments] == [1]

    result = space.client.restate("f1", "import Definitions.Def_f0_v2\ndef f1 : Nat := f0.toNat")
    assert (result.not_carried, result.stale, result.reopened) == ([], [], [])
    status = space.client.status()
    assert (status.theorems, status.definitions) == ({"Open": 1, "Proved": 2, "Disproved": 0}, 2)
    with space.opened() as database, database.reading() as session:
        assert sum(count for *_, count in page_queries.tally(session, None)) == 3


def test_an_interrupted_restatement_is_finished_by_the_next_server(space):
    gate = Gate(space)
    space.state(first="True")
    gate.open()
    space.write("Definitions/Def_f0.lean", "def f0 : Nat := 0")
    space.write("Definitions/Def_e.lean", "import Definitions.Def_f0\ndef e : Nat := f0")
    space.write("Definitions/Def_f1.lean", f"import Definitions.Def_e\n{gate.wait}\ndef f1 : Nat := f0")
    space.state("import Definitions.Def_f1", top="f1 < 5")
    space.prove("top", "by decide", header="import Definitions.Def_f1")
    space.prove("first", "trivial")
    gate.close()
    with ThreadPoolExecutor() as pool:
        restating = pool.submit(space.client.restate, "f0", "def f0 : Nat := 1")
        eventually(lambda: space.client.theorem("e").version == 2)
        assert standing(space, "top") == [("Open", "stale")]
        assert space.client.next().outcome == "busy"
        assert space.client.doctor().ok
        kill_server(space)
        with pytest.raises(LemmataError):
            restating.result()
    gate.open()
    eventually(lambda: space.client.next().outcome == "done", seconds=200)
    top = space.client.theorem("top")
    assert (top.version, top.status) == (2, "Proved")


def test_what_an_older_lemmata_left_proved_above_a_replaced_file_is_reopened(space, new_space):
    space.write("Definitions/Def_f0.lean", "def f0 : Nat := 0")
    space.write("Definitions/Def_g0.lean", "def f0 : Nat := 1")
    space.write("Definitions/Def_f1.lean", "import Definitions.Def_f0\ndef f1 : Nat := f0")
    space.state("import Definitions.Def_f1", top="f1 = 0")
    space.prove("top", "rfl", header="import Definitions.Def_f1")
    space.stop()
    twin, lock = new_space(), space.workspace.lock_file.read_text()
    shutil.copytree(space.root, twin.root, ignore=shutil.ignore_patterns(".lemmata"))
    twin.write("lemmata.lock", lock.replace('"name":"f0"', '"name":"f0","replaced_by":"Definitions.Def_g0"'))
    assert [failure["reason"] for failure in twin.json("audit", "top", code=1)["failures"]] == ["old_version"]
    twin.json("sync", "--agent", "first")
    assert twin.client.theorem("top").created_by_username == "owner"

    execute(space, "UPDATE module SET replaced_by = 'Definitions.Def_g0' WHERE name = 'f0'")
    space.write("lemmata.lock", twin.workspace.lock_file.read_text().replace(',"stale":"restated"', ""))
    space.workspace.written_lines.unlink()  # the release kept no such record
    for each in (space, twin):
        assert standing(each, "top") == [("Open", "stale")]
        assert '"stale":"restated"' in each.workspace.lock_file.read_text()


def test_verified_goes_only_with_the_audited_proofs_and_returns_with_them(space):
    with_library(space, library := "def size := 2\n", {}, {"sized": "0 < size"})
    space.state(plain="True", both="True")
    space.prove("sized", "by decide", header="import Base")
    space.prove("plain", "trivial")
    space.prove("both", "(fun _ _ => trivial) sized plain", "sized", "plain")
    assert space.json("audit", "both")["verified"]
    space.prove("both", "trivial")

    space.write("Base.lean", library + "-- a comment\n")
    assert [state for _, state in standing(space, "sized", "plain", "both")] == [
        "stale",
        "verified",
        "ready-for-verification",
    ]
    space.write("Base.lean", library)
    assert standing(space, "sized", "plain", "both") == [("Proved", "verified")] * 3
