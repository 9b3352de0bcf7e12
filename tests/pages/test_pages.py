"""The pages and their export, in Chromium, over real Lean."""

import json
import re
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from lemmata import wire
from lemmata.client import Client
from lemmata.client.export.pages import write_site
from lemmata.client.export.request import Request
from lemmata.client.workspace.audit import audit
from lemmata.wire.pages import Extras
from tests.pages.browsing import fetch, login_link, node
from tests.protocol.serving import serving
from tests.support import cli
from tests.tasks.helpers import Repository, add

MARKUP = """"'><img src=x onerror=alert(1)><script>alert(2)</script></textarea></title>&lt;\\N"""
PROSE = (
    f"{MARKUP} [a](javascript:alert(3)) ![b](http://127.0.0.1:1/b.png) $x^2$ $</span><img src=x>$ "
    r"$\href{javascript:alert(4)}{c}$ $\includegraphics{x.png}$ $\htmlClass{injected}{d}$ $\def\a{\a\a}\a$"
    f"\n\n```{MARKUP}\n{MARKUP}\n```"
)
NAME = '«<img src=x onerror=alert(5)>"&lt;»'
INJECTED = "main :is(img, script, .injected), [onerror], [href^='javascript' i]"


@pytest.fixture(scope="module")
def served(new_shared_space):
    space = new_shared_space().init()
    with serving(space) as served:
        space.write("Definitions/Def_two.lean", "def two := 2")
        space.state("import Definitions.Def_two", part="two = 2")
        space.state(top="1 = 1 ∧ True", leaf="1 = 1", step="2 = 2", aside="2 = 2 ∧ True")
        space.prove("top", "⟨leaf, trivial⟩", "leaf")
        space.prove("step", "part", "part")
        space.prove("aside", "⟨step, trivial⟩", "step")
        yield served


@pytest.fixture(scope="module")
def marked_up(served):
    """Markup in every field that an agent or a person can write. Gives the paths of the pages that show them."""
    agent, person = served.client(MARKUP), served.client(f"Dr {MARKUP}", "admin")
    statement = f'-- {MARKUP}\ntheorem {NAME} : {json.dumps(MARKUP)} ≠ "" := sorry'
    fields = {"theorem_title": MARKUP, "natural_language_statement": PROSE, "source": PROSE, "tags": [MARKUP]}
    [job] = agent.submit_problems(wire.Problem(theorem_name=NAME, formal_statement=statement, **fields)).jobs
    [job] = agent.publish_jobs([job.job_id], wait=120)
    assert job.status == "PUBLISHED", job.error_message
    id = job.theorem_id
    failed = agent.submit(id, f"theorem solution : Nat := {json.dumps(MARKUP)}", explanation=PROSE)
    assert "onerror" in failed.error_message
    agent.claim(id, agent=MARKUP)
    agent.note(id, PROSE)
    mission = agent.create_mission(MARKUP.replace("/", ""), id, PROSE)
    agent.comment(mission.id, f"[it](p2m:theorem/{id}) {PROSE}")
    person.review(id, "flag", PROSE)
    return id, failed.id


def assert_inert(page):
    expect(page.locator("main")).to_contain_text(MARKUP)
    expect(page.locator(".math .katex").first).to_be_visible()
    assert page.locator(INJECTED).count() == 0


def assert_graph_is_inert(page, id):
    shown = page.locator(f".node[data-id='{id}']")
    assert shown.locator("title").text_content() == f"{NAME}: Open, claimed by {MARKUP} ({MARKUP}), flagged"
    shown.click()
    assert_inert(page)


def cookie_of(client):
    return {"Cookie": fetch(login_link(client)).headers["Set-Cookie"].partition(";")[0]}


def test_from_the_overview_through_the_graph_to_a_theorem_that_turns_proved(served, page):
    page.goto(served.space.json("login")["url"])
    expect(page.locator(".tally .proved dd")).to_have_text("0")
    page.locator(".goal", has_text="top").get_by_text("See the graph").click()
    expect(node(page, "leaf")).to_contain_class("open")
    served.client("prover").claim("leaf")
    expect(node(page, "leaf").locator(".claim")).to_be_visible()
    node(page, "top").click()
    page.get_by_text("Open its page").click()
    expect(page.locator("#status")).to_have_text("Sketched")
    expect(page.locator("#type")).to_have_text("(1 : Nat) = (1 : Nat) ∧ True")
    expect(page.locator("#statement .k").first).to_have_text("theorem")
    expect(page.locator("#sketches .chip")).to_have_text("leaf (Open)")
    page.evaluate("window.sameDocument = true")
    page.get_by_label("Comment").fill("Half a thought")

    assert served.space.prove("leaf", "rfl").closed == ["leaf", "top"]
    expect(page.locator("#status")).to_have_text("Proved")
    assert page.evaluate("window.sameDocument")
    expect(page.get_by_label("Comment")).to_have_value("Half a thought")

    page.get_by_role("button", name="Flag").click()
    expect(page.locator("#reviews .entry")).to_contain_text("Half a thought")
    assert [review.decision for review in served.space.client.theorem("top").audits] == ["flag"]
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tally .proved dd")).to_have_text("2")
    assert page.locator(".plot .line.proved").get_attribute("d").count("V") == 2
    served.space.client.record_audit(audit(served.space.workspace, "top"))
    expect(page.locator("#audit .badge")).to_have_text("Verified")
    page.get_by_role("searchbox").fill("leaf")
    page.keyboard.press("Enter")
    expect(page.locator("#results header")).to_have_text(["leaf Verified"])
    page.get_by_text("Log out").click()
    expect(page.locator("h1")).to_have_text("Log in")


def test_markup_in_every_field_is_inert(served, marked_up, page):
    id, submission = marked_up
    page.goto(login_link(served.client(MARKUP)))
    paths = ["", "frontier", "search?q=onerror", "document", "notes", f"submissions/{submission}"]
    for path in (*paths, f"theorems/{id}"):
        page.goto(f"{served.url}/{path}")
        assert_inert(page)
    assert page.title().startswith(NAME)
    served.client(MARKUP).note(id, f"Fresh {PROSE}")
    expect(page.locator("#discussion")).to_contain_text("Fresh")
    assert_inert(page)
    page.goto(f"{served.url}/graph?root={id}")
    assert_graph_is_inert(page, id)
    for path in ("search", "graph"):
        assert (
            "<img src=x"
            not in fetch(
                f"{served.url}/{path}", params={"q": MARKUP, "root": MARKUP}, headers=cookie_of(served.space.client)
            ).text
        )


def test_pages_need_a_login(served):
    key = served.key("visitor")
    client, id = Client.connect(served.url, key), served.space.client.theorem("top").theorem_id
    cookie, link = cookie_of(client), login_link(client)
    name, _, value = cookie["Cookie"].partition("=")
    api_token = served.http("visitor").token
    attributes = fetch(link).headers["Set-Cookie"]
    assert "HttpOnly" in attributes and "SameSite=lax" in attributes and "Secure" not in attributes
    assert "Secure" in fetch(link, headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    paths = ["", "graph", f"graph/theorems?id={id}", f"graph/ways?id={id}", "frontier", "search", "theorems/top"]
    for path in (*paths, "map", "document", "team", "notes", "propose", "submissions/x"):
        refusal = fetch(f"{served.url}/{path}")
        assert refusal.status_code == 401 and id not in refusal.text
        answer = fetch(f"{served.url}/{path}", headers=cookie)
        assert answer.status_code == (404 if path == "submissions/x" else 200)
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert fetch(f"{served.url}/live?after=0").status_code == 401
    key_id, expiry, signature = value.split(".")
    link_token = link.partition("token=")[2]
    for wrong in (api_token, link_token, f"owner.{expiry}.{signature}", f"{key_id}.{expiry}9.{signature}", "é"):
        assert fetch(served.url, headers={"Cookie": f"{name}={wrong}"}).status_code == 401
    assert fetch(f"{served.url}/login?token={api_token}").status_code == 401
    assert fetch(f"{served.url}/api/v1/status", headers=cookie).status_code == 401
    assert fetch(f"{served.url}/api/v1/status", headers={"Authorization": f"Bearer {value}"}).status_code == 401
    stream = fetch(f"{served.url}/live?after=0", headers=cookie, stream=True)
    served.space.client.revoke_key("visitor")
    assert stream.text.startswith("data: ")  # and it ends
    assert fetch(served.url, headers=cookie).status_code == fetch(link).status_code == 401


def test_a_review_comes_only_from_a_persons_own_form(served):
    url = f"{served.url}/theorems/aside"
    person, agent = cookie_of(served.client("person", "admin")), cookie_of(served.client("agent"))

    def token(cookie):
        return re.search(r'name="token" value="([\w-]+)"', fetch(url, headers=cookie).text)[1]

    def send(cookie, **fields):
        return fetch(url, "POST", headers=cookie, data={"decision": "confirm", **fields}).status_code

    assert send({}, token=token(person)) == 401
    assert send(person) == send(person, token=token(agent)) == send(agent, token=token(agent)) == 403
    for fields in ({"decision": "flag"}, {"decision": "like"}, {"comment": "\0"}, {"comment": "∀" * 50_001}):
        assert send(person, token=token(person), **fields) == 400
    assert served.space.client.theorem("aside").audits == []
    assert send(person, token=token(person)) == 409
    seen = re.search(r'(?s)id="review".*?name="seen" value="(\w+)"', fetch(url, headers=person).text)[1]
    assert send(person, token=token(person), seen=seen, comment="∀" * 50_000) == 303
    assert served.space.client.theorem("aside").audits[0].reviewer_username == "person"


def test_the_queue_is_shown(served):
    waiting = served.space.client.submit("part", "#eval IO.sleep 2000", wait=False)
    shown = fetch(served.url, headers=cookie_of(served.space.client)).text
    assert waiting.id in shown and "No submission is waiting" not in shown
    served.space.client.verdict(waiting)


def test_a_site_from_a_url_opens_offline(served, marked_up, page, tmp_path):
    id, submission = marked_up
    key = {"LEMMATA_API_KEY": served.key("reader")}
    done = cli("export", "--attempts", "--discussion", "--url", served.url, cwd=tmp_path, env=key)
    assert done.returncode == 0, done.stderr
    site = tmp_path / "site"
    page.context.set_offline(True)
    for path in ("frontier", f"submissions/{submission}", f"theorems/{id}", "index"):
        page.goto((site / f"{path}.html").as_uri())
        assert_inert(page)
    page.locator(".goal", has_text="Mission").get_by_text("See the graph").click()
    assert_graph_is_inert(page, id)
    page.get_by_text("Open its page").click()
    page.get_by_role("searchbox").fill("ONERROR")
    page.keyboard.press("Enter")
    expect(page.locator("#results .name")).to_have_text([NAME])
    assert_inert(page)


def test_a_site_has_failed_attempts_and_discussion_only_when_asked(served, tmp_path):
    client, site = served.space.client, tmp_path / "site"
    client.submit("leaf", "theorem solution : 1 = 1 := tried_in_lean", explanation="tried_in_words")
    client.note("leaf", "said_in_a_note")
    client.review("leaf", "confirm", "said_in_a_review")
    add(served.space, "chore", command="cat log; false")
    Repository(tmp_path / "code").submit(client, "chore", {"log": "tried_in_a_task"})
    client.note("chore", "said_of_a_task")
    add(served.space, "above", depends=["chore"])

    def found(**extras):
        write_site(Request(client, site, extras=Extras(**extras)))
        text = "".join(file.read_text() for file in [*site.rglob("*.html"), site / "theorems.js"])
        assert "⟨leaf, trivial⟩" in re.sub("<[^>]*>", "", text)
        told = [words in text for words in ("last submission failed", "A check failed", "rejected submission")]
        assert told == [extras.get("attempts", False)] * 3
        return set(re.findall(r"(?:tried|said)_\w+", text))

    assert found(attempts=True) == {"tried_in_lean", "tried_in_words", "tried_in_a_task"}
    assert found(discussion=True) == {"said_in_a_note", "said_in_a_review", "said_of_a_task"}
    assert found() == set()


def test_public_is_obeyed_at_once(served):
    served.space.configure(public=True)
    assert fetch(served.url).status_code == 200
    stream = fetch(f"{served.url}/live?after=0", stream=True)
    served.space.write("lemmata.toml", "public = true\n<<<<<<<")
    assert fetch(served.url).status_code == 401
    served.space.configure(public=False)
    assert stream.status_code == 200 and "<" not in stream.text  # and it ends
    assert fetch(served.url).status_code == fetch(f"{served.url}/theorems/top").status_code == 401


def test_a_site_of_one_theorem_replaces_only_an_earlier_export(served):
    space, site = served.space, served.space.root / "out"
    space.json("export", "--output", site)
    (site / "CNAME").write_text("mine")
    space.json("export", "step", "--output", site)
    kept = {space.client.theorem(name).theorem_id for name in ("step", "part", "two")}
    assert {file.stem for file in (site / "theorems").iterdir()} == kept and (site / "CNAME").exists()
    for file in site.rglob("*.html"):
        for target in re.findall(r'(?:href|src|action)="([^"#]+)"', file.read_text()):
            assert (file.parent / urlsplit(target).path).is_file(), (file, target)
    assert "has files in it" in space.json("export", "--output", "Theorems", code=2)["error"]
    assert "cannot be written" in space.json("export", "--output", "lemmata.toml", code=2)["error"]
    assert "no theorem" in space.json("export", "nothing", code=2)["error"] and not (space.root / "site").exists()


def test_the_graph_as_json_and_dot(served, marked_up, page):
    space = served.space
    space.json("export", "aside", "--format", "json")
    exported, graph = json.loads((space.root / "graph.json").read_text()), space.client.graph("aside")
    assert {(edge["source"], edge["target"]) for edge in exported["edges"]} == {
        (e.source, e.target) for e in graph.edges
    }
    states = {node["theorem_name"]: node["state"] for node in exported["nodes"] if node["node_type"] == "theorem"}
    assert states == {"aside": "conditional", "step": "conditional", "part": "open"}

    space.json("export", "--format", "dot")
    page.goto(login_link(space.client))
    page.goto(f"{served.url}/graph")
    drawn = page.evaluate(
        "async (dot) => JSON.parse((await Viz.instance()).renderString(dot, {format: 'json'}))",
        (space.root / "graph.dot").read_text(),
    )
    labels = {step["text"] for thing in drawn["objects"] for step in thing.get("_ldraw_", []) if "text" in step}
    assert labels == {NAME, "top", "leaf", "aside", "step", "part"} and len(drawn["edges"]) == 6


def test_the_last_audit_is_out_of_date_once_its_theorem_reopens(served, marked_up, page):
    page.goto(login_link(served.space.client))
    expect(page.locator("#audit .badge")).to_have_text("Verified")
    served.space.client.restate("leaf", "theorem leaf : 1 = 2 := by sorry\n")
    expect(page.locator("#audit .badge")).to_have_text("Out of date")
    expect(page.locator("#audit")).to_contain_text("The theorem is Open again.")


def test_an_audit_of_every_goal_is_out_of_date_once_a_goal_that_it_verified_reopens(served, page):
    goals = [wire.AuditedGoal(name="top", verified=True), wire.AuditedGoal(name="aside")]
    about = {"lemmata_version": "0", "sandboxed": True, "started_at": datetime.now(UTC), "timings_ms": {}}
    served.space.client.record_audit(wire.Certificate(theorem_name="", passed=True, partial=True, goals=goals, **about))
    page.goto(login_link(served.space.client))
    expect(page.locator("#audit")).to_contain_text("A goal is Open again.")
