import shutil

import requests


def chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert found, "These tests need Chromium on the PATH. On Debian: apt-get install chromium"
    return found


def settled(page):
    """Waits until the graph's boxes have stopped moving."""
    page.evaluate("Promise.allSettled(document.getAnimations().map((motion) => motion.finished))")


def login_link(client):
    return client.transport.call("POST", "/login-links", dict)["url"]


def fetch(url, method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, allow_redirects=False, timeout=120, **options)


def node(page, name):
    return page.locator(".node").filter(has=page.get_by_text(name, exact=True))
