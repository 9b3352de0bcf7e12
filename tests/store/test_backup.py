"""`backup` and `restore`."""

import json
import random
import sqlite3
import threading
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

from lemmata.errors import BadInput
from lemmata.service.upkeep import archive
from lemmata.service.upkeep.backup import backup
from lemmata.service.upkeep.restore import restore
from lemmata.store import queries, schema
from tests.protocol.serving import Http, serving
from tests.store.records import execute, files_of, rows_of
from tests.support import Space, eventually


def restored(space, file, database="", exact=False, take_over=False):
    return restore(space.workspace, Path(file), database or space.database or "", exact, take_over)


def test_an_older_backup_goes_through_both_databases_whole(old, old_backup, postgres, tmp_path):
    with (
        zipfile.ZipFile(old_backup) as members,
        closing(sqlite3.connect(members.extract(archive.DATABASE, tmp_path))) as db,
    ):
        assert db.execute(schema.REVISION_QUERY).fetchall() == [("0001",)]
    file, due, files = old_backup, rows_of(old), None
    for number, shared in enumerate([True, True, False, False]):
        space = Space(tmp_path / str(number), shared and postgres.new_database())
        assert restored(space, file).set_aside == [] and rows_of(space) == due
        found = files_of(space)
        settings = found.pop("lemmata.toml").decode()
        assert settings == "# Ours.\nprobes = false  # for now\n" + f'database = "{space.database}"\n' * shared
        assert found == (files := files or found) and found["Solutions/Sol_right.lean"] == b"-- not yet"
        made = backup(space.workspace, None)
        assert made.rows == {name: len(rows) for name, rows in due.items()}
        assert (file := Path(made.file)).stat().st_mode & 0o777 == 0o600
    assert sum(name.startswith(("Definitions/", "Theorems/", "Proofs/")) for name in files) == 12
    assert files["lemmata.lock"].count(b"\n") == 12


@pytest.mark.both_databases
def test_a_backup_and_a_restore_beside_a_running_server(space, tmp_path):
    space.state(goal="1 = 1 ∧ 2 = 2", left="1 = 1", right="2 = 2", vague="3 = 3")
    space.prove("goal", "⟨left, right⟩", "left", "right")
    file, done = tmp_path / "backup.zip", threading.Event()
    with serving(space) as served, ThreadPoolExecutor() as threads:
        ada, bobs_key = served.http("ada"), served.key("bob")
        rejected = space.prove("left", "sorry")
        space.client.create_mission("Both", "goal")
        space.client.create_mission("Vague", "vague")

        def keep_writing():
            while not done.is_set():
                space.client.note("left", "Induction stalls")

        writing = threads.submit(keep_writing)
        rows = space.json("backup", file)["rows"]
        done.set()
        writing.result()
        assert rows["comment"] == rows["mention"] == rows["comment_text"] > 0
        at_backup = files_of(space)

        space.prove("left", "rfl")
        space.client.restate("vague", "theorem vague : 4 = 4 := sorry")
        space.client.revoke_key("bob")
        space.write("Solutions/Sol_draft.txt", "mine")
        later = files_of(space)
        result = space.json("restore", file)

        def is_back():
            with suppress(requests.ConnectionError):
                return ada.get("/theorems/left")

        assert eventually(is_back)["status"] == "Open" and served.process.poll() is None
        assert ada.get("/verify", submission_id=rejected.id)["status"] == "SORRY" and ada.get("/missions")["total"] == 2
        assert space.client.notes(words="stalled").pagination.total == rows["comment"]
        Http(served.url).post("/agent/refresh", 401, json={"api_key": bobs_key})
        assert set(result["newer"]) == later.keys() - at_backup.keys() - {"Solutions/Sol_draft.txt"}
        assert len(result["newer"]) == 2 and files_of(space) == later

        space.sync()
        assert space.client.theorem("left").status == "Proved" and files_of(space) == later
        assert [hit.type for hit in space.client.search("vague").theorems] == ["4 = 4"]
        assert space.client.mission("Vague").main_theorem.type == "4 = 4"
        assert [
            f for f in space.client.doctor().findings if f.level != "ok" and f.subject not in ("lean", "disk")
        ] == []
    space.stop()

    present = rows_of(space)
    [undo] = restored(space, file, exact=True).set_aside
    assert files_of(space) == at_backup | {"Solutions/Sol_draft.txt": b"mine"}
    restored(space, undo, exact=True)
    assert (rows_of(space), files_of(space)) == (present, later)


def test_working_files_are_kept_and_registered_ones_put_right(old_backup, tmp_path):
    space = Space(tmp_path)
    space.write("lean-toolchain", "what init wrote")
    restored(space, old_backup)
    before = files_of(space)
    assert b"lean4" in before["lean-toolchain"]
    edits = {"Solutions/Sol_right.lean": b"-- nearly", "Theorems/Thm_left.lean": b"-- oops", "lemmata.lock": b"<<<<<<<"}
    for name, content in edits.items():
        space.write(name, before[name] + content)
    result = restored(space, old_backup)
    assert result.kept == ["Solutions/Sol_right.lean"]
    assert files_of(space) == before | {"Solutions/Sol_right.lean": b"-- not yet-- nearly"}
    with zipfile.ZipFile(*result.set_aside) as aside:
        assert aside.read("files/Theorems/Thm_left.lean").endswith(b"-- oops")
        assert aside.read("lemmata.lock").endswith(b"<<<<<<<")


def test_a_damaged_database_is_set_aside(old, old_backup):
    due = rows_of(old)
    content = old.workspace.database.read_bytes()
    old.workspace.database.write_bytes(damaged := content[:20_000] + bytes(len(content) - 20_000))
    database, _ = restored(old, old_backup).set_aside
    assert Path(database).read_bytes() == damaged and rows_of(old) == due


def test_another_folders_database_is_replaced_only_on_purpose(old_backup, postgres, tmp_path):
    url = postgres.new_database()
    first, second = Space(tmp_path / "first", url), Space(tmp_path / "second", url)
    restored(first, old_backup)
    execute(first, "UPDATE mission SET name = 'Later'", "INSERT INTO shared_job VALUES ('', '', 1, now(), '', 0)")
    with pytest.raises(BadInput, match="belongs to another folder"):
        restored(second, old_backup)
    assert not second.root.exists()
    [undo] = restored(second, old_backup, take_over=True).set_aside
    assert execute(second, "SELECT name, (SELECT count(*) FROM shared_job) FROM mission") == [("Both", 0)]
    with pytest.raises(BadInput, match="belongs to another folder"):
        backup(first.workspace, None)
    restored(second, undo)
    assert execute(second, "SELECT name FROM mission") == [("Later",)]


def test_the_way_back_to_sqlite_is_taken_only_on_purpose(old_backup, postgres, tmp_path):
    space = Space(tmp_path)
    restored(space, old_backup, postgres.new_database())
    due, settings = rows_of(space), space.workspace.settings_file.read_bytes()
    space.configure()
    with pytest.raises(BadInput, match="--database sqlite"):
        restored(space, old_backup)
    space.write("lemmata.toml", settings)
    assert restored(space, old_backup, "sqlite").database == str(space.workspace.database)
    assert rows_of(space) == due and "database" not in space.workspace.settings_file.read_text()
    assert not space.workspace.last_database.exists()


def repacked(source, file, changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(name, content)
    return file.read_bytes()


def test_a_bad_backup_is_refused_and_nothing_is_touched(old, old_backup, tmp_path):
    whole, file, draft = old_backup.read_bytes(), tmp_path / "bad.zip", "files/Solutions/Sol_right.lean"
    with zipfile.ZipFile(old_backup) as members:
        manifest, database = (
            json.loads(members.read("lemmata-backup.json")),
            Path(members.extract(archive.DATABASE, tmp_path)),
        )
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    changed = [
        ("newer Lemmata", {"lemmata-backup.json": json.dumps(manifest | {"format": 2, "rows": None})}),
        ("newer Lemmata", {archive.DATABASE: database.read_bytes()}),
        ("cannot be read", {archive.DATABASE: b"junk"}),
        ("no manifest", {"lemmata-backup.json": None}),
        ("is missing", {draft: None}),
        ("does not belong", {draft: None, "files/../outside.lean": b""}),
        ("does not belong", {draft: None, "files/.git/hooks/x.lean": b""}),
    ]
    cases = [(cause, repacked(old_backup, file, changes)) for cause, changes in changed]
    cases += [("damaged", content) for content in (b"", whole[:1000], whole[:-1], whole[:500] + whole[501:])]
    before = files_of(old, state=True) | {".lemmata/.gitignore": b"*\n", ".lemmata/upkeep.lock": b""}
    for cause, content in cases:
        file.write_bytes(content)
        for space in (old, Space(tmp_path / "empty")):
            with pytest.raises(BadInput, match=cause):
                restored(space, file)
    assert files_of(old, state=True) == before and not (tmp_path / "empty").exists()
    assert "damaged" in old.json("restore", file, code=2)["error"]


def test_no_changed_bit_goes_unnoticed(old_backup, tmp_path):
    whole, file, chance = old_backup.read_bytes(), tmp_path / "bad.zip", random.Random(0)
    due = archive.unpack(old_backup, tmp_path / "whole"), files_of(Space(tmp_path / "whole"))
    for place in [*range(len(whole) - 600, len(whole)), *chance.sample(range(len(whole)), 50)]:
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :])
        with suppress(BadInput):  # or else it was in a date, or the like
            assert (archive.unpack(file, tmp_path / "out"), files_of(Space(tmp_path / "out"))) == due


def test_a_backup_replaces_only_a_backup(old, tmp_path):
    for _ in range(2):
        backup(old.workspace, tmp_path / "nightly.zip")
    with pytest.raises(BadInput, match="is not a backup"):
        backup(old.workspace, old.workspace.settings_file)
    old.workspace.database.unlink()
    with pytest.raises(BadInput, match="no database"):
        backup(old.workspace, tmp_path / "nightly.zip")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["nightly.zip", "old"]


@pytest.mark.both_databases
def test_memory_does_not_grow_with_the_data(new_space, old_backup):
    space = new_space()
    restored(space, old_backup)
    with space.opened() as database, database.writing() as session:
        for number in range(150):
            queries.keep_content(session, bytes([number]) * 2**18)
    tracemalloc.start()
    try:
        restored(space, backup(space.workspace, None).file)
        assert tracemalloc.get_traced_memory()[1] < 150 * 2**18 / 3
    finally:
        tracemalloc.stop()
