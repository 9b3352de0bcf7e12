"""Commits in doubt, and jobs that end before what they have stored. The project is open in the test's own process."""

import asyncio
import sqlite3
import threading
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from lemmata import cancellation, wire
from lemmata.errors import LemmataError, Refused, TooMany
from lemmata.lean.elaboration import Trace
from lemmata.service.core import limits, lockfile
from lemmata.service.core.project import Project
from lemmata.service.jobs import control
from lemmata.service.jobs.dispatcher import Dispatcher
from lemmata.service.jobs.job import Job
from lemmata.service.proofs import judging, submitting
from lemmata.service.reading import statement_text, theorems
from lemmata.service.statements import publishing, restate, split
from lemmata.service.team.accounts import Accounts
from lemmata.settings import Settings
from lemmata.store import queries
from lemmata.store.tables import Content, Submission
from tests.support import Space, eventually

PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    space = Space(tmp_path_factory.mktemp("space") / "workspace")
    try:
        space.init().state(goal="True", changing="1 = 1")
    finally:
        space.stop()
    with closing(Project(space.workspace, Settings.load(space.workspace))) as project:
        yield project


@pytest.fixture(scope="module")
def dispatcher(project):
    async def make():
        return Dispatcher(project)

    return asyncio.run(make())


@contextmanager
def losing_the_acknowledgement(project):
    def commit(connection):
        connection.commit()
        raise sqlite3.OperationalError("the answer was lost")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(LemmataError, match="the answer was lost"):
        patch.setattr(project.database.engine.dialect, "do_commit", commit)
        patch.setattr(sqlite3.OperationalError, "sqlite_errorname", "SQLITE_IOERR", raising=False)
        yield


def attempt(project, comment):
    return judging.prepare(project, "goal", f"{PROOF}-- {comment}".encode(), "prove", None)


def store(project, comment):
    return submitting.enqueue(project, project.owner.id, attempt(project, comment), None)[0]


def verdict(project, submission):
    eventually(lambda: theorems.submission(project, submission.uid).status != "PENDING", seconds=30)
    shown = theorems.submission(project, submission.uid)
    return shown.status, shown.reason


def test_a_withdrawal_whose_commit_seemed_to_fail_voids_what_was_judged_before(project):
    module = "Theorems.Thm_changing"
    with project.lean.checker() as checker:
        is_current = project.lean.ticket(checker)
    assert project.is_registered(module)
    with losing_the_acknowledgement(project):
        restate.withdraw(project, project.owner, "changing")
    with project.database.writing():
        assert not project.is_registered(module) and not is_current([module])
    project.ledger.fall_behind()  # as a server's recovery does
    project.ledger.catch_up()


def test_a_revocation_whose_commit_seemed_to_fail_takes_effect(project):
    accounts = Accounts(project)
    key = accounts.create_key(wire.NewKey("eve"))
    with losing_the_acknowledgement(project):
        accounts.revoke("eve")
    with project.database.writing():
        assert accounts.holder(key.id) is None


def test_a_job_starts_with_the_commit_that_stores_it_and_not_without(project, dispatcher):
    def add(session, comment):
        submission = submitting.add(project, session, project.owner.id, attempt(project, comment), None)
        submitting.take_up(project, session, submission)
        return submission

    with pytest.raises(Refused), project.database.writing() as session:
        undone = add(session, "undone")
        raise Refused("It is rolled back.")
    assert not dispatcher.find(undone.uid)
    with project.database.writing() as session:
        submission = add(session, "stored")
        assert not dispatcher.find(submission.uid)
    assert verdict(project, submission) == ("ACCEPTED", "")


def splitting(project, proof):
    sent = judging.prepare(project, "goal", f"theorem solution : True := {proof}".encode(), "prove", None)
    return split.split(project, project.owner, sent, False, False, Trace())


def test_a_split_is_judged_once_whether_or_not_its_statements_are_new(project, dispatcher, monkeypatch):
    eventually(lambda: dispatcher.is_idle)
    monkeypatch.setattr(project, "take_up", (queued := []).extend)
    first, second = (splitting(project, f"(fun _ : 7 = 7 => {end}) sorry") for end in ("trivial", "True.intro"))
    assert [(each.status, each.statements[0].existing) for each in (first, second)] == [
        ("SKETCH_ACCEPTED", False),
        ("SKETCH_ACCEPTED", True),
    ]
    assert not queued


def test_a_split_whose_verdict_cannot_be_recorded_leaves_its_sketch_to_the_queue(project, dispatcher, monkeypatch):
    record, stored = submitting.record, []

    def fail_once(project, session, id, *arguments):
        monkeypatch.setattr(submitting, "record", record)
        stored.append(queries.by_id(session, Submission, id).model_copy())
        raise Refused("It fails.")

    monkeypatch.setattr(submitting, "record", fail_once)
    with pytest.raises(Refused):
        splitting(project, "(fun _ : 8 = 8 => trivial) sorry")
    assert verdict(project, stored[0]) == ("SKETCH_ACCEPTED", "")


def test_a_file_that_an_admin_sends_again_does_not_count_against_its_author(project, dispatcher, monkeypatch):
    author = project.agents.enrol(project.owner, "busy")
    monkeypatch.setitem(project.limits.jobs, author.id, Counter(map(str, range(limits.JOBS.most))))
    files = [publishing.SentFile("definition", "Def_again.lean", "def again := 1")]
    with pytest.raises(TooMany):
        publishing.enqueue(project, author, files)
    [job] = dispatcher.settle(publishing.enqueue(project, author, files, sender=project.owner))
    assert theorems.publish_jobs(project, [job.uid]).jobs[0].status == "PUBLISHED"
    eventually(lambda: dispatcher.is_idle)


def test_what_a_job_stores_after_it_was_ended_is_cancelled_too(project, dispatcher):
    started, go_on, stored = threading.Event(), threading.Event(), []

    def work(_):
        started.set()
        go_on.wait()
        stored.append(store(project, "late"))
        cancellation.check()

    job = dispatcher.start(Job("restate", project.owner.id, work, fail=lambda _: None))
    started.wait()
    dispatcher.cancel([job])
    eventually(lambda: not dispatcher.find(job.uid))
    go_on.set()
    assert verdict(project, eventually(lambda: stored)[0]) == ("ERROR", "cancelled")


@pytest.mark.parametrize("kind", ["split", "recheck"])
def test_what_a_failed_job_has_stored_is_judged(project, dispatcher, kind):
    stored = []

    def work(_):
        stored.append(store(project, kind))
        raise Refused("It fails.")

    with pytest.raises(Refused):
        dispatcher.start(Job(kind, project.owner.id, work)).outcome()
    assert verdict(project, stored[0]) == ("ACCEPTED", "")


def test_a_submission_whose_commit_seemed_to_fail_is_taken_up_once_when_it_is_sent_again(project, dispatcher):
    eventually(lambda: dispatcher.is_idle)
    with losing_the_acknowledgement(project):
        store(project, "stranded")
    assert dispatcher.is_idle
    submission, is_new = submitting.enqueue(project, project.owner.id, attempt(project, "stranded"), None)
    assert not is_new and verdict(project, submission) == ("ACCEPTED", "")
    eventually(lambda: dispatcher.is_idle)
    assert store(project, "stranded").uid == submission.uid and dispatcher.is_idle


def test_a_verdict_that_came_first_is_not_reported_as_cancelled(project, dispatcher, monkeypatch):
    judge, recorded, go_on = submitting.run, threading.Event(), threading.Event()
    monkeypatch.setattr(submitting, "run", lambda *arguments: (judge(*arguments), recorded.set(), go_on.wait()))
    job = dispatcher.find(store(project, "first").uid)
    recorded.wait()
    dispatcher.cancel([job])
    job.done.result()
    go_on.set()
    [shown] = control.shown(project, dispatcher, [job], [])
    assert (shown.state, shown.reason) == ("done", "")


def test_one_caller_cannot_take_all_the_places_for_printing(project):
    hog, other = (project.agents.enrol(project.owner, name) for name in ("hog", "other"))
    taken = 0
    while statement_text._places.take(hog.id):
        taken += 1
    try:
        assert statement_text.printed(project, other, "goal").statement == "True"
    finally:
        for _ in range(taken):
            statement_text._places.release(hog.id)


def test_an_old_entry_of_the_cache_stays_while_it_may_be_the_only_copy_of_some_terms(project):
    project.refresh()
    (old := project.workspace.state / "compiled" / ("0" * 32)).mkdir()
    meaning = project.ledger.line_for("Theorems/Thm_goal.lean").meaning
    with project.database.writing() as session:
        session.delete(terms := session.get_one(Content, meaning))
    project.lean.sweeper.sweep()
    assert old.exists()
    with project.database.writing() as session:
        queries.keep_content(session, terms.data)
    lock = project.workspace.lock_file.read_bytes()
    unsynced = lockfile.StatementLine("Theorems/Thm_new.lean", "0" * 64, 1, project.owner.uid, "new", "1" * 64)
    lockfile.append(project.workspace.lock_file, [unsynced])
    project.lean.sweeper.sweep()
    assert old.exists()
    project.workspace.lock_file.write_bytes(lock)
    project.lean.sweeper.sweep()
    assert not old.exists()
