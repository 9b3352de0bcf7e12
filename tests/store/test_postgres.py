"""What PostgreSQL brings that a file does not: other clients, a network, and a locale of its own."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import text

from lemmata import __version__
from lemmata.client.workspace.audit import server_to_tell
from lemmata.errors import BadInput, LemmataError
from lemmata.settings import Settings
from lemmata.store import queries, schema
from lemmata.store.database import SERVER_CONNECTIONS, Database, connect
from lemmata.store.faults import Unavailable
from lemmata.store.home import has_sqlite_data
from lemmata.store.location import for_libpq, keep_password, locate, postgres_url
from lemmata.store.task_tables import Task
from tests.postgres import Postgres
from tests.protocol.serving import serving
from tests.store.records import server, sql, write
from tests.support import REPOSITORY, Space, eventually


@pytest.fixture
def url(postgres):
    return postgres.new_database()


def folder(root, url):
    space = Space(root, url)
    space.configure()
    space.workspace.make_state()
    return space


def test_a_clone_or_a_copy_is_refused_and_the_server_goes_on(tmp_path, url):
    home, clone = folder(tmp_path / "home", url), folder(tmp_path / "clone", url)
    with server(home) as database:
        copy = Space(shutil.copytree(home.root, tmp_path / "copy"), url)
        with pytest.raises(BadInput, match="belongs to another folder"), server(copy):
            pass
        error = clone.json("status", code=2)["error"]
        assert str(home.root) in error and "lemmata database take-over" in error
        write(database)
    assert sql(url, "SELECT version FROM home") == [(__version__,)]
    assert server_to_tell(home.workspace) and not server_to_tell(clone.workspace)


def test_a_new_server_waits_for_the_old_ones_write_and_then_fences_it_out(tmp_path, url):
    space = folder(tmp_path, url)
    with server(space) as old, ThreadPoolExecutor() as threads:
        with old.writing() as session:
            session.connection()  # which begins the transaction
            starting = threads.submit(server, space)
            eventually(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            queries.keep_content(session, b"in time")
        with starting.result() as new:
            with pytest.raises(Unavailable, match="Another server"):
                write(old, b"too late")
            write(new, b"new")
            assert old.is_displaced and not new.is_displaced
    assert sql(url, "SELECT data FROM content ORDER BY data") == [(b"in time",), (b"new",)]


def test_after_a_commit_in_doubt_the_next_writer_waits_for_it_to_land(tmp_path, url, monkeypatch):
    def lose(connection):
        connection.dbapi_connection.close()
        raise psycopg.OperationalError("the connection was lost")

    with server(folder(tmp_path, url)) as database, psycopg.connect(url) as late, ThreadPoolExecutor() as pool:
        seen = []
        database.after_doubt.append(lambda: seen.append(sql(url, "SELECT version FROM home")))
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(database.engine.dialect, "do_commit", lose)
            write(database)
        late.execute("UPDATE home SET version = 'landed'")  # it stands for that transaction
        writing = pool.submit(write, database)
        eventually(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        late.commit()
        writing.result()
    assert seen == [[("landed",)]]


def test_no_change_of_the_setting_starts_afresh(tmp_path, postgres, url):
    local, shared = folder(tmp_path / "local", None), folder(tmp_path / "shared", url)
    for space in (local, shared):
        with server(space) as database:
            write(database)
    empty = postgres.new_database()
    for space, database, advice in [(local, empty, "database move"), (shared, empty, url), (shared, "", url)]:
        space.configure(database=database)
        with pytest.raises(BadInput, match=advice), server(space):
            pass
    assert sql(empty, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    assert not shared.workspace.database.exists()


def test_any_row_but_the_owners_account_is_data(tmp_path):
    space = folder(tmp_path, None)
    with server(space) as database, database.writing() as session:
        queries.account(session, "owner")
    assert not has_sqlite_data(space.workspace)
    with server(space) as database, database.writing() as session:
        session.add(Task(name="port"))
    assert has_sqlite_data(space.workspace)


def test_a_visitor_changes_nothing_and_wants_its_own_version(url):
    def refused(cause):
        with pytest.raises(LemmataError, match=cause):
            Database(postgres_url(url), visiting=True)

    refused("is empty")
    engine = connect(postgres_url(url))
    with engine.begin() as connection:
        schema.migrate(connection, "0001")
    engine.dispose()
    refused("older Lemmata")
    Database(postgres_url(url)).close()
    with closing(Database(postgres_url(url), visiting=True)) as visitor, visitor.writing() as session:
        assert session.scalar(text("SELECT count(*) FROM home")) == 0
    sql(url, "UPDATE alembic_version SET version_num = '9999'")
    refused("newer Lemmata")


def test_an_unfit_database_is_refused(postgres, url):
    latin = postgres.new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc LOCALE 'C'")
    sql(url, "CREATE TABLE invoices (id int)")
    for unfit, cause in [(latin, "needs UTF8"), (url, "invoices"), (f"{url}?colour=red", "colour")]:
        with pytest.raises(BadInput, match=cause):
            Database(postgres_url(unfit))


def test_a_writer_sees_what_a_worker_commits_meanwhile(url):
    count = text("SELECT count(*) FROM content")
    with closing(Database(postgres_url(url))) as database:
        with database.reading() as session:  # the writer gets this connection next
            session.scalar(count)
        with database.writing() as session:
            assert session.scalar(count) == 0
            sql(url, "INSERT INTO content VALUES ('a', 'a')")
            assert session.scalar(count) == 1


def test_many_threads_that_nest_sessions_and_wait_for_the_writer_share_few_connections(url):
    threads = 3 * SERVER_CONNECTIONS
    together, count = threading.Barrier(threads), text("SELECT count(*) FROM pg_stat_activity WHERE datname = :name")

    def work(number):
        together.wait()
        with database.reading() as outer:
            outer.connection()
            write(database, bytes([number]))
            with database.reading() as inner:
                return inner.scalar(count, {"name": database.engine.url.database})

    with closing(Database(postgres_url(url))) as database, ThreadPoolExecutor(threads) as pool:
        assert max(pool.map(work, range(threads))) <= SERVER_CONNECTIONS


def test_a_peer_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"postgresql://me:s3cret@127.0.0.1:{silent.getsockname()[1]}/db"
        with pytest.raises(Unavailable, match="timeout") as refusal:
            Database(postgres_url(f"{address}?connect_timeout=2"))
    assert "s3cret" not in str(refusal.value)
    assert {"connect_timeout=10", "tcp_user_timeout=30000"} <= set(for_libpq(postgres_url(address)).split())


@pytest.mark.parametrize(
    "address", ["postgresql://me:s3cret@localhost/db", "postgres://localhost/db?sslmode=require&password=s3cret"]
)
def test_a_password_is_not_taken_from_the_settings_file(tmp_path, address):
    with pytest.raises(BadInput, match="committed to git") as refusal:
        Settings.load(folder(tmp_path, address).workspace)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("address", ["postgresql://me:a@s3cret@localhost/db", "mysql://me:s3cret@localhost/db"])
def test_a_malformed_url_is_not_repeated(address):
    with pytest.raises(BadInput) as refusal:
        postgres_url(address)
    assert "s3cret" not in str(refusal.value)


def test_a_kept_password_goes_to_no_other_database(tmp_path):
    workspace = folder(tmp_path, None).workspace
    keep_password(workspace, postgres_url("postgresql://me:s3cret@localhost/db"))
    assert locate(workspace, Settings(database="postgresql://me@localhost/db")).password == "s3cret"
    assert locate(workspace, Settings(database="postgresql://me@localhost:6000/db")).password is None


@pytest.mark.parametrize("way", ["LEMMATA_DATABASE", "PGPASSWORD", "PGPASSFILE"])
def test_each_way_to_give_a_password(tmp_path, postgres, monkeypatch, way):
    bare, full = postgres.new_guarded_database("s3 cr@t/")
    space = folder(tmp_path, bare)
    with pytest.raises(Unavailable, match="password"), server(space):
        pass
    (passwords := space.write("pgpass", "*:*:*:*:s3 cr@t/\n")).chmod(0o600)
    monkeypatch.setenv(way, {"LEMMATA_DATABASE": full, "PGPASSWORD": "s3 cr@t/", "PGPASSFILE": str(passwords)}[way])
    with server(space) as database:
        write(database)
    assert space.workspace.last_database.read_text() == bare


def test_an_outage_is_a_503_and_the_server_outlives_it(new_space, monkeypatch):
    with closing(Postgres()) as postgres:
        bare, full = postgres.new_guarded_database("s3cret")
        monkeypatch.setenv("LEMMATA_DATABASE", full)
        space = new_space()
        space.configure()
        space.write("lean-toolchain", (REPOSITORY / "lean-toolchain").read_text())
        with serving(space) as served:
            http = served.http("ada")
            postgres.crash()
            assert http.get("/missions", 503)["error"] == "The database is not available."
            assert f"{bare} is not available" in space.json("key", "create", "bob", code=3)["error"]
            postgres.start()
            assert http.get("/missions")["total"] == 0
            postgres.crash()
            postgres.start()
            assert served.key("bob")  # on a connection from before the crash
            full_disk = "BEGIN RAISE disk_full USING MESSAGE = ''No space left on device''; END"
            sql(full, f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS '{full_disk}'")
            sql(full, "CREATE TRIGGER fail BEFORE INSERT ON api_key EXECUTE FUNCTION fail()")
            assert "is not available: No space left" in space.json("key", "create", "eve", code=3)["error"]
            sql(full, "UPDATE home SET epoch = 'another'")
            served.process.wait(60)
        assert "Another server has taken over" in space.workspace.log.read_text()
    assert "is not available" in space.json("status", code=3)["error"]
    assert "s3cret" not in space.workspace.log.read_text()
