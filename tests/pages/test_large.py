"""A public workspace with far more theorems than a page can show."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from lemmata.service.pages import summary
from lemmata.wire.pages import Vertex
from tests.pages import rows
from tests.pages.browsing import fetch, node, settled
from tests.protocol.serving import serving

SIZE = 3000


@pytest.fixture(scope="module")
def served(new_shared_space):
    space = new_shared_space().init(public=True)
    with serving(space) as served:
        space.state(seed="True")
        rows.plant(space, SIZE)
        yield served


def test_the_graph_shows_a_neighbourhood_that_pans_zooms_and_expands(served, page):
    page.goto(f"{served.url}/graph")
    # Two whole layers, and the lemma that all share.
    expect(page.locator(".node")).to_have_count(1 + 4 + 16 + 1)
    page.locator(".more.children").first.click()
    expect(page.locator(".node")).to_have_count(26)
    page.locator(".more.parents").first.click()
    expect(page.locator(".node")).to_have_count(36)
    settled(page)

    root = node(page, "lemma_0")
    start = root.bounding_box()
    page.mouse.move(10, 100)
    page.mouse.down()
    page.mouse.move(60, 130)
    page.mouse.up()
    assert root.bounding_box() == pytest.approx(start | {"x": start["x"] + 50, "y": start["y"] + 30}, abs=1)
    page.get_by_label("Zoom in").click()
    assert root.bounding_box()["width"] == pytest.approx(1.3 * start["width"], abs=1)
    page.get_by_text("Turn").click()
    node(page, "lemma_2").click()
    page.get_by_text("Centre here").click()
    expect(page.locator(".node.root text")).to_have_text("lemma_2")


ROWS = """() => {
    const at = (box) => box.transform.baseVal[0].matrix;
    const boxes = [...document.querySelectorAll(".box")].sort((a, b) => at(a).e - at(b).e);
    const rows = Object.values(Object.groupBy(boxes, (box) => at(box).f));
    return rows.map((row) => row.map((box) => box.querySelector("text").textContent));
}"""
COUNT_GLIDES = """() => {
    window.glides = 0;
    SVGElement.prototype.animate = function (frames, timing) {
        glides += "translate" in frames;
        return Element.prototype.animate.call(this, frames, timing);
    };
}"""


def press(page, name, action, side="children"):
    """Presses a button of a box by the keyboard, since it may be out of view, and waits for the new drawing."""
    before, box = page.evaluate("history.length"), page.locator(".box").filter(has=node(page, name))
    box.locator(f".{action}.{side}").press("Enter")
    page.wait_for_function("(before) => history.length > before", arg=before)


def places(page):
    settled(page)
    corners = "rects => rects.map((rect) => rect.getBoundingClientRect()).flatMap(({ x, y }) => [x, y])"
    return page.locator(".node rect").evaluate_all(corners)


def test_the_graph_keeps_its_order_and_its_view(served, page):
    page.goto(f"{served.url}/graph#turn=0")
    expect(page.locator(".node")).to_have_count(22)
    for name in ("lemma_20", "lemma_5", "lemma_12", "lemma_21", "lemma_84"):
        before, anchor = page.evaluate(ROWS), node(page, name).locator("rect")
        settled(page)
        place = anchor.bounding_box()
        page.evaluate(COUNT_GLIDES)
        press(page, name, "more")
        assert page.evaluate("glides") > 0
        after = [name for row in page.evaluate(ROWS) for name in row]
        assert all([name for name in after if name in row] == row for row in before if f"lemma_{SIZE - 1}" not in row)
        assert anchor.bounding_box() == pytest.approx(place, abs=1)
    page.get_by_text("Fit").click()
    expanded = places(page)
    served.space.client.claim("lemma_0")
    expect(node(page, "lemma_0").locator(".claim")).to_be_visible()
    assert places(page) == pytest.approx(expanded, abs=1)

    press(page, "lemma_1", "less")
    expect(page.locator(".node")).to_have_count(42 - 12)
    assert page.locator(".box:focus-within").get_by_text("lemma_1", exact=True).count() == 1
    served.space.client.unclaim("lemma_0")
    expect(page.locator(".claim")).to_have_count(0)
    expect(page.locator(".node")).to_have_count(42 - 12)
    for move in (page.go_back, page.reload):
        move()
        expect(page.locator(".node")).to_have_count(42)
        assert places(page) == pytest.approx(expanded, abs=1)
    assert page.evaluate(Path(__file__).with_name("expansions.js").read_text(), 4) == []


@pytest.mark.parametrize("width", [1280, 320])
def test_the_way_to_the_goal_is_shown_and_the_card_covers_no_chosen_box(served, page, width):
    page.set_viewport_size({"width": width, "height": 640})
    page.goto(f"{served.url}/graph?root=lemma_340")
    way = ["lemma_0", "lemma_4", "lemma_20", "lemma_84", "lemma_340"]
    expect(page.locator("#trail a")).to_have_text(way)
    page.get_by_text("Fit").click()
    for name in (*way[::2], "lemma_1361", "lemma_1364"):
        node(page, name).press("Enter")
        box, card = node(page, name).bounding_box(), page.locator("#chosen").bounding_box()
        sides = (("x", "width"), ("y", "height"))
        assert any(box[at] + box[size] <= card[at] or card[at] + card[size] <= box[at] for at, size in sides), name
    expect(page.locator("#trail a")).to_have_text([*way, "lemma_1364"])


def test_open_children_come_first(served):
    children = served.space.client.transport.call("GET", "/export/graph", list[Vertex], theorem_id="lemma_50")
    proved = {vertex.theorem.theorem_id: vertex.theorem.status == "Proved" for vertex in children}
    marks = [[proved[child] for child in vertex.children] for vertex in children]
    assert marks == [sorted(row) for row in marks]
    assert any(vertex.children != vertex.sketches[0].children for vertex in children if vertex.children)


def test_pages_stay_small_and_agree_with_the_api(served, page):
    hub = f"theorems/lemma_{SIZE - 1}"
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("frontier", "search", hub, ""):
        assert len(page.goto(f"{served.url}/{path}").body()) < 100_000
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    counts, leaves = served.space.client.status().theorems, served.space.client.leaves("lemma_0", limit=200)
    expect(page.locator(".tally .proved dd")).to_have_text(f"{counts['Proved']:,}")
    second = fetch(f"{served.url}/frontier?root=lemma_0&page=2").text
    assert re.findall(r'"name">(lemma_\d+)', second)[1:] == [leaf.theorem_name for leaf in leaves.open_leaves[100:]]
    page.goto(f"{served.url}/{hub}")
    page.get_by_text("Show more").click()
    expect(page.locator("#facts .chip")).to_have_count(100)


def test_goals_and_claims_that_are_left_out_can_be_reached(served, page):
    client = served.space.client
    missions = [client.create_mission(f"Part {n}", f"lemma_{n}") for n in range(300, 310)]
    for leaf in client.leaves("lemma_0", limit=101).open_leaves:
        client.claim(leaf.theorem_id, agent="busy")
    for path, words in (("", "8 of 11 goals"), ("graph", "8 of 11 goals are drawn")):
        page.goto(f"{served.url}/{path}")
        expect(page.locator("#left-out")).to_contain_text(words)
    page.get_by_text("See them all").click()
    page.get_by_text("Next").click()
    expect(page.locator(".region h2 .name")).to_have_text(["lemma_308", "lemma_309", "lemma_0"])
    with served.space.opened() as database, database.reading() as session:
        printed_in_an_export = {label.theorem_name for label in summary.foremost_goals(session, None)}
    assert printed_in_an_export == {f"lemma_{n}" for n in range(300, 310)}

    # The lemma that all share is in one box. The last two milestones are not under the goal.
    for name in ("lemma_300", "lemma_1201", "lemma_5", "lemma_21"):
        client.add_milestone(missions[0].id, name, theorem=name)
    shown = fetch(f"{served.url}/map?root=lemma_300").text
    assert re.findall(r'<progress max="(\d+)"', shown) == ["6", "5", "1", "256", "85"]
    assert re.findall(r"(\d) · [\w ]+ · builds on ([\d, ]+)", shown) == [("1", "2"), ("3", "1, 4"), ("4", "1")]
    page.goto(f"{served.url}/frontier")
    page.locator("#claims").get_by_text("Next").click()
    expect(page.locator("#claims .row")).to_contain_text(["owner (busy)"])
    expect(page.locator("#claims h2")).to_have_text("Claims 101 to 101 of 101")
    for mission in missions:
        client.delete_mission(mission.id)


def test_public_allows_reading_only(served):
    url = f"{served.url}/theorems/seed"
    assert '<form id="review"' not in fetch(url).text
    assert fetch(url, "POST", data={"decision": "confirm"}).status_code == 403
    assert fetch(f"{served.url}/notes", "POST", data={"on": "seed", "body": "Hello"}).status_code == 403
    for path in ("api/v1/status", "propose", "files/any", "library?name=Nat"):
        assert fetch(f"{served.url}/{path}").status_code == 401
    for path, code in [("frontier?page=0", 400), ("search?q=%2B", 400), ("theorems/%00", 400), ("static/x", 404)]:
        assert fetch(f"{served.url}/{path}").status_code == code


def test_a_conflict_is_an_alarm_on_every_page(served, page):
    name = f"lemma_{SIZE - 1}"
    page.goto(f"{served.url}/graph")
    expect(node(page, name)).to_contain_class("proved")
    rows.disprove(served.space, name)
    served.space.client.note("seed", "An event, since the server did not see that.")
    expect(page.get_by_role("alert")).to_contain_text(f"Both Proved and Disproved: {name}")
    expect(node(page, name)).to_contain_class("conflict")
    submission = served.space.client.submissions_of("lemma_0").submissions[0].id
    for path in ("", "graph", "frontier", "search", "theorems/seed", f"submissions/{submission}", "theorems/none"):
        assert 'role="alert"' in fetch(f"{served.url}/{path}").text
    served.space.json("export", "seed")
    assert all('role="alert"' in file.read_text() for file in (served.space.root / "site").glob("**/*.html"))
