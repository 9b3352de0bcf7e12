"""The CLI in a folder of its own, over TCP."""

import shutil

import pytest

from lemmata.lean import toolchain
from tests.protocol.serving import serving

GOAL = b"import Definitions.Def_twice\r\ntheorem goal : twice base = 4 \xe2\x88\xa7 True := by sorry"


@pytest.fixture(scope="module")
def served(new_shared_space):
    space = new_shared_space().init()
    with (space.root / "lakefile.toml").open("a") as lakefile:
        lakefile.write('\n[[lean_lib]]\nname = "Base"\n')
    space.write("Base.lean", "def base := 2\n")
    space.write("Definitions/Def_twice.lean", "import Base\ndef twice (n : Nat) := n + n\n")
    space.write("Theorems/Thm_goal.lean", GOAL)
    space.state(unrelated="True")
    with serving(space) as served:
        yield served


@pytest.fixture
def agent(served, new_space, monkeypatch):
    monkeypatch.setenv("LEMMATA_API_KEY", served.key("remote"))
    folder = new_space("agent")
    folder.root.mkdir()
    yield folder
    assert not folder.workspace.database.exists()


def test_a_mission_from_another_folder(served, agent):
    served.space.client.create_mission("Goal", "goal")
    assert agent.json("next", "--url", served.url)["theorem_name"] == "goal"
    assert agent.json("pull", "goal", "--url", served.url)["warnings"] == []
    assert [path.read_bytes() for path in agent.root.glob("Theorems/*")] == [GOAL]
    starter = agent.json("brief", "goal", "--write")["starter"]
    lean = toolchain.obtain(toolchain.pinned_version(agent.root))
    lean.lake(agent.root, "build", "Solutions.Sol_goal")

    part = agent.write("part.lean", "import Definitions.Def_twice\ntheorem part : twice base = 4 := sorry\n")
    assert agent.json("add", part)["registered"][0]["path"] == "Theorems/Thm_part.lean"
    sketch = agent.write(
        "Solutions/Sol_goal.lean", "import Theorems.Thm_part\n" + starter.replace("sorry", "exact ⟨part, trivial⟩")
    )
    sent = agent.json("submit", "goal", sketch, "--explanation", "One step")
    assert (sent["status"], sent["username"], sent["explanation"]) == ("SKETCH_ACCEPTED", "remote", "One step")
    assert agent.json("pull", "goal")["written"] == ["Theorems/Thm_part.lean"]
    assert agent.json("next")["theorem_name"] == "part"
    agent.write("Theorems/Thm_extra.lean", "theorem extra : 5 = 5 := sorry")
    agent.write("Solutions/Sol_part.lean", agent.json("brief", "part")["starter"].replace("sorry", "rfl"))
    synced = agent.json("sync")
    assert [job["name"] for job in synced["registered"]] == ["extra"]
    assert synced["judged"][0]["submission"]["closed"] == ["part", "goal"]
    assert agent.json("next", "Goal", code=1)["outcome"] == "done"
    assert agent.json("next", "--no-claim")["theorem_name"] == "extra"
    assert (served.space.root / "Theorems/Thm_extra.lean").exists()


def test_pull_loses_nothing_and_says_what_differs(served, agent):
    agent.json("init", "--url", served.url)
    agent.write("lean-toolchain", "leanprover/lean4:v4.1.0\n")
    agent.write("Base.lean", "def base := 3\n")
    mine = agent.write("Theorems/Thm_unrelated.lean", "my edit")
    pulled = agent.json("pull", code=1)
    assert pulled["conflicts"] == ["Theorems/Thm_unrelated.lean"] and mine.read_text() == "my edit"
    assert (
        "toolchain differs: leanprover/lean4:v4.1.0 here" in pulled["warnings"][0]
        and "Base.lean" in pulled["warnings"][1]
    )
    assert agent.json("sync", code=1)["refused"][0]["reason"] == "edited"

    theirs = served.space.write("Theorems/Thm_goal.lean", "an edit on the server")
    restored = agent.json("sync", "--restore")
    assert (agent.root / restored["backups"][0]).read_text() == "my edit" and "theorem unrelated" in mine.read_text()
    assert theirs.read_text() == "an edit on the server"
    theirs.write_bytes(GOAL)
    assert "2 files written" in agent.cli("pull", "--force").stdout


def test_only_the_projects_files_are_served(served):
    http = served.http("curious")
    for name in ("lemmata.toml", "../lemmata.toml", ".lemmata/token.secret", "Solutions.Sol_goal", "/", "."):
        http.get("/sources/contents", 404, name=name)


def test_a_clone_is_a_client_and_never_a_rival(served, agent, monkeypatch):
    served.space.configure(url=served.url)
    shutil.copytree(
        served.space.root, agent.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".lemmata", ".lake")
    )
    assert agent.json("init")["changed"] == []
    assert "rival" in agent.json("serve", "--port", "0", code=2)["error"]
    assert agent.json("note", "goal", "From a clone")["author"]["username"] == "remote"
    monkeypatch.delenv("LEMMATA_API_KEY")
    assert "LEMMATA_API_KEY" in agent.json("status", code=2)["error"]
    assert served.space.json("note", "goal", "From the server's folder")["author"]["username"] == "owner"
