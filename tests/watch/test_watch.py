import json
import os
import queue
import shutil
import signal
import subprocess
import threading

import pytest

from lemmata.client.workspace.watch import Checked, Frontier, Notice, Registered, Watcher
from lemmata.errors import BadInput, NotFound
from tests.protocol.serving import serving
from tests.support import LEMMATA, eventually


@pytest.fixture(scope="module")
def shared(new_shared_space):
    return new_shared_space().init()


class Watching:
    def __init__(self, watcher):
        self._events, self.frontier = queue.Queue(), None
        self.thread = threading.Thread(target=self._collect, args=[watcher])
        self.thread.start()
        eventually(lambda: self.frontier)

    def _collect(self, watcher):
        for event in watcher.events():
            if isinstance(event, Frontier):
                self.frontier = event
            else:
                self._events.put(event)

    def next(self, kind=Checked):
        event = self._events.get(timeout=120)
        assert isinstance(event, kind), event
        return event

    def leaves(self, root):
        return sorted(leaf.theorem_name for leaf in self.frontier.roots[root].open_leaves)


@pytest.fixture
def watch(shared):
    started = []

    def start(theorem=None, **statements):
        shared.state(**statements)
        watcher = Watcher(shared.client, shared.root, theorem)
        started.append((watcher, Watching(watcher)))
        return started[-1][1]

    yield start
    for watcher, watching in started:
        watcher.stop.set()
        watching.thread.join()


def save(space, name, content):
    """As most editors do: to another file, which is then moved into place."""
    space.write(f"{name}.tmp1234", content).replace(space.root / name)


def test_a_failure_is_shown_and_a_pass_is_recorded(shared, watch):
    watching = watch("first", first="∀ n : Nat, n < n + 1")
    for name in (".Sol_first.lean.swp", "Sol_first.lean~", ".#Sol_first.lean", "#Sol_first.lean#", "4913", "x.lean"):
        shared.write(f"Solutions/{name}", "theorem solution (n : Nat) : n < n + 1 := by omega")
    shared.write("Solutions/Sol_first.lean", "")
    save(shared, "Solutions/Sol_first.lean", "theorem solution (n : Nat) : n < n + 1 := by sorry")
    event = watching.next()
    assert (event.verdict.status, event.verdict.goals[0].goal) == ("SORRY", "n : Nat\n⊢ n < n + 1")
    shared.write("Solutions/Sol_first.lean", b"\xff")
    assert "not UTF-8" in watching.next(Notice).text
    assert shared.client.submissions_of("first").total == 0

    for number in range(50):
        save(shared, "Solutions/Sol_first.lean", f"theorem solution (n : Nat) : n < n + 1 := by step{number}")
    save(shared, "Solutions/Sol_first.lean", "theorem solution (n : Nat) : n < n + 1 := by omega")
    while (verdict := watching.next().verdict).status == "CE":
        pass
    assert (verdict.status, verdict.closed) == ("ACCEPTED", ["first"])
    assert shared.client.submissions_of("first").total == 1
    eventually(lambda: watching.leaves("first") == [])


def test_a_draft_is_registered_only_with_a_solution_that_passes(shared, watch):
    watching = watch("goal", goal="∀ a b : Nat, a < b → a ≤ b")
    header = "import Definitions.Def_Below\n"
    save(shared, "Definitions/Def_Below.lean", "def Below (a b : Nat) := a < b\n")
    assert "A draft" in watching.next(Notice).text
    solution = "import Theorems.Thm_step\ntheorem solution (a b : Nat) (h : a < b) : a ≤ b := step a b h\n"
    save(shared, "Solutions/Sol_goal.lean", solution)
    assert watching.next().verdict.missing == ["Theorems/Thm_step.lean"]
    save(shared, "Theorems/Thm_step.lean", f"{header}theorem step (a b : Nat) : a ≤")
    event = watching.next()
    assert (event.file, event.verdict.status) == ("Theorems/Thm_step.lean", "CE")
    # This compiles, and its author has yet to add the hypothesis.
    save(shared, "Theorems/Thm_step.lean", f"{header}theorem step (a b : Nat) : a ≤ b := sorry")
    event = watching.next()
    assert (event.file, event.verdict.status) == ("Solutions/Sol_goal.lean", "CE")
    assert shared.client.status().definitions == 0
    with pytest.raises(NotFound):
        shared.client.theorem("step")

    save(shared, "Theorems/Thm_step.lean", f"{header}theorem step (a b : Nat) (h : Below a b) : a ≤ b := sorry")
    assert {watching.next(Registered).job.name for _ in range(2)} == {"Below", "step"}
    assert watching.next().verdict.children == ["step"]
    eventually(lambda: watching.leaves("goal") == ["step"])
    # The frontier follows other agents' work too.
    shared.prove("step", "fun _ _ => Nat.le_of_lt", header=header)
    eventually(lambda: watching.leaves("goal") == [])
    save(shared, "Theorems/Thm_step.lean", "theorem step : True := sorry")
    assert "edits to it do not count" in watching.next(Notice).text
    shared.client.restore()


def test_a_draft_that_the_proof_does_not_use_stays_a_draft(shared, watch):
    watching = watch(lone="1 < 2")
    draft = shared.write("Theorems/Thm_idea.lean", "theorem idea : False := sorry")
    watching.next(Notice)
    save(shared, "Solutions/Sol_lone.lean", "import Theorems.Thm_idea\ntheorem solution : 1 < 2 := by decide")
    assert "does not use it" in watching.next(Notice).text
    save(shared, "Solutions/Sol_lone.lean", "theorem solution : 1 < 2 := by decide")
    assert watching.next().verdict.status == "ACCEPTED"
    with pytest.raises(NotFound):
        shared.client.theorem("idea")
    draft.unlink()


def test_it_outlives_its_folder(shared, watch):
    watching = watch(untrue="3 < 2")
    shutil.rmtree(shared.root / "Solutions")
    shared.write("Solutions/Sol_untrue.lean", "theorem solution : ¬3 < 2 := sorry")
    assert watching.next().verdict.status == "SORRY"
    shared.write("Solutions/Sol_untrue.lean", "theorem solution : ¬3 < 2 := by decide")
    assert watching.next().verdict.proof_type == "disprove"
    assert shared.client.theorem("untrue").status == "Disproved"


def test_drafts_that_cannot_be_registered_are_named(shared):
    def check_drafts(**drafts):
        paths = {f"Theorems/Thm_{name}.lean": text for name, text in drafts.items()}
        verdict = shared.client.check_drafts("p", "theorem solution : True := trivial", paths)
        return verdict.reason, verdict.at_fault

    assert check_drafts(p="theorem q : True := sorry") == ("misnamed", "Theorems/Thm_p.lean")
    assert check_drafts(p="import Theorems.Thm_p\ntheorem p : True := sorry") == (
        "unknown_import",
        "Theorems/Thm_p.lean",
    )
    with pytest.raises(BadInput, match="not the path"):
        check_drafts(**{"../../x": ""})


def test_the_command_uploads_from_another_folder(shared, tmp_path):
    with serving(shared) as served:
        env = os.environ | {"LEMMATA_URL": served.url, "LEMMATA_API_KEY": served.key("far")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([LEMMATA, "watch", "--json"], cwd=tmp_path, env=env, **pipes) as process:
            try:
                assert any("Watching" in line for line in process.stderr)
                (tmp_path / "Theorems/Thm_far.lean").write_text("theorem far : 4 < 5 := sorry\n")
                (tmp_path / "Solutions/Sol_far.lean").write_text("theorem solution : 4 < 5 := by decide\n")
                assert any("ACCEPTED far" in line for line in process.stderr)
            finally:
                process.send_signal(signal.SIGTERM)
            summary = json.loads(process.communicate()[0])
        assert process.returncode == 0
        assert [job["name"] for job in summary["registered"]] == ["far"]
        assert [(s["theorem_name"], s["username"]) for s in summary["recorded"]] == [("far", "far")]
        assert shared.client.theorem("far").status == "Proved"
