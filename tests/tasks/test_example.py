"""examples/migration, run as a reader would run it, and then its pages."""

import os
import subprocess
from typing import get_args

import pytest
from playwright.sync_api import expect

from lemmata import wire
from tests.pages.browsing import fetch, login_link, node
from tests.pages.conftest import browser, page  # noqa: F401  (fixtures)
from tests.protocol.serving import serving
from tests.support import LEMMATA, REPOSITORY
from tests.tasks.helpers import Repository, add

READY = "ready-for-verification"
WALKS = {
    "client": ["open", "submitted", "verified", "stale", "submitted", "verified"],
    "orders": ["open", "submitted", "conditional", READY, "submitted", "verified", "stale", "submitted", "verified"],
    "billing": [
        *("open", "submitted", "conditional", READY, "submitted", "open", "submitted", "verified"),
        *("stale", "submitted", "pinned", "submitted", "verified"),
    ],
    "migration": ["open", "submitted", READY, "verified", "stale", "submitted", READY, "verified"],
}


@pytest.fixture(scope="module")
def shop(new_shared_space):
    space = new_shared_space()
    environment = os.environ | {"PATH": f"{LEMMATA.parent}:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}
    script = REPOSITORY / "examples/migration/run.sh"
    done = subprocess.run([script, space.root], env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    space.events, space.errors = list(space.client.events(0, 0)), done.stderr
    return space


def test_it_walks_every_state(shop):
    changes = [event for event in shop.events if event.type == "task"]
    assert {name: [event.status for event in changes if event.task_name == name] for name in WALKS} == WALKS
    assert {event.status for event in changes} == set(get_args(wire.TaskState))
    assert not any(event.theorem_id for event in shop.events)
    assert "`migration` cannot be verified yet. It waits for `billing` (what is pinned" in shop.errors


def test_billing_passed_on_the_mock_and_failed_on_the_real_client(shop):
    mocked, real, _, pinned, last = shop.client.task_submissions("billing").submissions[::-1]
    assert mocked.revision == real.revision
    assert [(s.result, s.dependencies[0].mock) for s in (mocked, real)] == [("PASSED", True), ("FAILED", False)]
    assert [check.outcome for check in mocked.checks] == ["passed", "deferred"]
    assert "Decimal is not JSON serializable" in real.checks[0].output
    assert 'File "deps/client/store.py"' in real.checks[0].output
    assert [(s.state, s.dependencies[0].version) for s in (pinned, last)] == [("pinned", 2), ("verified", 3)]


def test_the_root_s_evidence_names_what_it_ran_against(shop):
    last, first = shop.client.task_submissions("migration").submissions
    assert [(check.name, check.outcome) for check in last.checks[1:]] == [
        (name, "passed") for name in ("integration", "rollout", "rollback")
    ]
    assert [used.submission_id for used in last.dependencies] == [
        shop.client.task(name).submission_id for name in ("client", "orders", "billing")
    ]
    assert (first.state, first.why) == ("stale", "It was built on `client` v2, not v3.")
    assert "$ sh" in shop.cli("task", "evidence", last.id).stdout


def test_the_pages_show_tasks_as_tested_and_take_a_sign_off(shop, page, tmp_path):  # noqa: F811
    markup = "<img src=x onerror=alert(1)>"
    checks = [{"name": "say", "level": "unit", "command": f"echo '{markup}'"}, {"name": "read", "level": "review"}]
    with serving(shop) as served:
        assert fetch(f"{served.url}/tasks/billing").status_code == 401
        page.goto(login_link(shop.client))
        expect(page.locator("#tasks")).to_contain_text("4 verified by tests")
        expect(page.locator(".eyebrow").first).to_contain_text("0 theorems")
        page.goto(f"{served.url}/graph")
        expect(page.locator(".node.tested")).to_have_count(4)
        assert page.locator(".node.proved, .node.verified, .wire.done").count() == 0
        node(page, "billing").click()
        page.get_by_text("Open its page").click()
        expect(page.locator("#submissions")).to_contain_text("pinned to client@2")

        add(shop, "extra", checks=checks, title=markup)
        page.goto(f"{served.url}/tasks/extra")
        sent = Repository(tmp_path / "code").submit(shop.client, "extra", {"file": ""}, explanation=markup)
        form = {"submission": sent.id, "check": "read", "decision": "approve"}
        cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
        assert fetch(f"{served.url}/tasks/extra", "POST", data=form, cookies=cookies).status_code == 403
        page.get_by_role("button", name="Sign off").click()
        expect(page.locator("#status")).to_have_text("Verified by tests")
        assert page.locator("main img").count() == 0
        shop.json("export", "-o", tmp_path / "site")
    page.goto((tmp_path / "site/tasks.html").as_uri())
    page.get_by_role("link", name="migration").click()
    page.get_by_text("In the graph").click()
    expect(page.locator(".node.tested")).to_have_count(4)
