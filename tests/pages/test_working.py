"""People at work on the pages, in a real browser, while agents change the project."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from lemmata.cli.views import cautions
from lemmata.client import Client
from lemmata.client.export.pages import write_site
from lemmata.client.export.request import Request
from tests.nginx import proxying
from tests.pages.browsing import fetch, login_link, node
from tests.pages.firefox import firefox
from tests.protocol.serving import serving
from tests.support import eventually
from tests.tasks.helpers import Repository, add

HEADER = "import Definitions.Def_Triple"
TRIPLE = """\
def Side := Nat

/-- A Pythagorean triple: $a^2 + b^2 = c^2$. -/
structure Triple (a b c : Nat) : Prop where
  equation : a ^ 2 + b ^ 2 = c ^ 2

def f := 1
def unit := 1
def Plane.unit := f
def Plane.twice (f : Nat) := f + f
"""
SHADOWED = f"{HEADER}\n\nnamespace Plane\n\ntheorem shadowed (f : Nat) : twice f = unit := by sorry\n"
FORMULAS = "\\[\na^2\n+ b^2\n\\]\n\n\\begin{align*}\nx &= y \\label{one}\n\\end{align*}\n\n|size|\n|-|\n|$|x|$|"
MOVING = "return document.getAnimations().length"
CHECKS = [{"name": "unit", "level": "unit", "command": "cat log; test -e good"}, {"name": "read", "level": "review"}]


@pytest.fixture(scope="module")
def served(new_shared_space):
    space = new_shared_space().init()
    with serving(space) as served:
        space.write("Definitions/Def_Triple.lean", TRIPLE)
        space.write("Theorems/Thm_Plane_shadowed.lean", SHADOWED)
        space.state(HEADER, goal="Triple 3 4 5 ∧ Triple 5 12 13", small="Triple 3 4 5", large="Triple 5 12 13")
        space.prove("goal", "⟨small, large⟩", "small", "large")
        space.prove("small", "⟨rfl⟩" + "\n-- and so on" * 80, header=HEADER)
        space.client.describe("small", title="The $3^2 + 4^2$ case", text=FORMULAS)
        mission = space.client.create_mission("On $x^2$", "goal", "word " * 118 + "$a + b + c + d + e$ and more")
        space.client.add_milestone(mission.id, "The least $c$", theorem="small")
        space.client.add_milestone(mission.id, "All the others")
        yield served


def visit(page, served, path, client=None):
    page.request.get(login_link(client or served.space.client), max_redirects=0)
    page.goto(f"{served.url}/{path}")
    expect(page.locator("#connection")).to_have_text("Live")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_an_event_leaves_focus_scrolling_and_typing_alone(served, page):
    visit(page, served, "theorems/small")
    expect(page.locator("main .katex")).to_have_count(4)
    proof, link = page.locator("pre.tall[id^=proof]"), page.get_by_text("In the graph")
    proof.evaluate("pre => pre.scrollTop = 300")
    page.get_by_label("Note", exact=True).fill("Half a note")
    page.get_by_text("Edit the description").click()
    page.locator(".lead .katex").first.evaluate("formula => formula.wasSetOnce = true")
    link.focus()
    served.space.client.review("small", "flag", "It appears above everything")
    served.space.client.note("small", "And this below")
    expect(page.locator("#discussion")).to_contain_text("And this below")
    expect(page.locator("#heading")).to_contain_text("It appears above everything")
    expect(link).to_be_focused()
    expect(page.get_by_label("Title")).to_be_visible()
    expect(page.get_by_label("Note", exact=True)).to_have_value("Half a note")
    assert proof.evaluate("pre => pre.scrollTop") == 300
    assert page.locator(".lead .katex").first.evaluate("formula => formula.wasSetOnce")
    served.space.client.review("small", "confirm")


def test_a_sign_off_is_bound_to_what_was_read(served, page, tmp_path):
    client, code = served.space.client, Repository(tmp_path / "code")
    add(served.space, "job", checks=CHECKS, title="Sum $x_i$")
    log = "the first line\n[1 bytes left out]\n" + "".join(f"line {n:0>94}\n" for n in range(700))
    failed = code.submit(client, "job", {"log": log})
    visit(page, served, "tasks")
    expect(page.locator(".entry .badge")).to_have_text("Open: last submission failed")
    page.get_by_role("link", name="job").click()
    expect(page.locator("#heading")).to_contain_text("A check failed.")
    shown = page.locator(f"[id='{failed.id}'] pre").all_text_contents()
    assert shown == [f"$ {CHECKS[0]['command']}\n{log[:8192]}", log[-56 * 1024 :]]
    expect(page.locator("pre + .cut")).to_contain_text(
        f"{len(log) - 2**16:,} bytes are missing here. Only the first 8 KiB"
    )

    first = code.submit(client, "job", {"good": "", "log": "fine"})
    form, output = page.locator("#sign-off-read"), page.locator(f"[id='{first.id}'] details")
    output.locator("summary").click()
    form.get_by_label("Comment").fill("I have read it all")
    second = code.submit(client, "job", {"good": "\n<b>unread</b>"})
    expect(page.locator(f"[id='{second.id}']")).to_contain_text("Ready for verification")
    expect(form.locator(".outdated")).to_be_visible()
    expect(output.locator("pre")).to_be_visible()
    button(form, "Sign off").click()
    expect(form.locator(".answer")).to_contain_text("Nothing was recorded")
    assert not any(sent.sign_offs for sent in client.task_submissions("job").submissions)

    with page.context.expect_page() as opened:
        button(form, "I have read it").click()
        form.get_by_text("Read the files").click()
    files = opened.value
    expect(files.locator(".files li")).to_have_text(["good changed", "log"])
    files.get_by_role("link", name="good").click()
    expect(files.locator("#L2")).to_have_text("<b>unread</b>")
    files.close()
    expect(form.get_by_label("Comment")).to_have_value("I have read it all")
    button(form, "Sign off").dblclick()
    expect(page.locator("#status")).to_have_text("Verified by tests")
    expect(form.locator(".answer")).to_have_text("Your decision is recorded. Another submission waits.")
    with page.expect_response(lambda answer: answer.request.method == "POST"):
        page.keyboard.press("Enter")
    expect(form).not_to_have_attribute("aria-busy", "true")
    decided = {sent.id: [it.comment for it in sent.sign_offs] for sent in client.task_submissions("job").submissions}
    assert decided == {failed.id: [], first.id: [], second.id: ["I have read it all"]}

    # The reader moves on to the first, on which another person decides.
    expect(form).to_contain_text(second.revision[:10])
    button(form, "I have read it").click()
    expect(form).to_contain_text(first.revision[:10])
    form.get_by_label("Comment").fill("A long comment")
    served.client("rival", "admin").sign_off(first.id, approve=False, comment="No")
    expect(form.locator(".outdated")).to_be_visible()
    button(form, "Sign off").click()
    expect(form.locator(".answer")).to_contain_text("Nothing was recorded")
    button(form, "I have read it").click()
    expect(button(form, "Sign off")).to_be_disabled()
    expect(form.locator(".answer")).to_contain_text("nothing here waits for it")
    third = code.submit(client, "job", {"good": "again"})
    expect(page.locator(f"[id='{third.id}']")).to_contain_text("Ready for verification")
    button(form, "I have read it").click()
    expect(form).to_contain_text(third.revision[:10])
    expect(button(form, "Sign off")).to_be_enabled()
    expect(form.get_by_label("Comment")).to_have_value("A long comment")


def test_a_flag_stays_until_it_is_answered(served, page):
    client = served.space.client
    visit(page, served, "theorems/large")
    form = page.locator("#review")
    form.get_by_label("Comment").fill("Looks right")
    served.client("doubter", "admin").review("large", "flag", "Is $13$ right?")
    expect(form.locator(".outdated")).to_be_visible()
    button(form, "Confirm").click()
    expect(form.locator(".answer")).to_contain_text("Nothing was recorded")
    button(form, "I have read it").click()
    button(form, "Confirm").dblclick()
    expect(form.get_by_label("Comment")).to_have_value("")
    expect(form).not_to_have_attribute("aria-busy", "true")
    with page.expect_response(lambda answer: answer.request.method == "POST"):
        button(form, "Confirm").click()  # a slow second click
    expect(page.locator("#reviews .entry")).to_have_count(2)
    expect(page.locator(".notice.flag")).to_contain_text("doubter has flagged")
    assert client.next("large", claim=False).flagged == ["large"]
    page.goto(f"{served.url}/graph")
    expect(node(page, "large").locator(".flag")).to_be_visible()

    page.go_back()
    button(form, "Answer the flag and confirm").click()
    expect(form.locator(".answer")).to_contain_text("with a comment")
    form.get_by_label("Comment").fill("It is 169")
    button(form, "Answer the flag and confirm").click()
    expect(page.locator(".notice.flag")).to_have_count(0)
    flag, confirmation, answer = client.theorem("large").audits
    assert (confirmation.comment, flag.answered_by) == ("Looks right", answer.audit_id)
    assert client.next("large", claim=False).theorem_name == "large"

    served.client("doubter", "admin").review("large", "flag", "And $12$?")
    for _ in range(5):
        client.review("large", "confirm")
    brief = client.brief("large").theorem
    assert [review.comment for review in brief.audits] == ["And $12$?", "", "", "", ""]
    flags = [line.plain.strip() for line in cautions(client.theorem("large")) if "Flagged" in line.plain]
    assert flags == ["Flagged by doubter (answered): Is $13$ right?", "Flagged by doubter: And $12$?"]
    served.client("doubter", "admin").review("large", "confirm")


def test_a_command_answers_anothers_flag_only_when_told_to(served):
    served.client("critic", "admin").review("Triple", "flag", "It allows zero")
    assert "flag stands" in served.space.cli("confirm", "Triple", "Fine").stdout
    answer = served.space.json("confirm", "Triple", "Zero is meant", "--answer")
    assert served.space.client.theorem("Triple").audits[0].answered_by == answer["audit_id"]


def test_a_form_without_a_script_is_taken_once_and_gives_its_text_back(served):
    url = f"{served.url}/theorems/goal"
    cookie = {"Cookie": fetch(login_link(served.space.client)).headers["Set-Cookie"].partition(";")[0]}
    form = fetch(url, headers=cookie).text.partition('<form id="review"')[2]
    fields = dict(re.findall(r'name="(token|seen)" value="([\w-]+)"', form)) | {"decision": "confirm"}
    assert [fetch(url, "POST", headers=cookie, data=fields).status_code for _ in range(2)] == [303, 303]
    refusal = fetch(url, "POST", headers=cookie, data=fields | {"decision": "flag", "comment": "a < b, surely"})
    assert refusal.status_code == 409 and "a < b, surely</textarea>" in unescape(refusal.text)
    assert len(served.space.client.theorem("goal").audits) == 1


def test_a_person_writes_answers_and_describes(served, page):
    client = served.space.client
    question = client.note("goal", "A question")
    client.note("goal", "Unrelated")
    visit(page, served, "theorems/goal")
    asked = page.locator(f"#note-{question.id}")
    asked.get_by_text("Reply", exact=True).click()
    asked.get_by_label("Your reply").fill("An answer")
    button(asked, "Post the reply").dblclick()
    expect(page.locator(".note.depth-1")).to_contain_text("An answer")
    page.get_by_label("Note", exact=True).fill("A new thread")
    button(page, "Post the note").click()
    expect(page.locator(".note .prose")).to_have_text(["A new thread", "Unrelated", "A question", "An answer"])
    expect(page.get_by_label("Note", exact=True)).to_have_value("")

    form = page.locator("#description")
    page.get_by_text("Edit the description").click()
    form.get_by_label("In words").fill("Mine")
    client.describe("goal", title="Two triples")
    expect(form.locator(".outdated")).to_be_visible()
    button(form, "Save").click()
    expect(form.locator(".answer")).to_contain_text("Nothing was saved")
    button(form, "I have read it").click()
    button(form, "Save").click()
    expect(page.locator("#statement .lead")).to_have_text("Mine")
    assert client.theorem("goal").theorem_title == "Two triples"


def test_a_statement_is_proposed_by_one_person_and_registered_by_another(served, page):
    visit(page, served, "theorems/large", served.client("student"))
    expect(page.get_by_text("Edit the description")).to_have_count(0)
    page.get_by_text("Propose a lemma").click()
    lean = page.get_by_label("In Lean")
    expect(lean).to_have_value(f"{HEADER}\n\n")
    expect(button(page, "Register")).to_have_count(0)
    page.get_by_label("Title").fill("Doubled")
    page.get_by_label("In words").fill("As in\n\n```lean\nTriple 3 4 5\n```")
    lean.fill(f"{HEADER}\n\ntheorem doubled : Tripel 6 8 10 := by sorry")
    button(page, "Propose").click()
    expect(page.locator(".answer .faulty[data-number='3'] + .message").first).to_contain_text("Tripel")
    lean.fill(text := lean.input_value().replace("Tripel", "Triple"))
    with page.expect_event("load"):  # a live update may show the note before the form has left the page
        button(page, "Propose").click()
    expect(page.locator(".note").first).to_contain_text("Proposed statement Doubled")
    assert not served.space.client.search("doubled").theorems

    visit(page, served, "theorems/large")
    page.get_by_text("Register this").click()
    expect(lean).to_have_value(text)
    lean.fill(text.replace("doubled", "small"))
    button(page, "Register").click()
    expect(page.locator("#proposal .answer")).to_contain_text("small is registered already")
    lean.fill(text)
    button(page, "Register").click()
    expect(page.locator("h1 .name")).to_have_text("doubled")
    expect(page.locator(".subtitle")).to_have_text("Doubled")
    expect(page.locator(".note.depth-1")).to_contain_text("Registered.")
    assert served.space.client.theorem("doubled").natural_language_statement == "As in\n\n```lean\nTriple 3 4 5\n```"

    again = {"token": page.locator("body").get_attribute("data-login"), "step": "register", "lean": text}
    assert page.request.post(f"{served.url}/propose", form=again | {"title": "Doubled"}, max_redirects=0).status == 303
    refusal = page.request.post(f"{served.url}/propose", form=again | {"title": "Twice"})
    assert refusal.status == 400 and "registered already, as <code>doubled</code>" in refusal.text()


def test_a_failed_attempt_has_every_message_at_its_line(served, page):
    client = served.space.client
    failed = client.submit("large", "\n\n/- one\ntwo -/\n" + "".join(f"example : Nat := no{n}\n" for n in range(8)))
    client.note("goal", f"See [this attempt](p2m:solution/{failed.id})")
    visit(page, served, "theorems/large")
    page.get_by_text("7 more errors").click()
    for n in range(8):
        expect(page.locator(f"#L{5 + n}")).to_have_text(f"example : Nat := no{n}")
        expect(page.locator(f"#L{5 + n} + .message")).to_contain_text(re.compile(f"{5 + n}:17 error .*no{n}"))
    page.get_by_role("link", name="Line 12").click()
    expect(page.locator(".line:target")).to_have_attribute("data-number", "12")
    page.get_by_label("Note", exact=True).fill("It lacks a solution")
    button(page, "Post the note").click()
    expect(page.locator(".note")).to_contain_text(["It lacks a solution", "See this attempt"])


def test_names_lead_to_their_definitions(served, page):
    visit(page, served, "theorems/large")
    expect(page.locator("#type").get_by_role("link", name="Nat").first).to_have_attribute("href", "../library?name=Nat")
    page.locator("#source").get_by_role("link", name="Triple", exact=True).click()
    expect(page.locator(".line:target")).to_contain_text("A Pythagorean triple")

    # Lines 7 to 10 declare `f`, `unit`, `Plane.unit` and `Plane.twice`.
    page.goto(f"{served.url}/theorems/Plane.shadowed")
    linked = "links => links.filter((it) => it.hash).map((it) => it.textContent + it.hash).sort()"
    assert page.locator("#source a").evaluate_all(linked) == ["twice#L10", "unit#L9"]
    assert page.locator("#type a").evaluate_all(linked) == ["Plane.twice#L10", "Plane.unit#L9"]
    assert page.locator(".unfolded a").evaluate_all(linked) == ["Plane.twice#L10", "Plane.unit#L9", "f#L7", "f#L7"]


def test_the_document_and_the_map(served, page):
    visit(page, served, "")
    expect(page.locator(".goal .katex")).to_have_count(2)  # its name, and the formula at which the card is cut
    page.get_by_text("Read the proof").click()
    headings = ["Definition 1", r"Lemma 2 \(The.*Proved", r"Lemma 3\.\s+large\s+Open", "Theorem 4"]
    expect(page.locator(".item h2")).to_have_text([re.compile(each, re.DOTALL) for each in headings])
    expect(page.locator(".item").last.locator(".lead-in")).to_contain_text("Sketch. From Lemma 2 and Lemma 3 (open).")
    lemma = page.locator(".item").nth(1)
    expect(lemma.locator(".katex")).to_have_count(4)
    assert lemma.locator(".prose li, .math > code").count() == 0
    prose, lean = (lemma.locator(part).first.bounding_box() for part in (".prose", "pre"))
    assert prose["y"] == lean["y"] and prose["x"] + prose["width"] < lean["x"]
    expect(page.locator("#paper")).not_to_contain_text("sorry")
    page.emulate_media(media="print")
    expect(page.locator(".top")).to_be_hidden()
    assert page.evaluate("[...document.querySelectorAll('pre')].every(pre => pre.scrollHeight <= pre.offsetHeight)")
    page.emulate_media(media="screen")
    page.get_by_role("link", name="Map").click()
    boxes = page.locator(".milestone")
    expect(boxes.locator("summary")).to_contain_text(["1 of 1 proved", "Not stated yet", "0 of 2 proved"])
    expect(boxes.last).to_contain_text("builds on 1")
    boxes.last.locator("summary").click()
    expect(boxes.last.locator(".chip:visible")).to_have_text(["goal (Sketched)", "large (Open)"])
    under = page.request.get(f"{served.url}/document?root=small").text()
    assert re.findall(r'class="name">(\w+)', under) == ["Triple", "small"]


def test_the_pages_say_who_has_done_what(served, page):
    agent = Client.connect(served.url, served.key("lab"), agent="prover")
    agent.claim("large")
    agent.unclaim("large")
    agent.claim("goal")
    agent.check("goal", "theorem solution : True := by (sleep 200); trivial")
    agent.submit("goal", "theorem solution : True := by (sleep 201); trivial")
    visit(page, served, "frontier?root=goal")
    expect(page.locator(".leaf header")).to_contain_text("1 claim has ended")
    agent.claim("large")
    expect(page.locator(".leaf header")).to_contain_text("Claimed by lab (prover)")
    page.get_by_role("link", name="Team").click()
    member = page.locator(".member").first
    expect(member).to_contain_text(re.compile(r"lab \(prover\).*Has claimed\s+goal\s+large", re.DOTALL))
    accepted, sketches, rejected, *times = member.locator("dd").all_text_contents()
    assert (accepted, sketches, rejected) == ("0", "0", "1")
    assert [float(time.removesuffix(" s")) >= 0.2 for time in times] == [True, True]


def test_nothing_scrolls_sideways_on_a_narrow_screen(served, page):
    client = served.space.client
    client.note("large", f"{'Unbroken' * 30} ${'x + ' * 40}x$\n\n```\n{'wide ' * 40}\n```")
    page.set_viewport_size({"width": 320, "height": 640})
    page.request.get(login_link(client), max_redirects=0)
    paths = ["", "map", "graph", "document", "frontier", "search", "team", "notes", "propose", "tasks", "no/such/page"]
    paths += ["theorems/large", "theorems/Triple", f"submissions/{client.submissions_of('large').submissions[0].id}"]
    for path in [*paths, "tasks/job", f"files/{client.task('job').submission_id}?file=good"]:
        answer = page.goto(f"{served.url}/{path}")
        assert (answer.status, answer.headers["content-type"][:9]) == (404 if "such" in path else 200, "text/html")
        page.wait_for_function("() => !document.querySelector('.math:not([data-tex])')")
        scrolling = """() => [...document.querySelectorAll("html, body *")].filter((it) =>
            it.scrollWidth > it.clientWidth + 1 && (it.matches("html") || getComputedStyle(it).overflowX === "auto")
        ).map((it) => it.outerHTML.slice(0, 80))"""
        assert page.evaluate(scrolling) == [], path


def test_nothing_is_left_after_a_login_ends(served, page):
    visit(page, served, "theorems/goal")
    other = page.context.new_page()
    other.goto(f"{served.url}/frontier")
    page.get_by_role("link", name="Overview").click()
    page.get_by_text("Log out").click()
    expect(other.locator("h1")).to_have_text("Log in")
    other.close()
    for _ in range(2):
        page.go_back()
        expect(page.locator("h1")).to_have_text("Log in")

    visit(page, served, "theorems/goal", served.client("leaver"))
    page.get_by_label("Note", exact=True).fill("Unsent")
    served.space.client.revoke_key("leaver")
    expect(page.locator("h1")).to_have_text("Log in")
    expect(page.get_by_label("What you wrote")).to_have_value("Unsent")
    assert "Triple" not in page.content() and "Live" not in page.content()


def test_the_pages_work_behind_tls_under_a_path(served, page, tmp_path):
    with proxying(tmp_path, "127.0.0.1", "/maths/proof/", f"{served.url}/") as (port, _):
        top, strays = f"https://127.0.0.1:{port}/maths/proof", []
        page.on("response", lambda got: (got.url.startswith(top) and got.status < 400) or strays.append(got.url))
        page.goto(login_link(served.space.client).replace(served.url, top))
        [cookie] = page.context.cookies()
        assert (cookie["secure"], cookie["path"]) == (True, "/maths/proof")
        page.get_by_text("See the graph").click()
        node(page, "small").click()
        page.get_by_text("Open its page").click()
        expect(page.locator(".subtitle .katex")).to_be_visible()
        expect(page.locator("#connection")).to_have_text("Live")
        served.space.client.note("small", "Down through the proxy")
        expect(page.locator("#discussion")).to_contain_text("Down through the proxy")
        page.get_by_label("Note", exact=True).fill("Up through the proxy")
        button(page, "Post the note").click()
        expect(page.locator(".note").first).to_contain_text("Up through the proxy")
        assert strays == []
        page.get_by_text("Log out").click()
        expect(page.locator("h1")).to_have_text("Log in")
        assert page.url == f"{top}/" and page.context.cookies() == []


def test_an_export_works_from_disk_in_firefox(served, tmp_path):
    client, site = served.space.client, tmp_path / "site"
    write_site(Request(client, site))
    small, large = (client.theorem(name).theorem_id for name in ("small", "large"))
    with firefox() as browser:
        browser.open((site / "document.html").as_uri())
        assert browser.texts(".item h2 .name") == ["Triple", "small", "large", "goal"]
        eventually(lambda: len(browser.texts(f"#entry-{small} .katex")) == 4)
        eventually(lambda: browser.run("return [...document.fonts].some((font) => font.status === 'loaded')"))
        browser.click(f"#entry-{large} pre a")
        assert "A Pythagorean triple" in eventually(lambda: browser.texts(".line:target"))[0]

        browser.open((site / "graph.html").as_uri() + f"?root={small}")
        browser.click(".more.children text")
        assert browser.texts("#trail a") == ["goal", "small"]
        eventually(lambda: browser.texts(f"#node-{large}") and not browser.run(MOVING))
        browser.click(f"#node-{large} text")
        browser.reload()
        eventually(lambda: browser.texts("#chosen .name") == ["large"])

        browser.open((site / "search.html").as_uri())
        for words in ("Pythagorean triples", "triples", "sides", "cases", "mal", "goal"):
            browser.fill("#query input", words)
            found = [hit.theorem_name for hit in client.search(words).theorems]
            assert found and browser.texts("#results .name") == found
