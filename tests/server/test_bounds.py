"""Caches, logs and allowances have bounds, and a folder that cannot be written is named."""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from lemmata import activity, wire
from lemmata.errors import TooMany
from lemmata.files import hold, keep_newest
from lemmata.layout import LOG_BYTES, Workspace
from lemmata.lean import cache, runtime
from lemmata.lean.engine import About
from lemmata.service.audit import cache as audit_cache
from lemmata.service.core import limits
from lemmata.service.core.events import Events
from lemmata.service.core.project import Project
from lemmata.service.core.sweeper import Sweeper
from lemmata.service.jobs.notifier import Notifier
from lemmata.settings import Settings
from tests.support import LEMMATA, lean

WANTED, GONE = "a" * 64, "b" * 64


def aged(path, seconds=0):
    """Makes the file if need be, and dates it so many seconds after 1970."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (seconds, seconds))
    return path


def test_a_sweep_keeps_the_latest_forms_of_registered_files_and_all_that_is_in_use(tmp_path):
    modules = cache.ModuleCache(tmp_path)
    forms = [aged(modules.put(cache.entry_name(WANTED, str(n)), b"", About(), {}).folder, n) for n in range(5)]
    modules.put(cache.entry_name(GONE, "refused"), b"", About(), {})
    draft = modules.put(cache.entry_name(GONE, "draft"), b"", About(), {})
    aged(tmp_path / "tmp_of_a_crash")
    (under_way := tmp_path / "tmp_of_an_import").mkdir()
    cache.sweep(tmp_path, [WANTED])
    assert set(tmp_path.iterdir()) == {*forms[2:], draft.folder, under_way}
    del draft
    cache.sweep(tmp_path, [WANTED])
    assert set(tmp_path.iterdir()) == {*forms[2:], under_way}


def test_an_audit_keeps_for_a_while_what_another_branch_may_want(tmp_path):
    def proof(sha256, number, seconds):
        name = cache.entry_name(sha256, str(number))
        return {aged(tmp_path / "proofs" / f"{name}.{part}", seconds) for part in ("export", "json")}

    forms = [proof(WANTED, number, number) for number in range(4)]
    proof(GONE, "old", 0)
    for file in (recent := proof(GONE, "recent", 0)):
        file.touch()
    aged(tmp_path / "proofs")
    audit_cache.sweep(tmp_path, [WANTED])
    assert set((tmp_path / "proofs").iterdir()) == recent.union(*forms[1:])


def test_old_judges_go_unless_a_process_holds_them(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    judge = tmp_path / "lemmata/judge"
    libraries = [aged(judge / f"{number}.so", number) for number in range(12)]
    records = [aged(judge / f"{number}.json", number) for number in range(40)]
    builds = [aged(aged(judge / f"build-{number}/file").parent, number) for number in range(6)]
    hold(libraries[0])
    aged(libraries[0])
    runtime.sweep()
    assert set(judge.iterdir()) == {libraries[0], *libraries[4:], *records[8:], *builds[2:]}
    keep_newest(judge.iterdir(), 0)
    assert list(judge.iterdir()) == [libraries[0]]


def test_the_log_is_rotated(tmp_path):
    program = (
        "import logging, pathlib; from lemmata.programs import logs; logs.start();"
        "logs.keep_warnings_in(pathlib.Path('server.log'), only_there=True);"
        f"[logging.warning('x' * {LOG_BYTES // 4}) for _ in range(12)]"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, check=True).stderr == b""
    assert sorted(os.listdir(tmp_path)) == ["server.log", "server.log.1"]
    assert all(0 < file.stat().st_size <= LOG_BYTES for file in tmp_path.iterdir())


def test_an_allowance_comes_back_evenly_and_is_spent_whole_or_not_at_all(tmp_path, monkeypatch):
    with closing(Project(Workspace(tmp_path), Settings())) as project:
        agent, clock = project.agents.enrol(project.owner, "agent"), [0.0]
        monkeypatch.setattr(limits, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
        with pytest.raises(TooMany, match="2,000 statements and definitions an hour, and 3,000 more"):
            project.limits.spend(agent, {limits.EDITS: 2000, limits.STATEMENTS: 3000})
        project.limits.spend(agent, {limits.EDITS: 2000, limits.STATEMENTS: 2000})
        with pytest.raises(TooMany, match="again in 1,800 s"):
            project.limits.spend(agent, {limits.STATEMENTS: 1000})
        clock[0] = 1800
        project.limits.spend(agent, {limits.STATEMENTS: 1000})
        project.limits.spend(project.owner, {limits.STATEMENTS: 30_000})
        project.limits.spend(project.agents.enrol(project.owner, "another"), {limits.STATEMENTS: 2000})


def test_progress_is_pushed_when_it_changes_and_wakes_nobody_once_its_follower_has_gone(monkeypatch):
    monkeypatch.setattr(activity, "listener", activity.listener)  # the notifier replaces it

    async def follow():
        reports = Notifier(Events(), lambda: False).follow_progress(60)
        assert await anext(reports) == []
        with activity.doing("Counting", 2) as work:
            assert await anext(reports) == [wire.Progress("Counting", 0, 2)]
            threading.Timer(0.05, setattr, [work, "done", 1]).start()
            assert await anext(reports) == [wire.Progress("Counting", 1, 2)]
        assert await anext(reports) == []
        await reports.aclose()
        with activity.doing("Unwatched", 2) as work:
            await asyncio.sleep(0)
            wakings = []
            with monkeypatch.context() as patch:
                patch.setattr(asyncio.get_running_loop(), "call_soon_threadsafe", wakings.append)
                work.done = 1
            assert not wakings

    asyncio.run(follow())


@pytest.fixture(scope="module")
def shared(new_shared_space):
    space = new_shared_space().init()
    space.state(kept="True")
    return space


def test_a_refused_statement_leaves_nothing_compiled(shared):
    compiled = shared.workspace.state / "compiled"
    before = set(compiled.iterdir())
    [job] = shared.client.upload([wire.Upload("other.lean", "theorem kept : 1 = 1 := sorry")])
    assert shared.client.publish_jobs([job.id], wait=60)[0].reason == "name_taken"
    assert set(compiled.iterdir()) > before
    shared.stop()
    if shared.database:  # a server on PostgreSQL sweeps as it runs, and not as it stops
        with shared.opened() as database:
            (sweeper := Sweeper(compiled, database, shared.workspace.lock_file)).start()
            sweeper.sweep()
    assert set(compiled.iterdir()) == before


def test_a_folder_that_cannot_be_written_is_named(shared, tmp_path):
    # Permissions do not bind root, so root runs the commands as another user, in one namespace with their server.
    as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    root, state = shared.root, shared.workspace.state
    shared.write("Solutions/Sol_kept.lean", "theorem solution : True := trivial")
    (root / "Proofs").mkdir(exist_ok=True)
    added = shared.write("added.lean", "theorem added : 3 = 3 := sorry")
    for name in ("first", "second"):
        shared.write(f"{name}.lean", f"theorem solution : True := trivial -- {name}")
    # While the file of one proof cannot be written, the next waits, and says why.
    shared.write(
        "waits.sh",
        """
        (lemmata submit kept first.lean; lemmata submit kept second.lean; touch ended) > said 2>&1 &
        until grep -s Waiting -A3 said; do sleep 0.1; done
        """,
    )
    shared.stop()
    cases = [
        (root / "Proofs", "lemmata sync", ""),
        (root / "Proofs", "lemmata doctor", ""),
        (root / "Proofs", "sh waits.sh", "until [ -e ended ]; do sleep 0.1; done"),
        (root / "Theorems", f"lemmata add {added}", ""),
        (tmp_path, f"lemmata export --format json --output {tmp_path}/graph.json", ""),
        (tmp_path, f"XDG_CACHE_HOME={tmp_path} lemmata audit kept", "lemmata stop"),
        (state, "lemmata status", ""),
        (state, "lemmata serve --port 0", ""),
        (state, "lemmata backup", ""),
    ]
    script = "".join(
        f"chmod -R a-w {folder}; timeout 60 env {command} 2>&1; echo ====; chmod -R u+w {folder}; {after}\n"
        for folder, command, after in cases
    )
    environment = os.environ | {
        "PATH": f"{LEMMATA.parent}:{os.environ['PATH']}",
        "LEMMATA_LEAN_PREFIX": str(lean().prefix),
    }
    done = subprocess.run([*as_user, "sh", "-c", script], cwd=root, env=environment, capture_output=True, text=True)
    for (folder, command, _), said in zip(cases, done.stdout.split("====")[:-1], strict=True):
        said = "".join(said.split())
        assert str(folder) in said and ("cannotbewritten" in said or "readonly" in said), (command, said)
        assert "Traceback" not in said and "Lemmatafailed" not in said, (command, said)
    assert "Traceback" not in shared.workspace.log.read_text()
