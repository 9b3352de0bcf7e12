import json
import shutil

import pytest

LIBRARY = 'def size : Nat := 2\ntheorem size_pos : 0 < size := by decide\nnotation "LIMIT" => (5 : Nat)\n'


def seeded(space):
    space.write("Base.lean", LIBRARY)
    space.write("Unrelated.lean", "def other := 1\n")
    libraries = '\n[[lean_lib]]\nname = "Base"\n\n[[lean_lib]]\nname = "Unrelated"\n'
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + libraries)
    space.state("import Base", both="0 < size ∧ size < 9", positive="0 < size", small="size < 9", limit="3 < LIMIT")
    space.state(plain="1 = 1")
    space.prove("both", "⟨positive, small⟩", "positive", "small")
    space.first = space.prove("positive", "size_pos", header="import Base")
    space.prove("small", "by decide", header="import Base")
    space.prove("plain", "rfl")
    assert space.client.theorem("both").status == "Proved"
    return space


@pytest.fixture
def project(space):
    return seeded(space)


@pytest.fixture(scope="module")
def shared_project(new_shared_space):
    """For tests that put back what they change."""
    return seeded(new_shared_space().init())


def standing(space, *names):
    return [(theorem.status, theorem.state) for theorem in map(space.client.theorem, names)]


def test_only_evidence_that_imports_what_changed_goes_stale_and_it_returns_with_the_library(shared_project):
    project = shared_project
    assert project.first.toolchain.startswith("leanprover/lean4:") and project.first.library_rev
    project.write("Unrelated.lean", "def other := 2\n")
    assert project.client.status().stale == 0

    project.stop()
    project.write("Base.lean", LIBRARY + "-- a comment\n")
    assert standing(project, "both", "positive", "plain") == [("Open", "stale")] * 2 + [
        ("Proved", "ready-for-verification")
    ]
    assert project.client.status().stale == 3
    assert "lemmata recheck" in project.cli("status").stdout

    project.write("Base.lean", LIBRARY)
    assert standing(project, "both") == [("Proved", "ready-for-verification")]
    assert project.client.submissions_of("both").total == 1


def test_recheck_keeps_history_and_reopens_what_broke(project):
    project.write("Base.lean", LIBRARY.replace("size_pos", "size_positive"))
    result = project.json("recheck", code=1)
    assert (result["still_good"], result["reopened"], result["changed_statements"]) == (2, ["both", "positive"], [])
    assert [(entry["theorem_name"], entry["status"]) for entry in result["broken"]] == [("positive", "CE")]
    assert standing(project, "both", "positive", "small") == [
        ("Open", "conditional"),
        ("Open", "open"),
        ("Proved", "ready-for-verification"),
    ]
    assert [leaf.theorem_name for leaf in project.client.leaves("both").open_leaves] == ["positive"]
    new, old = project.client.submissions_of("positive").submissions
    assert (old.id, old.status, old.stale_reason, new.status) == (project.first.id, "ACCEPTED", "broken", "CE")
    assert old.library_rev != new.library_rev
    assert len(project.client.decompositions("both")) == 1

    assert project.prove("positive", "size_positive", header="import Base").closed == ["positive", "both"]
    assert project.json("audit", "both")["verified"]
    project.write("Base.lean", LIBRARY + "-- again\n")
    project.json("recheck", code=1)
    assert standing(project, "both") == [("Proved", "ready-for-verification")]


def test_a_statement_that_elaborates_differently_is_reported_and_used_only_once_accepted(project):
    project.write("Base.lean", LIBRARY.replace("(5 : Nat)", "(1 : Nat)"))
    (change,) = project.json("recheck", code=1)["changed_statements"]
    assert (change["name"], change["accepted"]) == ("limit", False)
    assert project.prove("limit", "by decide", claim="disprove", header="import Base").reason == "import_broken"

    lock_before = (project.root / "lemmata.lock").read_text()
    assert project.json("recheck", "--accept-changes")["changed_statements"][0]["accepted"]
    changed = set((project.root / "lemmata.lock").read_text().splitlines()) - set(lock_before.splitlines())
    assert [json.loads(line)["name"] for line in changed] == ["limit"]
    assert project.prove("limit", "by decide", claim="disprove", header="import Base").status == "ACCEPTED"
    assert project.json("recheck") == {
        "changed_statements": [],
        "broken_statements": [],
        "equivalent_statements": [],
        "waiting_statements": [],
        "still_good": 0,
        "broken": [],
        "waiting": [],
        "reopened": [],
        "unsynced": 0,
    }


def test_another_toolchain_makes_all_evidence_stale_even_where_it_cannot_be_had(shared_project):
    project = shared_project
    pin = (project.root / "lean-toolchain").read_text()
    project.write("lean-toolchain", "leanprover/lean4:v4.1.0\n")
    assert standing(project, "plain", "both") == [("Open", "stale")] * 2
    assert "supports" in project.json("recheck", code=2)["error"]
    project.write("lean-toolchain", pin)
    assert project.client.theorem("both").status == "Proved"


def test_an_old_version_that_no_longer_compiles_troubles_neither_recheck_nor_a_clone(project, new_space):
    project.prove("limit", "by decide", header="import Base")
    project.write("Base.lean", LIBRARY.replace("LIMIT", "BOUND"))
    assert [file["name"] for file in project.json("recheck", code=1)["broken_statements"]] == ["limit"]
    project.client.restate("limit", "import Base\ntheorem limit : 3 < BOUND := sorry")
    project.json("recheck")
    assert (project.client.theorem("limit").status, project.client.status().stale) == ("Proved", 0)

    clone = new_space()
    shutil.copytree(project.root, clone.root, ignore=shutil.ignore_patterns(".lemmata"))
    assert clone.json("sync")["refused"] == []
    assert (clone.client.theorem("limit").status, clone.client.status().unsynced) == ("Proved", 0)


def test_the_options_of_the_projects_own_library_are_part_of_the_evidence(shared_project):
    project = shared_project
    lakefile = (project.root / "lakefile.toml").read_text()
    project.write(
        "lakefile.toml", lakefile.replace('name = "Base"', 'name = "Base"\nleanOptions = {maxRecDepth = 600}')
    )
    assert standing(project, "positive", "plain") == [("Open", "stale"), ("Proved", "ready-for-verification")]
    project.write("lakefile.toml", lakefile)
    assert project.client.theorem("both").status == "Proved"
