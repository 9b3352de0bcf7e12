import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pages.browsing import chromium

HERE = ("http://127.0.0.1:", "https://127.0.0.1:", "file:")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, which must be gone before another file's tests."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A script's error, a breach of the policy, a dialog or a request to another machine fails the test."""
    faults, context = [], browser.new_context(ignore_https_errors=True)  # a test's proxy has its own authority
    context.set_default_timeout(120_000)
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith(HERE) or faults.append(sent.url))
    yield page
    context.close()
    assert faults == []
