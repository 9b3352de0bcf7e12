"""`lemmata serve` on a free loopback port, and plain HTTP to it."""

import json
import subprocess
from contextlib import contextmanager

import requests

from lemmata.client import Client
from tests.support import COMMAND


class Http:
    """Knows nothing of Lemmata but the protocol."""

    def __init__(self, url, api_key=None):
        self.url, self.headers = url, {}
        if api_key:
            self.token = self.post("/agent/refresh", json={"api_key": api_key})["access_token"]
            self.headers = {"Authorization": f"Bearer {self.token}"}

    def send(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            options["headers"] = self.headers | options.get("headers", {})
            return session.request(method, f"{self.url}/api/v1{path}", timeout=300, **options)

    def call(self, method, path, status=200, **options):
        answer = self.send(method, path, **options)
        assert answer.status_code == status, answer.text
        return answer.json()

    def get(self, path, status=200, /, **params):
        return self.call("GET", path, status, params=params)

    def post(self, path, status=200, **options):
        return self.call("POST", path, status, **options)

    def patch(self, path, status=200, /, **body):
        return self.call("PATCH", path, status, json=body)

    def delete(self, path, status=200):
        return self.call("DELETE", path, status)

    def verify(self, theorem_id, text, status=200, **fields):
        return self.post("/verify", status, data={"theorem_id": theorem_id, **fields}, files={"file": ("s.lean", text)})


class Served:
    def __init__(self, space, url, process):
        self.space, self.url, self.process = space, url, process

    def key(self, name, role="agent"):
        return self.space.client.create_key(name, role).api_key

    def http(self, name, role="agent"):
        return Http(self.url, self.key(name, role))

    def client(self, name, role="agent"):
        return Client.connect(self.url, self.key(name, role))


@contextmanager
def serving(space, port=0):
    command = [*COMMAND, "serve", "--port", str(port), "--json"]
    with subprocess.Popen(command, cwd=space.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Served(space, json.loads(process.stdout.readline())["url"], process)
        finally:
            space.stop()  # which, unlike a signal, does not wait for checks
            process.terminate()
