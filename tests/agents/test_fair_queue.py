import threading
from functools import partial
from random import Random

from lemmata.activity import step_aside
from lemmata.service.jobs.fair_queue import FairQueue
from tests.support import eventually


def test_positions_foretell_the_order():
    queue, gate, order, random = FairQueue(workers=1), threading.Event(), [], Random(0)
    queue.put(0, gate.wait, "first")
    eventually(lambda: queue.position("first") == 0)
    keys = [f"{random.choice('1112234')}:{number}" for number in range(60)]
    for key in keys:
        queue.put(int(key[0]), partial(order.append, key), key)
    positions = {key: queue.position(key) for key in keys}
    gate.set()
    eventually(lambda: len(order) == len(keys))
    assert [positions[key] for key in order] == list(range(1, 61))
    assert len({key[0] for key in order[:4]}) == 4
    assert queue.position("first") is None


def test_the_agents_of_one_key_share_its_turn():
    queue, gate = FairQueue(workers=1, share_of=lambda user: user // 10), threading.Event()
    queue.put(0, gate.wait, "first")
    eventually(lambda: queue.position("first") == 0)
    for user in (10, 11, 12, 20):
        queue.put(user, list, str(user))
    assert [queue.position(key) for key in ("10", "20", "11", "12")] == [1, 2, 3, 4]
    gate.set()


def test_a_job_that_must_run_alone_has_no_company():
    queue, gate = FairQueue(workers=3), threading.Event()
    queue.submit(0, gate.wait)
    alone, later = queue.submit(0, queue.depth, alone=True), queue.submit(0, lambda: alone.done())
    eventually(lambda: queue.depth() == (1, 2))
    gate.set()
    assert (alone.result(), later.result()) == ((1, 1), True)


def test_it_does_not_hold_up_the_queue_for_a_job_that_never_ends():
    queue, gate = FairQueue(workers=2, patience=0.01), threading.Event()
    queue.submit(0, gate.wait)
    queue.submit(0, list, alone=True)
    assert queue.submit(0, gate.is_set).result(timeout=60) is False
    gate.set()


def test_a_job_that_steps_aside_lends_its_core_and_waits_to_have_it_back():
    queue, built, other_may_end, order = FairQueue(workers=1), threading.Event(), threading.Event(), []

    def waits():
        with step_aside.get()():
            built.wait()
        order.append("back")

    def other():
        order.append("other starts")
        other_may_end.wait()
        order.append("other ends")

    for job in (waits, other, partial(order.append, "last")):
        queue.put(0, job)
    eventually(lambda: order)
    built.set()
    eventually(lambda: queue._returning)
    other_may_end.set()
    eventually(lambda: len(order) == 4)
    assert order == ["other starts", "other ends", "back", "last"]


def test_a_job_that_steps_aside_with_a_lock_is_not_stuck_behind_those_who_want_it():
    queue, lock, other_started = FairQueue(workers=1, patience=0.05), threading.Lock(), threading.Event()

    def holds():
        with lock, step_aside.get()():
            other_started.wait()

    def wants():
        other_started.set()
        with lock:
            return "done"

    queue.put(0, holds)
    assert queue.submit(0, wants).result(60) == "done"
