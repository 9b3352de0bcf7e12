"""Tasks on a real server: an admin on its socket, and agents who reach it only over HTTP."""

import asyncio
import base64
import os
import shutil

import pytest

from lemmata.errors import BadInput, Forbidden, NotFound, Refused, TooLarge
from lemmata.sandbox import confinement
from tests.mcp.test_agents import connected
from tests.protocol.serving import serving
from tests.support import Space, eventually, git, has_ended, kill_server, server_of
from tests.tasks.helpers import Repository, add, contract, publish, sleepers

BUILD_AND_REVIEW = [{"name": "build", "level": "build", "command": "true"}, {"name": "read", "level": "review"}]


@pytest.fixture(scope="module")
def served(new_shared_space):
    with serving(new_shared_space().init(source_mb=1)) as running:
        yield running


@pytest.fixture(scope="module")
def agent(served):
    return served.client("ada")


@pytest.fixture
def space(served):
    return served.space


@pytest.fixture
def code(tmp_path):
    return Repository(tmp_path / "code")


def test_only_an_admin_writes_contracts_and_a_version_never_changes(space, agent):
    with pytest.raises(Forbidden):
        add(space, "fixed", client=agent)
    assert [add(space, "fixed", 2).contracts[0].existing for _ in range(2)] == [False, True]
    for change in ({"version": 2, "command": "false"}, {"version": 1}, {"version": 2, "files": {"new": ""}}):
        with pytest.raises(Refused, match="set `version = 3`"):
            add(space, "fixed", **change)
    assert agent.task("fixed").versions == [2]


def test_a_batch_with_a_circle_or_an_unknown_dependency_registers_nothing(space, agent):
    add(space, "low")
    add(space, "high", depends=["low"])
    fine = space.write("batch/fine.toml", contract("fine"))
    for text, error, message in [
        (contract("low", 2, depends=["high"]), Refused, "(low → high → low|high → low → high)"),
        (contract("own", depends=["own"]), Refused, "own → own"),
        (contract("lost", depends=["nothing"]), BadInput, "no such task"),
        (contract("lost", theorems=["nothing"]), BadInput, "no theorem `nothing`"),
    ]:
        with pytest.raises(error, match=message):
            space.client.add_contracts(fine, space.write("batch/other.toml", text))
        with pytest.raises(NotFound):
            agent.task("fine")
    assert agent.task("low").version == 1


def test_a_revision_is_checked_clean_and_outlives_its_repository(space, agent, code, tmp_path):
    command = 'test ! -e untracked; cat file "$CONTRACT/given"; printf "\\0\\377"; echo $REVISION; seq 50000'
    add(space, "kept", command=command, files={"given": "given\n"})
    commit = code.commit({"file": "committed\n"})
    for name in ("file", "untracked"):
        (code.folder / name).write_text("not committed")
    sent = code.submit(agent, "kept")
    assert (sent.state, sent.revision, sent.username, sent.checks[0].command) == ("verified", commit, "ada", command)
    assert sent.artifact == git(code.folder, "rev-parse", "HEAD^{tree}").strip()
    output = sent.checks[0].output
    assert output.startswith(f"committed\ngiven\n\ufffd\ufffd{commit}\n1\n") and output.endswith("\n50000\n")
    assert "bytes left out" in output and len(output) < 70_000
    shutil.rmtree(code.folder)
    again = agent.submit_task("kept", commit, tmp_path)
    assert (again.id, again.duplicate) == (sent.id, True)
    agent.fetch_task(sent.id, tmp_path / "back")
    assert (tmp_path / "back/revision/file").read_text() == "committed\n"
    assert (tmp_path / "back/contract/given").read_text() == "given\n"


def test_a_bad_revision_is_refused_with_the_cause(served, space, agent, code):
    add(space, "picky", artifact="out")
    code.commit({"file": ""})
    for revision in ("--output=x", "nothing", "HEAD:file"):
        with pytest.raises(BadInput, match="is not a commit"):
            agent.submit_task("picky", revision, code.folder)
    with pytest.raises(BadInput, match="has no folder `out`"):
        code.submit(agent, "picky")
    (code.folder / "out").mkdir()
    (code.folder / "out/link").symlink_to("../file")
    with pytest.raises(BadInput, match="may lead outside"):
        code.submit(agent, "picky", {"out/file": ""})
    with pytest.raises(TooLarge, match=r"big\.bin.*source_mb"):
        code.submit(agent, "picky", {"big.bin": bytes(2**20 + 1)})
    http, forged = served.http("bob"), {"id": "0" * 40, "type": "blob", "base64": base64.b64encode(b"x").decode()}
    assert "is not the id" in http.post("/git-objects", 400, json={"objects": [forged]})["error"]
    assert "no git object" in http.post("/tasks/picky/submissions", 404, json={"revision": "0" * 40})["error"]
    assert agent.task("picky").total_submissions == 0


def test_a_check_sees_no_database_and_has_the_network_only_if_it_asks(served, space, agent, code):
    connect = f"python3 -c \"import socket; socket.create_connection(('127.0.0.1', {served.url.rpartition(':')[2]}))\""
    checks = [
        {"name": "blind", "level": "build", "command": f"if head -c1 {space.workspace.database}; then false; fi"},
        {"name": "online", "level": "unit", "command": connect, "network": True},
        {"name": "offline", "level": "unit", "command": connect},
        {"name": "later", "level": "integration", "command": "true"},
    ]
    add(space, "confined", checks=checks)
    sent = code.submit(agent, "confined", {"file": ""})
    assert [check.outcome for check in sent.checks] == ["passed", "passed", "failed", "not-run"]
    assert (sent.result, sent.reason, agent.task("confined").state) == ("FAILED", "check_failed", "open")


def test_a_limit_fails_a_check_and_a_fault_of_ours_does_not(space, agent, code):
    add(space, "hangs", checks=[{"name": "wait", "level": "unit", "command": "sleep 600", "seconds": 1}])
    sent = code.submit(agent, "hangs", {"file": ""})
    assert (sent.result, sent.reason, sent.error_message) == (
        "FAILED",
        "timeout",
        "The unit check `wait` took more than 1 s.",
    )
    add(space, "hangs", 2, command="sleep 600")
    sent = code.submit(agent, "hangs", wait=False)
    [sleeper] = eventually(lambda: sleepers(server_of(space)))
    next(parent for parent in sleeper.parents() if parent.pid == os.getpgid(sleeper.pid)).kill()
    assert agent.task_submission(sent.id, wait=300).result == "ERROR"
    eventually(lambda: has_ended(sleeper))


def test_a_parent_of_an_unfinished_task_is_conditional_and_never_closes_by_itself(space, agent, code):
    add(space, "base", artifact="base")
    add(space, "middle", depends=["base"], artifact="middle", command='cat "$DEPS/base/name"')
    add(space, "top", depends=["middle"], checks=[{"name": "all", "level": "integration", "command": "true"}])
    code.commit({"base/name": "real", "fake/name": "fake", "middle/file": ""})
    with pytest.raises(Refused, match="--mock base=FOLDER"):
        code.submit(agent, "middle")
    mocked = code.submit(agent, "middle", mocks={"base": "fake"})
    assert (mocked.state, mocked.dependencies[0].mock, mocked.checks[0].output) == ("conditional", True, "fake")
    early = code.submit(agent, "top")
    assert (early.state, early.dependencies[0].verified) == ("conditional", False)
    assert early.dependencies[0].submission_id == mocked.id
    with pytest.raises(Refused, match="waits for `base`"):
        agent.verify_task("middle")

    code.submit(agent, "base")
    assert agent.verify_task("middle").checks[0].output == "real"
    assert agent.task("top").state == "ready-for-verification"
    assert agent.verify_task("top").state == "verified"
    code.submit(agent, "base", {"unrelated": ""})
    assert agent.task("top").state == "verified"
    code.submit(agent, "base", {"base/name": "changed"})
    states = [task.state for task in agent.tasks(under="top").tasks]
    assert states == ["conditional", "ready-for-verification", "verified"]


def test_a_pin_made_beforehand_holds_and_serves_only_a_parent_with_the_same(space, agent, code):
    add(space, "api")
    add(space, "user", depends=["api"])
    add(space, "whole", depends=["user"])
    code.submit(agent, "api", {"file": ""})
    pinned = code.submit(agent, "user", pins={"api": None})
    assert (pinned.state, pinned.pins, code.submit(agent, "whole").state) == ("verified", {"api": 1}, "verified")
    assert add(space, "api", 2).stale == ["api", "whole"]
    assert (agent.task("user").state, agent.task("user").pinned) == ("pinned", ["api@1"])
    with pytest.raises(Refused, match="It is pinned"):
        code.submit(agent, "whole")
    assert code.submit(agent, "whole", pins={"api": 1}).state == "pinned"
    for pins, message in [({"api": 9}, "no version 9"), ({"whole": 1}, "not built on")]:
        with pytest.raises(BadInput, match=message):
            code.submit(agent, "user", pins=pins)


def test_a_sign_off_is_an_admin_s_and_for_one_submission(space, agent, code):
    add(space, "part", files={"mock/file": ""})
    add(space, "read", depends=["part"], checks=BUILD_AND_REVIEW)
    mocked, admin = code.submit(agent, "read", {"file": "1"}), space.client
    with pytest.raises(Refused, match="against the real dependencies"):
        admin.sign_off(mocked.id)
    code.submit(agent, "part")
    first = agent.verify_task("read")
    assert (first.state, first.needs, first.reviews) == ("ready-for-verification", "sign-off", ["read"])
    with pytest.raises(Forbidden):
        agent.sign_off(first.id)
    assert admin.sign_off(first.id, False, comment="No.").state == "failed"
    assert agent.task("read").state == "open"
    assert code.submit(agent, "read").state == "failed"
    assert admin.sign_off(first.id).state == "verified"
    assert code.submit(agent, "read", {"file": "2"}).needs == "sign-off"
    assert agent.task("read").submission_id == first.id


def test_a_task_follows_a_theorem_and_leaves_it_as_it_is(space, agent, code):
    space.state(goal="1 = 1 ∧ True", lemma="1 = 1")
    space.prove("goal", "⟨lemma, trivial⟩", "lemma")

    def theorems():
        status = agent.status()
        shown = [agent.theorem("lemma"), agent.leaves("goal"), agent.graph("goal"), agent.search("certificate")]
        exported = agent.transport.call("GET", "/export/graph", list)
        return shown, exported, status.theorems, status.submissions, space.workspace.lock_file.read_text()

    before = theorems()
    with pytest.raises(Refused, match="is the name of"):
        add(space, "lemma")
    add(space, "certificate", theorems=["lemma"])
    assert code.submit(agent, "certificate", {"file": ""}).state == "conditional"
    assert theorems() == before
    with pytest.raises(NotFound, match="is a task, not a theorem"):
        agent.submit("certificate", "theorem solution : True := trivial")

    space.prove("lemma", "rfl")
    eventually(
        lambda: ("certificate", "ready-for-verification") in {(e.task_name, e.status) for e in agent.events(0, 0)}
    )
    before = theorems()
    assert agent.verify_task("certificate").theorems[0].status == "Proved"
    assert (agent.task("certificate").state, theorems()) == ("verified", before)

    lakefile = (space.root / "lakefile.toml").read_text()
    space.write("lakefile.toml", "leanOptions = { maxRecDepth = 600 }\n" + lakefile)
    assert (agent.task("certificate").state, agent.theorem("lemma").status) == ("conditional", "Open")
    space.write("lakefile.toml", lakefile)
    assert agent.task("certificate").state == "verified"
    space.client.restate("lemma", "theorem lemma : 2 = 2 := by sorry\n")
    assert agent.task("certificate").why == "It was built on an earlier statement of `lemma`."


def test_an_agent_cannot_change_what_a_contract_asks_for(space, agent):
    publish(agent, Def_Hard="def Hard := 1 = 2", hard="import Definitions.Def_Hard\ntheorem hard : Hard := sorry")
    add(space, "generator", theorems=["hard"])
    for name, text in {"hard": "theorem hard : True := sorry", "Hard": "def Hard := True"}.items():
        with pytest.raises(Forbidden, match="`generator` relies on"):
            agent.restate(name, text)
    with pytest.raises(Refused, match="`generator` names"):
        space.client.withdraw("hard")


def test_verify_takes_the_newest_work_and_never_falls_back_to_a_draft(space, agent, code):
    add(space, "shelf", artifact="shelf", files={"mock/size": "1"})
    add(space, "book", depends=["shelf"], command='test "$(cat book)" = draft || test "$(cat $DEPS/shelf/size)" = 1')
    code.submit(agent, "shelf", {"shelf/size": "1"})
    assert code.submit(agent, "book", {"book": "draft"}).state == "verified"
    final = code.submit(agent, "book", {"book": "final"}, mocks={"shelf": None})
    verified = agent.verify_task("book")
    assert (verified.revision, verified.state) == (final.revision, "verified")
    code.submit(agent, "shelf", {"shelf/size": "2"})
    assert agent.verify_task("book").result == "FAILED"
    assert (agent.task("book").state, agent.task("book").needs) == ("open", "work")


def test_a_checkout_is_not_inside_the_workspace(space, agent, code):
    """Many tools look for their settings in the folders above."""
    add(space, "upward", command='while [ "$PWD" != / ]; do cd ..; test ! -e lemmata.toml; done')
    assert code.submit(agent, "upward", {"file": ""}).state == "verified"
    assert list((space.workspace.state / "task-cells").iterdir()) == []


def test_the_agent_s_commands_take_a_task(space, agent, code):
    add(space, "piece", command="test -e done")
    add(space, "sum", depends=["piece"], checks=[{"name": "all", "level": "integration", "command": "true"}])
    assert [task["task_name"] for task in space.json("leaves", "sum")["tasks"]] == ["piece"]
    assert agent.next(claim=False).task_name is None
    picked = space.json("next", "sum")
    assert (picked["task_name"], picked["theorem_name"], picked["claim"]["task_name"]) == ("piece", None, "piece")
    assert agent.next("sum").outcome == "busy"
    with pytest.raises(Refused, match="is claimed by owner"):
        agent.claim("piece")
    assert "task piece" in space.cli("claims").stdout
    assert space.client.unclaim("piece").total == 1
    assert agent.claim("task:piece").username == "ada"

    note = agent.note("piece", "\x1b[2J It is for [the sum](p2m:task/sum).", ["attempt"])
    assert (note.task_name, note.theorem_name, note.references[0].name) == ("piece", None, "sum")
    assert [found.id for name in ("piece", "sum") for found in agent.notes(name).comments] == [note.id] * 2
    brief = space.cli("brief", "piece").stdout
    assert "test -e done" in brief and "It is for" in brief and "\x1b" not in brief and "not proof" in brief

    code.commit({"file": ""})
    assert space.json("task", "submit", "piece", "-C", code.folder, code=1)["state"] == "failed"
    assert agent.task("piece").claim
    code.submit(agent, "piece", {"done": ""})
    shown = space.json("show", "piece")
    assert (shown["state"], shown["evidence"], shown["claim"], "status" in shown) == ("verified", "tests", None, False)
    with pytest.raises(Refused, match="verified already"):
        agent.claim("piece")
    assert (agent.task("sum").state, agent.next("sum").task_name) == ("ready-for-verification", "sum")
    code.submit(agent, "sum")
    assert agent.next("sum").outcome == "done"
    assert "verified by tests" in space.cli("status").stdout


def test_an_mcp_client_takes_a_task_to_verified(space):
    add(space, "tool-a", files={"mock/file": "mock"})
    add(space, "tool-b", depends=["tool-a"], command="echo checked")
    Repository(space.root / "code").commit({"file": ""})

    async def work():
        async with connected(space) as call:
            assert (await call("next", root="tool-b"))["task_name"] == "tool-a"
            assert (await call("brief", theorem="tool-b"))["task"]["contract"]["depends"] == ["tool-a"]
            await call("fetch_task", task="tool-b", path="inputs")
            assert (space.root / "inputs/deps/tool-a/file").read_text() == "mock"
            assert "must be inside" in await call.refusal("submit_task", task="tool-b", path="..")
            assert (await call("submit_task", task="tool-b", path="code"))["state"] == "conditional"
            await call("submit_task", task="tool-a", path="code")
            verified = await call("verify_task", task="tool-b")
            assert (await call("task_evidence", submission=verified["id"]))["checks"][0]["output"] == "checked\n"
            assert (await call("tasks", words="tool-", state="verified"))["total"] == 2

    asyncio.run(work())


def test_on_postgresql_a_check_that_is_cut_short_gets_one_result(new_space, postgres, code, tmp_path, monkeypatch):
    (tools := tmp_path / "tools").mkdir()
    monkeypatch.setenv("LEMMATA_TASK_TOOLS", str(tools))
    space = new_space()
    space.configure(database=postgres.new_database())
    connect = f"python3 -c \"import socket; print(socket.socket().connect_ex(('127.0.0.1', {postgres.port})))\""
    command = f"test -e {tools}/open || (sleep 600 & sleep 600); printf '\\0'; {connect}"
    add(
        space,
        "slow",
        checks=[{"name": "wait", "level": "unit", "command": command, "network": True}, BUILD_AND_REVIEW[1]],
    )
    add(space, "above", depends=["slow"])
    assert space.client.next(tasks=True).task_name == "slow"
    note = space.client.note("slow", "It takes long.")
    sent = code.submit(space.client, "slow", {"file": b"\0"}, wait=False)
    assert (sent.state, space.client.next("above").outcome) == ("submitted", "busy")

    for end in (kill_server, Space.stop):
        assert space.client.task("slow").state == "submitted"
        server = server_of(space)
        eventually(lambda: len(sleepers(server)) == 2)  # noqa: B023
        left = sleepers(server)
        end(space)
        eventually(lambda: all(map(has_ended, left)))  # noqa: B023
    (tools / "open").touch()
    done = space.client.task_submission(sent.id, wait=300)
    refusal = 13 if confinement.landlock_version() >= 4 else 0
    assert (done.result, done.checks[0].output) == ("PASSED", f"\ufffd{refusal}\n")
    assert space.client.sign_off(sent.id).state == "verified"
    assert [each.id for each in space.client.task_submissions("slow").submissions] == [sent.id]
    assert (space.client.notes("slow").comments, space.client.claims().total) == ([note], 0)
    space.client.fetch_task("above", tmp_path / "inputs")
    assert (tmp_path / "inputs/deps/slow/file").read_bytes() == b"\0"


def test_a_stub_in_the_revision_cannot_stand_in_for_a_real_dependency(space, agent, tmp_path):
    add(space, "kit", artifact="kit", files={"mock/store.py": "real = False"})
    real = {"kit/store.py": "real = True", "kit/util.py": "", "kit/main.py": "# its own"}
    assert Repository(tmp_path / "kit").submit(agent, "kit", real).state == "verified"
    add(space, "app", depends=["kit"], command='PYTHONPATH="$DEPS/kit" python3 *.run')

    def outcome(name, files):
        sent = Repository(tmp_path / name).submit(agent, "app", files)
        return sent.state, sent.reason, sent.error_message

    stubbed = {
        "`store.py`": {"a.run": "import store, util", "store.py": "real = False"},
        "`util.py`": {"a.run": "import util", "util.py": "stub = 1"},
        "without reading": {"a.run": "import fake as store", "fake.py": ""},
    }
    for number, (cause, files) in enumerate(stubbed.items()):
        state, reason, message = outcome(str(number), files)
        assert (state, reason) == ("failed", "stand_in") and cause in message
    assert agent.task("app").state == "open"
    # A stub that nothing reads does no harm, and neither does a file of its own that has the name of one of `kit`.
    honest = {"a.run": "import main", "main.py": "import store; assert store.real", "old/store.py": ""}
    assert outcome("honest", honest) == ("verified", "", "")
