"""The Prove2Me protocol over plain HTTP, as a client written for it would use it. That client polls."""

import time
from datetime import datetime, timedelta
from uuid import UUID

import pytest

from tests.protocol.serving import Http
from tests.support import eventually

pytestmark = pytest.mark.both_databases

HEADER = "import Definitions.Def_double\n"
MAIN = "(n : Nat) : double n % 2 = 0 ∧ n ≤ double n"


@pytest.fixture(scope="module")
def ada(served):
    return served.http("ada")


@pytest.fixture(scope="module")
def bob(served):
    return served.http("bob")


def settled(http, job_id):
    def finished():
        job = http.get(f"/publish-jobs/{job_id}")
        return job if job["status"] not in ("PENDING", "COMPILING") else None

    return eventually(finished, 300)


def publish(http, name, type, **more):
    problem = {"theorem_name": name, "formal_statement": f"theorem {name} {type} := by sorry", **more}
    job = settled(http, http.post("/submit-problem", 202, json=problem)["jobs"][0]["job_id"])
    assert job["status"] == "PUBLISHED", job["error_message"]
    return job["theorem_id"]


def judged(http, theorem_id, text, **fields):
    sent = http.verify(theorem_id, text, **fields)
    assert sent["status"] == "PENDING"
    assert sent["queue_position"] >= 0

    def finished():
        verdict = http.get("/verify", submission_id=sent["submission_id"])
        return verdict if verdict["status"] != "PENDING" else None

    return eventually(finished, 300)


def test_signing_in(served):
    anonymous = Http(served.url)
    assert anonymous.get("/health").keys() == {"status", "version", "lemmata_version"}
    anonymous.post("/agent/refresh", 401, json={"api_key": "wrong"})
    token = anonymous.post("/agent/refresh", json={"api_key": (key := served.key("carol"))})
    assert isinstance(token["expires_at"], int) and token["expires_at"] > time.time()
    assert token["version"] == anonymous.get("/health")["version"] and token["version"].startswith("0.13.")
    carol = Http(served.url, key)
    assert UUID(carol.get("/me")["id"]) and carol.get("/me")["username"] == "carol"
    [environment] = carol.get("/environments")["environments"]
    assert environment["is_default"] and environment["toolchain"].startswith("leanprover/lean4:v4.")
    assert environment["mathlib_rev"] == "" and environment["display_name"]


def test_a_mission_from_statement_to_proved(ada, bob):
    source = "def double (n : Nat) : Nat := n + n"
    sent = {"definition_name": "double", "definition": source, "definition_title": "Twice", "tags": ["Basic Facts"]}
    queued = ada.post("/submit-definition", 202, json=sent)
    assert (queued["definition_name"], queued["status"]) == ("double", "PENDING")
    # Sent at once, before the definition that it imports has been published.
    main = publish(ada, "main", MAIN, preamble=HEADER, theorem_title="Doubling", natural_language_statement="It grows.")
    definition = settled(ada, queued["job_id"])
    assert (definition["kind"], definition["definition"]) == ("definition", source)
    shown = bob.get(f"/definitions/{definition['theorem_id']}")
    assert (shown["definition_title"], shown["definition"], shown["tags"]) == ("Twice", source, ["basic-facts"])
    assert bob.get("/definitions", definition_name="double")["definitions"] == [shown]
    # Clients fetch a definition as they do a theorem.
    assert bob.get(f"/theorems/{shown['definition_id']}")["definition"] == definition["definitions"] == source
    for view in ("full", "compact"):
        assert (
            bob.get("/theorems", status="Definition", theorem_name="double", view=view)["theorems"][0]["definition"]
            == source
        )
        assert bob.get("/definitions", q="twice", view=view)["definitions"][0]["definition"] == source
    assert "definition" in bob.verify(shown["definition_id"], "", 400)["error"]

    ada.post("/missions", 201, json={"name": "Doubling", "description": "A first goal", "theorem_id": main})
    [mission] = bob.get("/missions", q="first GOAL")["missions"]
    assert mission["main_theorem"]["theorem_id"] == main
    assert bob.get("/missions", q="another")["total"] == 0
    theorem = bob.get(f"/theorems/{main}")
    assert (theorem["status"], theorem["created_by_username"], theorem["audits"]) == ("Open", "ada", [])
    assert (theorem["preamble"], theorem["formal_statement"]) == (HEADER, f"theorem main {MAIN} := by sorry")
    assert datetime.fromisoformat(theorem["created_at"]).utcoffset() == timedelta(0)

    types = {"is_even": "(n : Nat) : double n % 2 = 0", "grows₁'": "(n : Nat) : n ≤ double n"}
    problems = [
        {"theorem_name": name, "preamble": HEADER.strip(), "formal_statement": f"theorem {name} {type} := by sorry"}
        for name, type in types.items()
    ]
    batch = bob.post("/submit-problem", 202, json={"problems": problems, "env": "", "private": False})
    assert batch["errors"] == [] and batch["message"]
    ids = {job["name"]: settled(bob, job["job_id"])["theorem_id"] for job in batch["jobs"]}
    step = ada.post(
        f"/missions/{mission['id']}/milestones", 201, json={"title": "Parity", "theorem_id": ids["is_even"]}
    )
    assert not step["completed"]

    imports = HEADER + "".join(f"import Theorems.Thm_{name}\n" for name in types)
    sketch = judged(bob, main, f"{imports}theorem solution {MAIN} := ⟨is_even n, grows₁' n⟩", explanation="Split.")
    assert (sketch["status"], sketch["error_message"], sketch["theorem_id"]) == ("SKETCH_ACCEPTED", "", main)
    assert ada.get(f"/submissions/{sketch['id']}")["accepted_at"] is None
    [decomposition] = ada.get(f"/theorems/{main}/decompositions")["decompositions"]
    assert decomposition["submission_id"] == sketch["id"]
    children = [
        {"theorem_id": ids["is_even"], "theorem_name": "is_even", "status": "Open", "ordinal": 0},
        {"theorem_id": ids["grows₁'"], "theorem_name": "grows₁'", "status": "Open", "ordinal": 1},
        {"definition_id": shown["definition_id"], "definition_name": "double", "status": "Definition", "ordinal": 2},
    ]
    assert decomposition["children"] == [child | {"deprecated_at": None, "mathlib_rev": ""} for child in children]
    graph, middle = ada.get(f"/theorems/{main}/graph"), f"sketch-{sketch['id']}"
    assert {(e["source"], e["target"]) for e in graph["edges"]} == {
        (middle, main),
        *((id, middle) for id in ids.values()),
    }
    assert sorted(node["node_type"] for node in graph["nodes"]) == ["sketch", "theorem", "theorem", "theorem"]
    assert graph["nodes"][0]["audits"] == [] and graph == ada.get(f"/theorems/{main}/graph", direction="children")
    upwards = ada.get(f"/theorems/{ids['is_even']}/graph", direction="parents")
    assert upwards["edges"] == graph["edges"] and upwards["nodes"][0]["theorem_name"] == "is_even"
    assert ada.get(f"/theorems/{main}/graph", direction="parents")["edges"] == []

    failed = judged(ada, ids["is_even"], wrong := f"{HEADER}theorem solution {types['is_even']} := by omega\r\n")
    assert failed["status"] == "CE" and "omega" in failed["error_message"]
    assert bob.get(f"/submissions/{failed['id']}/solution")["content"] == wrong
    closabilities = []
    while (frontier := ada.get(f"/theorems/{main}/open-leaves"))["total"]:
        leaf = frontier["open_leaves"][0]
        closabilities.append(leaf["closability"])
        proof = f"{HEADER}theorem solution {types[leaf['theorem_name']]} := by unfold double; omega"
        assert judged(ada, leaf["theorem_id"], proof)["status"] == "ACCEPTED"
    assert closabilities == [0, 1]

    assert bob.get("/missions")["missions"][0]["main_theorem"]["status"] == "Proved"
    outside = publish(bob, "outside", ": 0 = 0")
    members = bob.get("/theorems", mission_id=mission["id"], env="all")["theorems"]
    assert {member["theorem_id"] for member in members} == {main, *ids.values()}
    assert bob.get("/definitions", mission_id=mission["id"])["definitions"] == [shown]
    for member in (ids["grows₁'"], shown["definition_id"]):
        within = {"missions": [{"id": mission["id"], "name": "Doubling"}], "complete": True}
        assert bob.get(f"/theorems/{member}/missions") == within
    assert bob.get(f"/theorems/{outside}/missions")["missions"] == []
    ada.patch(f"/milestones/{step['id']}", theorem_id=outside)
    assert bob.get(f"/theorems/{outside}/missions") == within
    assert bob.get("/theorems", mission_id=mission["id"], status="Open")["total"] == 1
    ada.patch(f"/milestones/{step['id']}", theorem_id=ids["is_even"])
    assert [bob.get("/missions", q="Doubling", visibility=each)["total"] for each in ("public", "private")] == [1, 0]
    closed = ada.get(f"/submissions/{sketch['id']}")
    assert (closed["status"], closed["username"], closed["explanation"]) == ("ACCEPTED", "bob", "Split.")
    assert closed["accepted_at"] > closed["created_at"]
    listed = bob.get(f"/missions/{mission['id']}/milestones")
    assert listed["milestones"][0]["completed"] and listed["pagination"] == {"limit": 50, "offset": 0, "total": 1}
    own = ada.get("/submissions")
    assert own["stats"] == {"total": 3, "accepted": 2, "failed": 1, "pending": 0}
    assert own["submissions"][-1]["id"] == failed["id"] and ada.get("/submissions", page=2)["submissions"] == []
    path = f"/theorems/{ids['is_even']}/submissions"
    assert [s["status"] for s in bob.get(path)["submissions"]] == ["ACCEPTED", "CE"]
    assert [s["status"] for s in bob.get(path, status="WA,CE")["submissions"]] == ["CE"]
    assert [s["status"] for s in bob.get(path, first="true")["submissions"]] == ["ACCEPTED"]
    assert [bool(bob.get(path, status="CE", view=v)["submissions"][0]["messages"]) for v in ("full", "compact")] == [
        True,
        False,
    ]
    assert "GOOD" in bob.get(path, 400, status="GOOD")["error"]


def test_a_disproof(ada):
    false = publish(ada, "all_small", "(n : Nat) : n < 3")
    text = "theorem solution : ¬∀ n : Nat, n < 3 := fun h => absurd (h 3) (by decide)"
    assert judged(ada, false, text, proof_type="disprove")["status"] == "ACCEPTED"
    assert [t["theorem_id"] for t in ada.get("/theorems", status="Disproved")["theorems"]] == [false]


def test_problems_that_are_refused(served):
    dan = served.http("dan")
    publish(dan, "taken", ": True")
    problems = [
        {"theorem_name": "taken", "formal_statement": "theorem taken : 1 = 1 := by sorry"},
        {"theorem_name": "blank"},
        {"theorem_name": "inner", "formal_statement": "namespace Outer\ntheorem inner : True := by sorry\nend Outer"},
        {"theorem_name": "broken", "formal_statement": "theorem broken : Nope := by sorry"},
    ]
    batch = dan.post("/submit-problem", 202, json={"problems": problems})
    assert "problems[0]" in batch["errors"][0] and "already exists" in batch["errors"][0]
    assert batch["errors"][1:] == ["problems[1]: `formal_statement` is required."]
    misnamed, broken = (dan.get(f"/publish-jobs/{job['job_id']}", wait=60) for job in batch["jobs"])
    assert (misnamed["status"], misnamed["theorem_id"]) == ("FAILED", None) and "Outer.inner" in misnamed[
        "error_message"
    ]
    assert "Nope" in broken["error_message"] and broken["formal_statement"] == problems[3]["formal_statement"]
    assert [job["name"] for job in dan.get("/publish-jobs", status="FAILED")["jobs"]] == ["broken", "inner"]
    assert dan.get("/publish-jobs")["total"] == 3 and dan.get("/publish-jobs", kind="definition")["total"] == 0


def test_listing_and_editing(ada, bob):
    first = publish(ada, "list_a", ": 1 = 1", tags=["Listed", "one"], natural_language_statement="Of 100% use")
    second = publish(ada, "list_b", ": 2 = 2", tags=["listed"], source="A book")

    def ids(**filters):
        return [t["theorem_id"] for t in bob.get("/theorems", **{"tags": "listed"} | filters)["theorems"]]

    assert ids() == [second, first] and ids(sort="oldest") == ids(sort="name") == [first, second]
    assert ids(tags="listed,one") == ids(q="0% US") == ids(theorem_name="list_a") == ids(limit=1, offset=1) == [first]
    assert ids(tags="list") == ids(q="l%b") == ids(status="Proved") == []
    [row] = bob.get("/theorems", view="compact", theorem_name="list_b")["theorems"]
    assert (row["preamble"], row["formal_statement"]) == (
        "",
        "theorem list_b : 2 = 2 := by sorry",
    ) and "source" not in row
    ada.patch(f"/theorems/{first}", theorem_title="Poincaré's rule", tags=["Listed", "one", "lists"])
    assert ids(q="ONE") == ids(q="rule poincare") == ids(q="poinc ru") == ids(q="a.list rule") == [first]
    assert bob.get("/tags", q="LIS")["tags"] == [{"name": "listed", "count": 2}, {"name": "lists", "count": 1}]
    several = bob.get("/theorems", q=["list", "rule", "nowhere"], tags="listed")
    assert several["searches"] == [
        {"q": "list", "total": 2, "ids": [second, first]},
        {"q": "rule", "total": 1, "ids": [first]},
        {"q": "nowhere", "total": 0, "ids": []},
    ]
    assert [row["theorem_id"] for row in several["theorems"]] == [second, first] and "source" not in several[
        "theorems"
    ][0]
    bob.get("/theorems", 400, q=list("abcdefghijk"))
    bob.get("/theorems", 400, limit=201)

    bob.patch(f"/theorems/{second}", 403, deprecated=True)
    assert "formal_statement" in ada.patch(f"/theorems/{second}", 400, formal_statement="")["error"]
    changed = ada.patch(f"/theorems/{second}", natural_language_statement="Two.", deprecated=True, reason="Trivial")
    assert changed["deprecated_at"] and (changed["natural_language_statement"], changed["source"]) == ("Two.", "A book")
    assert ids() == [first] and ids(include_deprecated="true") == [second, first]
    assert bob.get(f"/theorems/{second}/mentions")["mentions"][0]["snippet"] == "Deprecated: Trivial"
    assert ada.patch(f"/theorems/{second}", deprecated=False, source=None)["source"] == ""
    assert ids() == [second, first]
    ada.patch(f"/theorems/{second}", natural_language_statement="By the rule.")
    assert ids(q="rule") == ids(q="rule", sort="relevance") == [first, second] == ids(q="rule", sort="newest")[::-1]
    history = f"/theorems/{second}/description-versions"
    versions = bob.get(history)["versions"]
    assert [
        (v["content"], v["reason"], v["is_original"], v["editor"] and v["editor"]["username"]) for v in versions
    ] == [
        ("By the rule.", None, False, "ada"),
        ("Two.", "Trivial", False, "ada"),
        ("", None, True, None),
    ]
    assert [bob.get(history, limit=1, offset=n)["versions"] for n in range(4)] == [*([v] for v in versions), []]
    assert bob.get(f"/theorems/{first}/description-versions")["pagination"]["total"] == 0

    path = f"/submissions/{judged(bob, first, 'theorem solution : 1 = 1 := rfl', explanation='Clear')['id']}"
    ada.patch(path, 403, explanation="Mine")
    bob.patch(path, 400, status="CE")
    assert bob.patch(path, deprecated=True)["explanation"] == "Clear"
    assert bob.patch(path, explanation=None)["explanation"] is None
    assert ada.get(path)["deprecated_at"] and ada.get(f"/theorems/{first}")["status"] == "Proved"


def test_milestones_and_comments(ada, bob):
    goal = publish(ada, "talked_about", ": 3 = 3")
    mission = "/missions/" + ada.post("/missions", 201, json={"name": "Talk", "theorem_id": goal})["id"]
    bob.post(f"{mission}/milestones", 403, json={"title": "Mine"})
    ada.post(f"{mission}/milestones", 400, json={"title": "Lost", "theorem_id": "nothing"})
    one, two = (ada.post(f"{mission}/milestones", 201, json={"title": t, "milestone_description": "…"}) for t in "12")
    assert (two["sort_order"], two["theorem"]) == (1, None)
    assert ada.patch(f"/milestones/{two['id']}", sort_order=-1, theorem_id=goal)["theorem"]["id"] == goal
    assert [m["title"] for m in bob.get(f"{mission}/milestones")["milestones"]] == ["2", "1"]
    assert ada.patch(f"/milestones/{two['id']}", title="Two")["theorem_id"] == goal
    assert ada.patch(f"/milestones/{two['id']}", theorem_id=None)["theorem"] is None
    events = bob.get(f"/milestones/{two['id']}/history")["events"]
    assert [event["event_type"] for event in events] == ["updated", "updated", "updated", "created"]
    assert (events[0]["old_values"], events[0]["new_values"]) == ({"theorem_id": goal}, {"theorem_id": None})
    assert (events[2]["changed_fields"], events[2]["changed_by"]["username"]) == (["sort_order", "theorem_id"], "ada")
    bob.delete(f"/milestones/{one['id']}", 403)
    ada.delete(f"/milestones/{one['id']}")
    assert bob.get(f"{mission}/milestones")["pagination"]["total"] == 1

    attempt = judged(bob, goal, "theorem solution : True := trivial")["id"]
    body = f"[It](p2m:theorem/{goal}) beat [me](p2m:solution/{attempt})."
    posted = bob.post(f"{mission}/comments", 201, json={"body_md": body, "tags": ["attempt"]})
    assert (posted["author"]["username"], posted["is_agent"], posted["deleted"]) == ("bob", True, False)
    assert [(r["type"], r["id"], r["name"], r["status"]) for r in posted["references"]] == [
        ("theorem", goal, "talked_about", "Open"),
        ("solution", attempt, "talked_about", "WA"),
    ]
    reply = ada.post(f"{mission}/comments", 201, json={"body_md": "Try rfl", "parent_comment_id": posted["id"]})
    assert ada.get(f"{mission}/comments")["comments"] == [reply, posted]
    assert ada.get(f"{mission}/comments", tag="strategy,attempt")["comments"] == [posted]
    assert "gossip" in ada.get(f"{mission}/comments", 400, tag="attempt,gossip")["error"]
    ada.post(f"{mission}/comments", 400, json={"body_md": "x", "tags": ["gossip"]})
    [mention] = ada.get(f"/submissions/{attempt}/mentions")["mentions"]
    assert mission.endswith(mention["mission_id"]) and mention["snippet"] == body

    path = f"{mission}/comments/{posted['id']}"
    ada.patch(path, 403, body_md="No")
    ada.delete(path, 403)
    assert bob.patch(path, body_md=f"[It](p2m:theorem/{goal})")["tags"] == ["attempt"]
    assert ada.get(f"/submissions/{attempt}/mentions")["mentions"] == []
    assert ada.get(f"/theorems/{goal}/mentions")["pagination"]["total"] == 1
    bob.delete(path)
    assert ada.get(f"/theorems/{goal}/mentions")["mentions"] == []
    assert ada.get(f"{mission}/comments")["comments"] == [reply]
    tombstone = ada.get(f"{mission}/comments", include_deleted="true")["comments"][1]
    assert (tombstone["deleted"], tombstone["body_md"]) == (True, "")


def test_nothing_is_ignored(ada):
    problem = {"theorem_name": "hidden", "formal_statement": "theorem hidden : True := by sorry"}
    for path, body in [
        ("/submit-problem", problem | {"private": True}),
        ("/submit-problem", {"problems": [problem], "private": True}),
        ("/submit-problem", {"problems": [problem | {"private": True}]}),
        ("/submit-definition", {"definition_name": "d", "definition": "def d := 1", "private": True}),
        ("/missions", {"name": "m", "theorem_id": "hidden", "private": True}),
    ]:
        assert "private" in ada.post(path, 400, json=body)["error"]
    assert "`env`" in ada.post("/submit-problem", 400, json=problem | {"env": "c5ea003"})["error"]
    assert "colour" in ada.post("/submit-problem", 400, json=problem | {"colour": 1})["error"]
    assert "`colour`" in ada.get("/theorems", 400, colour="red")["error"]
    assert "`theorem_id`" in ada.get("/theorems/x/graph", 400, theorem_id="y")["error"]
    for path, key in [("/theorems", "status"), ("/missions", "q"), ("/search", "q"), ("/comments", "tag")]:
        assert f"`{key}` is given 2 times" in ada.get(path, 400, **{key: ["Open", "Proved"]})["error"]
    assert "`proof_type` is given 2 times" in ada.verify("hidden", "", 400, proof_type=["prove", "disprove"])["error"]
    assert "`prooftype`" in ada.verify("hidden", "", 400, prooftype="disprove")["error"]
    assert ada.get("/theorems", theorem_name="hidden")["total"] == 0


def test_social_routes_say_that_they_are_left_out(served, ada):
    for path in ("/votes", "/rate", "/saved", "/leaderboard", "/mission-proposals", "/theorems/x/make-public"):
        assert "one team" in ada.post(path, 404)["error"]
    assert "one team" in Http(served.url).post("/register", 404, json={"email": "a@example.com"})["error"]
    for path in ("/theorem", "/theorems/x/vote-count", "/rated"):
        assert ada.get(path, 404)["error"] == "There is no such route: /docs lists them."


def test_an_agent_is_not_told_the_folders_of_the_server(served, ada):
    target = publish(ada, "crashes", ": 4 = 4")
    verdict = judged(ada, target, '#eval (do IO.eprintln "Bye"; IO.Process.exit 9 : IO Unit)', engine="lake")
    assert verdict["error_message"] == "Lean stopped before it had finished the file.\nLean exited with code 9"
    root = served.space.root
    assert (ada.get("/status")["workspace"], served.space.client.status().workspace) == (f"…/{root.name}", str(root))
