"""Contracts and git repositories, in few words."""

from contextlib import suppress

import psutil
import tomlkit

from lemmata import wire
from tests.support import git


def contract(name, version=1, command="true", checks=None, **keys):
    checks = checks or [{"name": "unit", "level": "unit", "command": command}]
    return tomlkit.dumps({"name": name, "version": version, "produces": "Something.", **keys, "checks": checks})


def add(space, name, version=1, files=None, client=None, **keys):
    for path, content in (files or {}).items():
        space.write(f"Tasks/{name}/{path}", content)
    file = space.write(f"Tasks/{name}/contract.toml", contract(name, version, **keys))
    return (client or space.client).add_contracts(file)


def publish(agent, **files):
    jobs = agent.upload([wire.Upload(f"{name}.lean", text) for name, text in files.items()])
    assert [job.status for job in agent.publish_jobs([job.id for job in jobs], wait=120)] == ["PUBLISHED"] * len(files)


def sleepers(server):
    found = []
    for process in server.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (process.name() == "sleep")
    return found


class Repository:
    def __init__(self, folder, *options):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        git(folder, "init", *options)

    def commit(self, files):
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--allow-empty", "--message=Work")
        return git(self.folder, "rev-parse", "HEAD").strip()

    def submit(self, client, task, files=None, **options):
        return client.submit_task(task, self.commit(files) if files else "HEAD", self.folder, **options)
