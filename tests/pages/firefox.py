"""The Firefox that people have, driven through geckodriver. Playwright needs a build of its own."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.nginx import is_listening
from tests.pages.browsing import fetch
from tests.support import eventually
from tests.tools import programs_of


def _send(url, method="POST", /, **body):
    answer = fetch(url, method, json=body)
    assert answer.ok, answer.text
    return answer.json()["value"]


class Firefox:
    def __init__(self, session):
        self._session = session

    def open(self, url):
        _send(f"{self._session}/url", url=url)

    def reload(self):
        _send(f"{self._session}/refresh")

    def run(self, script, *arguments):
        return _send(f"{self._session}/execute/sync", script=script, args=arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def _element(self, selector):
        """Waits for an element, and returns its address."""
        [id] = _send(f"{self._session}/element", using="css selector", value=selector).values()
        return f"{self._session}/element/{id}"

    def click(self, selector):
        _send(f"{self._element(selector)}/click")

    def fill(self, selector, text):
        _send(f"{self._element(selector)}/clear")
        _send(f"{self._element(selector)}/value", text=text)


@contextmanager
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This test needs Firefox on the PATH. On Debian: apt-get install firefox-esr"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"binary": program, "args": ["-headless"]}
    wanted = {"alwaysMatch": {"moz:firefoxOptions": options, "timeouts": {"implicit": 60_000}}}
    command = [programs_of("geckodriver") / "geckodriver", "--port", str(port), "--log", "fatal"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as driver:
        try:
            eventually(lambda: driver.poll() is not None or is_listening(port))
            sessions = f"http://127.0.0.1:{port}/session"
            session = f"{sessions}/{_send(sessions, capabilities=wanted)['sessionId']}"
            try:
                yield Firefox(session)
            finally:
                _send(session, "DELETE")
        finally:
            driver.terminate()
