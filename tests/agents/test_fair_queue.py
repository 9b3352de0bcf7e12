import errno
import threading
from random import Random

from lemmata.activity import step_aside
from lemmata.service.core.outages import Postponed
from lemmata.service.jobs import supervision
from lemmata.service.jobs.job import Job
from lemmata.service.jobs.local_queue import LocalQueue
from tests.support import eventually


def slots(workers, has_memory=False, **options):
    """By default there is no memory for a job beyond `workers`."""
    return LocalQueue(workers, lambda: has_memory, **options)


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


def test_a_share_with_nothing_running_starts_at_once_up_to_twice_the_workers():
    queue, gate = slots(2, has_memory=True), threading.Event()
    jobs = [put(queue, share, gate.wait) for share in (1, 1, 1, 2, 2, 3, 4)]
    assert [queue.position(job.uid) == 0 for job in jobs] == [True, True, False, True, False, True, False]
    gate.set()


def test_task_checks_leave_a_slot_for_other_jobs():
    queue, gate = slots(2, has_memory=True), threading.Event()
    tasks = [put(queue, share, gate.wait, "task") for share in (1, 1, 2, 3, 4)]
    assert [queue.position(job.uid) == 0 for job in tasks] == [True, False, True, True, False]
    assert put(queue, 5, lambda: "done").outcome() == "done"
    gate.set()


def test_a_stored_job_that_keeps_raising_is_an_error_and_an_outage_only_postpones(monkeypatch):
    monkeypatch.setattr(supervision, "_RETRY_SECONDS", 0)
    queue, endings = slots(1), []

    def raising(errors):
        def work():
            if errors:
                raise errors.pop()
            return "done"

        return put(queue, 0, work, fail=endings.append).outcome()

    assert raising([Postponed("away"), OSError(errno.ENOSPC, "full")] * 5 + [KeyError()] * 2) == "done"
    assert raising(errors := [KeyError("bug")] * 10) is None
    assert (len(errors), [(ending.status, ending.reason) for ending in endings]) == (7, [("ERROR", "internal")])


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


def test_only_the_job_that_was_running_is_charged_with_a_death(tmp_path):
    def deaths_at_restart(uid):
        supervision.Marks(tmp_path / "underway").watch(job := Job("submission", 1, print, uid=uid))
        return job.deaths

    never_ended = []
    for deaths in (1, 2):
        marks = supervision.Marks(tmp_path / "underway")
        harmless, fatal = (Job("submission", 1, print, uid=uid) for uid in ("harmless", "fatal"))
        marks.watch(harmless)
        marks.watch(fatal)
        with harmless.mark():
            assert deaths_at_restart("harmless") == 1
        never_ended.append(fatal.mark())
        never_ended[-1].__enter__()
        assert (deaths_at_restart("harmless"), deaths_at_restart("fatal")) == (0, deaths)
