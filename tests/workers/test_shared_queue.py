import threading
from contextlib import closing
from functools import partial
from random import Random

import pytest

from lemmata.service.core.worker_messages import Result
from lemmata.service.jobs.job import position_in_turns
from lemmata.service.jobs.worker import Worker
from lemmata.store import schema
from lemmata.store.database import Database
from lemmata.store.faults import Unavailable
from lemmata.store.location import postgres_url
from lemmata.store.shared_queue import SharedQueue
from tests.agents.test_fair_queue import put, slots
from tests.support import eventually


@pytest.fixture
def shared(postgres):
    with closing(Database(postgres_url(postgres.new_database()))) as database:
        queue = SharedQueue(database, stall_seconds=30)
        with database.engine.begin() as connection:
            queue.install(connection, "version")
        yield database.engine, queue


def test_a_job_is_queued_only_if_its_transaction_commits(shared):
    engine, queue = shared
    with engine.connect() as connection:
        queue.put(connection, "undone", "owner", 1, b"")
        connection.rollback()
        queue.put(connection, "kept", "owner", 1, b"")
        connection.commit()
        assert connection.exec_driver_sql("SELECT args FROM procrastinate_jobs").all() == [({"uid": "kept"},)]
    assert queue.jobs_of("owner") == {"kept": False}


def test_authors_take_turns_and_positions_foretell_the_order(shared):
    (engine, queue), random, order = shared, Random(0), []
    uids = [f"{random.choice('1112234')}:{number}" for number in range(40)]
    with engine.begin() as connection:
        for uid in uids:
            queue.put(connection, uid, "owner", int(uid[0]), b"")
    positions = {uid: position_in_turns(queue.lines(uid)) for uid in uids}

    class Recorder(Worker):
        def _do(self, taken, _):
            order.append(taken.uid)
            self._finish(taken, Result())

    local, gate = slots(1), threading.Event()
    first = put(local, 0, gate.wait)
    worker = Recorder(queue, local, lean=None)
    eventually(lambda: len(worker._turns) == 4)
    gate.set()
    eventually(lambda: first.done.done() and len(order) == len(uids) and worker.drain())
    assert [positions[uid] for uid in order] == list(range(1, 41))
    assert len({uid[0] for uid in order[:4]}) == 4


def test_the_first_result_stands(shared):
    engine, queue = shared
    with engine.begin() as connection:
        queue.put(connection, "job", "owner", 1, b"order")
    worker = queue.beat(None, [])
    first = queue.take(worker, 1)
    assert queue.beat(worker, []) == worker  # it does not hold the job, which is therefore queued again
    second = queue.take(worker, 1)
    assert [(taken.request, taken.deaths) for taken in (first, second)] == [(b"order", 0), (b"order", 1)]
    queue.finish(first, b"first")
    queue.finish(second, b"second")
    assert (queue.answer("job")[0], queue.take(worker, 1)) == (b"first", None)


def test_a_full_database_is_an_outage(shared):
    engine, queue = shared
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "CREATE FUNCTION no_room() RETURNS trigger AS $$ BEGIN RAISE disk_full; END $$ LANGUAGE plpgsql;"
            "CREATE TRIGGER no_room BEFORE INSERT ON procrastinate_jobs EXECUTE FUNCTION no_room()"
        )
    with pytest.raises(Unavailable, match="disk_full"), engine.begin() as connection:
        queue.put(connection, "job", "owner", 1, b"")


def test_a_job_that_the_release_left_waiting_is_taken_after_the_upgrade(postgres):
    url = postgres_url(postgres.new_database())
    with closing(Database(url, prepare=partial(schema.migrate, revision="0003"))) as old, old.engine.begin() as sql:
        SharedQueue(old, stall_seconds=30).install(sql, "version")
        sql.exec_driver_sql(
            "INSERT INTO shared_job VALUES ('job', 'owner', 7, 3, now(), 'order', 0);"
            "INSERT INTO procrastinate_jobs (queue_name, task_name, priority, args) "
            "VALUES ('default', 'lemmata', -3, jsonb_build_object('uid', 'job'))"
        )
    with closing(Database(url)) as database:
        queue = SharedQueue(database, stall_seconds=30)
        assert queue.waiting_shares() == [7]
        assert queue.take(queue.beat(None, []), 7).request == b"order"
