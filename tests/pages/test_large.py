"""A public workspace with far more theorems than a page can show."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages import rows
from tests.pages.browsing import fetch, node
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


def test_public_allows_reading_only(served):
    url = f"{served.url}/theorems/seed"
    assert '<form id="review"' not in fetch(url).text
    assert fetch(url, "POST", data={"decision": "confirm"}).status_code == 403
    assert fetch(f"{served.url}/api/v1/status").status_code == 401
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
