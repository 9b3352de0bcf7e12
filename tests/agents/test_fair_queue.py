import threading
from random import Random

from lemmata.activity import step_aside
from lemmata.service.jobs.job import Job
from lemmata.service.jobs.local_queue import LocalQueue
from tests.support import eventually


def slots(workers, **options):
    return LocalQueue(workers, **options)


def put(queue, share, work, kind="step", **fields):
    queue.put(job := Job(kind, share, lambda _: work(), share=share, **fields))
    return job


def test_positions_foretell_the_order():
    queue, gate, order, random = slots(1), threading.Event(), [], Random(0)
    put(queue, 0, gate.wait, uid="first")
    assert queue.position("first") == 0
    keys = [f"{random.choice('1112234')}:{number}" for number in range(60)]
    for key in keys:
        put(queue, int(key[0]), lambda key=key: order.append(key), uid=key)
    positions = {key: queue.position(key) for key in keys}
    gate.set()
    eventually(lambda: len(order) == len(keys))
    assert [positions[key] for key in order] == list(range(1, 61))
    assert len({key[0] for key in order[:4]}) == 4
    assert queue.position("first") is None


def test_the_agents_of_one_key_share_its_turn():
    queue, gate = slots(1), threading.Event()
    put(queue, 0, gate.wait)
    for user in (10, 11, 12, 20):
        queue.put(Job("step", user, id, uid=str(user), share=user // 10))
    assert [queue.position(key) for key in ("10", "20", "11", "12")] == [1, 2, 3, 4]
    gate.set()


def test_a_job_that_must_run_alone_has_no_company():
    queue, gate = slots(3), threading.Event()
    first, alone = put(queue, 0, gate.wait), put(queue, 0, queue.running, deaths=1)
    later = put(queue, 0, alone.done.done)
    assert (queue.running(), queue.position(later.uid)) == ([first.uid, alone.uid], 1)
    gate.set()
    assert (alone.outcome(), later.outcome()) == ([alone.uid], True)


def test_it_does_not_hold_up_the_queue_for_a_job_that_never_ends():
    queue, gate = slots(2, patience=0.01), threading.Event()
    put(queue, 0, gate.wait)
    put(queue, 0, list, deaths=1)
    assert put(queue, 0, gate.is_set).outcome() is False
    gate.set()


def test_a_job_that_steps_aside_lends_its_core_and_waits_to_have_it_back():
    queue, built, other_may_end, order = slots(1), threading.Event(), threading.Event(), []

    def waits():
        with step_aside.get()():
            built.wait()
        order.append("back")

    def other():
        order.append("other starts")
        other_may_end.wait()
        order.append("other ends")

    for work in (waits, other, lambda: order.append("last")):
        put(queue, 0, work)
    eventually(lambda: order)
    built.set()
    eventually(lambda: queue._returning)
    other_may_end.set()
    eventually(lambda: len(order) == 4)
    assert order == ["other starts", "other ends", "back", "last"]


def test_a_job_that_steps_aside_with_a_lock_is_not_stuck_behind_those_who_want_it():
    queue, lock, other_started = slots(1, patience=0.05), threading.Lock(), threading.Event()

    def holds():
        with lock, step_aside.get()():
            other_started.wait()

    def wants():
        other_started.set()
        with lock:
            return "done"

    put(queue, 0, holds)
    assert put(queue, 0, wants).outcome() == "done"
