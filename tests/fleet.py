"""A server and workers as an operator runs them: processes that can be stopped, killed and started again."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import psutil

from lemmata.layout import LEAN_FOLDERS, PROOFS
from tests.postgres import free_port
from tests.support import COMMAND, Space, eventually


class Service:
    def __init__(self, space, log, *arguments, env=None):
        self.space, self.log, self._arguments = space, log, arguments
        self._env = os.environ | {"LEMMATA_LOG_LEVEL": "info"} | (env or {})  # `said` reads the log
        self.process, self._log_start = None, 0

    def start(self):
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            command = [*COMMAND, *map(str, self._arguments)]
            self.process = subprocess.Popen(
                command, cwd=self.space.root, env=self._env, stdout=subprocess.DEVNULL, stderr=log
            )
        return self

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def said(self, event, since_start=False):
        """The entries of its log with this `event`."""
        lines = self.log.read_bytes()[self._log_start * since_start :].decode().splitlines(keepends=True)
        entries = (json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n"))
        return [entry for entry in entries if entry["event"] == event]

    def start_until(self, event):
        self.start()
        eventually(lambda: self.said(event, since_start=True) or not self.is_running(), seconds=180)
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


def server_for(space, logs, **env):
    port = free_port()
    server = Service(space, logs / f"server-{port}.log", "serve", "--port", port, env=env)
    server.url = f"http://127.0.0.1:{port}"
    return server


def worker_for(space, folder, logs, **env):
    """In a folder of its own, which has the Lake project and the settings, and no registered file."""
    shutil.copytree(space.root, folder, ignore=shutil.ignore_patterns(".lemmata", ".lake", "lemmata.lock", PROOFS))
    for name in LEAN_FOLDERS:
        shutil.rmtree(folder / name)
        (folder / name).mkdir()
    return Service(Space(folder), logs / f"{folder.name}.log", "worker", env=env)
