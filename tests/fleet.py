"""A server and workers as an operator runs them: processes that can be stopped, killed and started again."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import psutil

from lemmata.layout import LEAN_FOLDERS, PROOFS
from tests.postgres import free_port
from tests.support import LEMMATA, Space, eventually


class Service:
    def __init__(self, space, log, *arguments, env=None):
        self.space, self.log, self._arguments, self._env = space, log, arguments, os.environ | (env or {})
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            command = [LEMMATA, *map(str, self._arguments)]
            self.process = subprocess.Popen(
                command, cwd=self.space.root, env=self._env, stdout=subprocess.DEVNULL, stderr=log
            )
        return self

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def said(self, event):
        """The entries of its log with this `event`."""
        lines = self.log.read_text().splitlines(keepends=True)
        entries = (json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n"))
        return [entry for entry in entries if entry["event"] == event]

    def start_until(self, event):
        count = len(self.said(event)) if self.log.exists() else 0
        self.start()
        eventually(lambda: len(self.said(event)) > count or not self.is_running(), seconds=180)
        assert self.is_running(), self.log.read_text()
        return self

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(timeout=120)


def server_for(space, logs):
    port = free_port()
    server = Service(space, logs / f"server-{port}.log", "serve", "--port", port)
    server.url = f"http://127.0.0.1:{port}"
    return server


def worker_for(space, folder, logs, **env):
    """In a folder of its own, which has the Lake project and the settings, and no registered file."""
    shutil.copytree(space.root, folder, ignore=shutil.ignore_patterns(".lemmata", ".lake", "lemmata.lock", PROOFS))
    for name in LEAN_FOLDERS:
        shutil.rmtree(folder / name)
        (folder / name).mkdir()
    return Service(Space(folder), logs / f"{folder.name}.log", "worker", env=env)
