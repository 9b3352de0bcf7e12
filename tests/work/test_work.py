"""`lemmata work`, with real programs as its agents."""

import json
import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from lemmata.client.fleet.program import Program
from lemmata.client.fleet.run import Limits, Run, _with_agents_key
from tests.protocol.serving import serving
from tests.support import LEMMATA, REPOSITORY, cli, eventually, has_ended

PROVE = 'sed -i s/sorry/trivial/ "$LEMMATA_FILE" && lemmata submit "$LEMMATA_THEOREM" Solution.lean'
# One child ignores SIGTERM, and one leaves the session and loses its parent.
SPAWN = """
    (trap '' TERM; exec sleep 600) & echo $! >> pids
    (setsid sleep 600 & echo $! >> pids)
    echo $$ >> pids
"""


@pytest.fixture(scope="module")
def served(new_shared_space):
    with serving(new_shared_space().init()) as running:
        yield running


@pytest.fixture
def space(served):
    yield served.space
    assert served.space.client.claims().total == 0


def sketch(space, root, **leaves):
    space.state(**leaves, **{root: " ∧ ".join(f"({type})" for type in leaves.values())})
    assert space.prove(root, f"⟨{', '.join(leaves)}⟩", *leaves).status == "SKETCH_ACCEPTED"


def work(space, *arguments, code):
    done = space.cli("work", "--json", *arguments)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def outcomes(report):
    return sorted((attempt["theorem_name"], attempt["outcome"]) for attempt in report["attempts"])


@contextmanager
def working(space, *arguments, stdout=subprocess.PIPE, env=None):
    command = [LEMMATA, "work", *arguments]
    with subprocess.Popen(command, cwd=space.root, stdout=stdout, text=True, env=os.environ | (env or {})) as process:
        try:
            yield process
        finally:
            process.kill()


def spawned(space, theorem, count):
    """Waits until that many programs have run `SPAWN` on theorems with this prefix, and returns their processes."""

    def pids():
        files = space.workspace.runs.glob(f"*/*-{theorem}*/pids")
        found = [int(pid) for file in files for pid in file.read_text().split()]
        return found if len(found) == 3 * count else None

    return [psutil.Process(pid) for pid in eventually(pids)]


def test_a_program_closes_the_demo_s_graph(space):
    space.copy(REPOSITORY, "Definitions", "Theorems")
    assert space.sync().refused == []
    agent = [sys.executable, REPOSITORY / "examples/tour_agent.py"]
    report = work(space, "fermat_last_theorem_four", "--agents", "3", "--", *agent, code=0)
    assert space.client.theorem("fermat_last_theorem_four").status == "Proved"
    assert (report["outcome"], report["needs_person"]) == ("closed", [])
    assert [name for name, _ in outcomes(report)].count("three_coprime_squares") == 2  # its first sketch dies
    assert ("square_of_mul", "disproved") in outcomes(report)
    for key in ("agent", "folder", "log"):
        assert len({attempt[key] for attempt in report["attempts"]}) == len(report["attempts"])


def test_a_program_that_tries_tactics_leaves_the_hard_and_the_flagged_leaves_to_a_person(space):
    sketch(space, "t_root", t_easy="∀ a : Nat, a < a + 1", t_hard="∀ a : Nat, a < a", t_flagged="1 = 1")
    space.client.review("t_flagged", "flag", "It is not what the paper says")
    space.client.create_mission("Tactics", "t_root")
    space.write("agent.py", (REPOSITORY / "examples/tactic_agent.py").read_bytes())
    options = ["--agents", "2", "--attempts", "1"]
    report = work(space, "Tactics", *options, "--", sys.executable, "agent.py", "rfl", "omega", code=1)
    assert outcomes(report) == [("t_easy", "proved"), ("t_hard", "failed")]
    stuck = [(leaf["theorem_name"], leaf["reason"]) for leaf in report["needs_person"]]
    assert stuck == [("t_flagged", "flagged"), ("t_hard", "attempts")]


def test_a_broken_command_gets_three_attempts_on_a_leaf_and_binds_nobody_else(space):
    sketch(space, "b_root", b_one="True", b_two="True")
    script = r"""cat > heard; printf '%s\n' "$@" > arguments; printf 'no\033[2J [red]luck'; exit 7"""
    own = ["--json", "--agent", "x", "--", "{theorem}", "{file}", "a {theorem}"]
    done = space.cli("work", "b_root", "--agents", "3", "--", "sh", "-c", script, "sh", *own)
    assert done.returncode == 1 and done.stdout.count("exited with 7") == 6
    assert r"no\x1b[2J [red]luck" in done.stdout and "\x1b" not in done.stdout
    listed = done.stdout.partition("These leaves need a person")[2].split("\n")[1:3]
    assert [line.split()[:3] for line in listed] == [["b_one", "3", "attempts,"], ["b_two", "3", "attempts,"]]

    log = Path(listed[0].partition("the last in ")[2])
    folder = log.with_suffix("")
    assert log.read_text() == "no\x1b[2J [red]luck"
    assert (folder / "arguments").read_text().splitlines() == [*own[:4], "b_one", f"{folder}/Solution.lean", own[-1]]
    heard = (folder / "heard").read_text()
    assert "lemmata submit b_one Solution.lean" in heard and "b_root" in heard and "exited with 7" in heard
    [note] = space.client.notes("b_one").comments
    assert note.body_md.count("exited with 7") == 3 and "luck" not in note.body_md and note.tags == ["attempt"]
    assert space.client.next("b_root", claim=False).outcome == "picked"

    space.client.review("b_two", "flag", "It is too easy")
    report = work(space, "b_root", "--total-attempts", "2", "--", "true", code=1)
    assert (report["outcome"], outcomes(report)) == ("total_attempts", [("b_one", "failed")] * 2)
    assert [leaf["theorem_name"] for leaf in report["needs_person"]] == ["b_two"]


def test_a_command_that_cannot_run_takes_no_leaf(space):
    space.state(untouched="True")
    for arguments, complaint in [
        (["untouched", "--", "no-such-program"], "is not a program"),
        (["untouched", "true"], "after `--`"),
        (["untuoched", "--", "true"], "Did you mean"),
    ]:
        done = space.cli("work", *arguments)
        assert done.returncode == 2 and complaint in done.stderr
    assert space.client.next("untouched", claim=False).defeats == 0


def test_against_a_url_a_program_never_has_the_admin_s_key(served, space, tmp_path):
    sketch(space, "u_root", u_shell="True", u_mcp="True")
    key = served.key("boss", "admin")
    script = f"""
        env > environment
        [ $LEMMATA_THEOREM = u_mcp ] && exec {sys.executable} {Path(__file__).with_name("mcp_agent.py")} u_mcp
        LEMMATA_AGENT= lemmata --url $LEMMATA_URL key list
        (cd / && LEMMATA_AGENT= lemmata flag u_shell wrong)
        lemmata claim u_root && {PROVE}
    """
    arguments = ["work", "u_root", "--url", served.url, "--json", "--", "sh", "-c", script]
    done = cli(*arguments, cwd=tmp_path, env={"LEMMATA_API_KEY": key})
    assert done.returncode == 0, done.stdout + done.stderr
    for attempt in json.loads(done.stdout)["attempts"]:
        [proof] = space.client.submissions_of(attempt["theorem_name"]).submissions
        assert proof.username.endswith(f" ({attempt['agent']})")
        assert key not in Path(attempt["folder"], "environment").read_text()
        assert not Path(attempt["folder"], ".agent.json").exists()
        if attempt["theorem_name"] == "u_shell":
            assert Path(attempt["log"]).read_text().count("is for an admin") == 2
    assert [(key.role, bool(key.revoked_at)) for key in space.client.keys().keys] == [("admin", False), ("agent", True)]


def test_a_key_that_cannot_be_revoked_is_named(served, space):
    said = []
    with _with_agents_key(served.client("leaver", "admin"), "work-left", said.append):
        space.client.revoke_key("leaver")
    assert "`lemmata key revoke work-left`" in said[0]
    assert [key.name for key in space.client.revoke_key("work-left").keys] == ["work-left"]


def test_a_command_in_the_folder_is_the_agent_s_even_with_no_environment(space):
    space.state(bare="True")
    script = f"env -i {LEMMATA} flag bare wrong; env -i {LEMMATA} stop 2> refused; "
    script += f'printf %s "$1" > prompt; cat > heard; {PROVE}'
    [attempt] = work(space, "bare", "--", "sh", "-c", script, "sh", "{prompt}", code=0)["attempts"]
    folder = Path(attempt["folder"])
    assert f"makes you `owner ({attempt['agent']})`" in Path(attempt["log"]).read_text()
    assert "This is for an admin" in (folder / "refused").read_text()
    assert (folder / "prompt").read_text() == (folder / "PROMPT.md").read_text() and not (folder / "heard").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_leaves_no_process_or_claim(space, number):
    name = number.name
    sketch(space, f"{name}_root", **{f"{name}_one": "True", f"{name}_two": "True"})
    script = SPAWN if number == signal.SIGINT else SPAWN.replace("trap '' TERM; ", "")
    with working(space, f"{name}_root", "--agents", "3", "--json", "--", "sh", "-c", f"{script} wait") as process:
        processes = spawned(space, name, 2)
        assert space.client.claims().total == 2
        process.send_signal(number)
        report = json.loads(process.stdout.read())
        assert process.wait() == 128 + number
    assert all(map(has_ended, processes))
    assert outcomes(report) == [(f"{name}_one", "stopped"), (f"{name}_two", "stopped")]
    assert space.client.notes(f"{name}_one").comments == []


def test_a_terminal_shows_a_table_and_a_run_that_is_killed_leaves_no_process(space):
    space.state(shown="True")
    screen, terminal = pty.openpty()
    script = SPAWN.replace("trap '' TERM; ", "") + r"printf '[red]x\033]0;title\007'; wait"
    seen = b""
    with working(space, "shown", "--", "sh", "-c", script, stdout=terminal, env={"TERM": "xterm", "COLUMNS": "120"}):
        os.close(terminal)
        processes = spawned(space, "shown", 1)
        while rb"[red]x\x1b]0;title" not in seen:
            seen += os.read(screen, 10_000)
    os.close(screen)
    assert b"1/3" in seen and b"\x1b]0" not in seen
    eventually(lambda: all(map(has_ended, processes)))
    assert space.client.unclaim("shown", force=True).total == 1  # it would have lapsed in two minutes


def test_a_claim_is_kept_alive_until_the_time_is_up(space):
    space.state(slow="True")
    limits = Limits(agents=1, attempts=3, seconds=2.5, total_seconds=3, claim_seconds=2)
    run = Run(space.client, "slow", Program(["sleep", "600"], str), limits, space.workspace)
    with ThreadPoolExecutor() as pool:
        report = pool.submit(run.execute)
        [first] = eventually(lambda: space.client.claims().claims)
        [later] = eventually(lambda: [c for c in space.client.claims().claims if c.expires_at > first.expires_at])
    assert later.claimed_at == first.claimed_at
    assert report.result().outcome == "total_seconds"
    assert {attempt.outcome for attempt in report.result().attempts} == {"timed_out"}
    assert "ran out of time" in space.client.notes("slow").comments[0].body_md


def test_it_waits_for_a_leaf_that_another_holds(space):
    space.state(held="True")
    space.client.claim("held", agent="rival")
    with working(space, "held", "--", "sh", "-c", PROVE) as process:
        assert process.stdout.readline().startswith("waiting")
        space.client.unclaim("held", agent="rival")
        assert "`held` is Proved." in process.stdout.read() and process.wait() == 0
