"""Agents work against a server and its workers while everything is killed in turn, and the disk fills up.

It runs in namespaces of its own: so it can mount a small disk without being root, and every process in sight is ours.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from lemmata.client import Client
from tests.faults import aftermath
from tests.faults.agents import Campaign, patiently
from tests.fleet import server_for, worker_for
from tests.postgres import Postgres
from tests.support import REPOSITORY, Space, eventually, has_ended

_NAMESPACES = ["unshare", "--user", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
_AGENTS = 4


def run(database, rounds, seed, folder):
    """Each round has each fault once. Gives a summary. The logs are left in `folder`."""
    command = [*_NAMESPACES, sys.executable, "-m", __spec__.name, database, str(rounds), str(seed), folder]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]
    return json.loads(done.stdout)


class Storm:
    def __init__(self, database, seed, folder):
        self.chance, self.disk, self.campaign = random.Random(seed), folder / "disk", Campaign(seed)
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "lemmata", self.disk], check=True)
        self.postgres = Postgres(self.disk, durable=True) if database == "postgresql" else None
        shared = {"database": self.postgres.new_database(), "stall_seconds": 3} if self.postgres else {}
        self.space = Space(self.disk / "server").init(workers=2, probes=False, **shared)
        self.server = server_for(self.space, folder).start_until("serving")
        self.workers = [
            worker_for(self.space, self.disk / f"worker-{n}", folder).start_until("taking work")
            for n in range(2 if shared else 0)
        ]
        self.faults = [self.kill_server, self.kill_warm_processes, self.fill_disk]
        self.faults += [self.kill_worker, self.crash_postgres] if shared else []

    def client(self, name, role="agent"):
        return Client.connect(self.server.url, self.space.client.create_key(name, role).api_key)

    def kill_server(self):
        self.server.kill()

    def kill_worker(self):
        self.chance.choice(self.workers).kill()

    def kill_warm_processes(self):
        for process in (each for service in [self.server, *self.workers] for each in service.descendants()):
            if self.chance.random() < 0.7:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def crash_postgres(self):
        self.postgres.crash()
        time.sleep(self.chance.uniform(0, 1))

    def fill_disk(self):
        """Whatever room is freed meanwhile is taken too, though not at once."""
        with (self.disk / "filler").open("wb", buffering=0) as filler:
            deadline = time.monotonic() + self.chance.uniform(2, 3)
            while time.monotonic() < deadline:
                with suppress(OSError):
                    while True:
                        filler.write(bytes(2**20))
                time.sleep(0.1)
        (self.disk / "filler").unlink()

    def supervise(self):
        """As systemd would."""
        if self.postgres and not self.postgres.is_running():
            self.postgres.start()
        for service in [self.server, *self.workers]:
            if not service.is_running():
                assert service.process.returncode in (-9, 3), service.log.read_text()[-3000:]
                service.start()

    def until(self, condition):
        eventually(lambda: self.supervise() or condition(), seconds=400)

    def blow(self, rounds):
        campaign, admin = self.campaign, self.client("admin", "admin")
        for _ in range(4):
            campaign.state(admin)
        campaign.start([self.client(f"agent-{n}") for n in range(_AGENTS)])
        faults = [fault for _ in range(rounds) for fault in self.chance.sample(self.faults, len(self.faults))]
        self.until(lambda: any(sent.first_seen for sent in campaign.sent))
        for fault in faults:
            # A file may meet two faults. One that meets three is rightly taken for their cause.
            self.until(lambda: campaign.has_outlived(campaign.faults - 1))
            time.sleep(self.chance.uniform(0, 1.5))
            fault()
            campaign.faults += 1
            self.supervise()
        self.until(lambda: campaign.has_outlived(campaign.faults))
        campaign.stopping = True
        self.until(campaign.is_over)
        patiently(admin.theorem, "t0")
        statuses = aftermath.check(self.space, campaign, self.server, admin)
        self.end()
        return {
            "faults": Counter(fault.__name__ for fault in faults),
            "verdicts": Counter(sent.due for sent in campaign.sent),
            "theorems": statuses,
            "judges": len({entry["worker"] for entry in self.server.said("verdict")}),
        }

    def end(self):
        for worker in self.workers:
            self.until(lambda worker=worker: len(worker.descendants()) > 0)
        assert [service.stop() for service in [*self.workers, self.server]] == [0] * (len(self.workers) + 1)
        if self.postgres:
            self.postgres.close()
        eventually(lambda: all(has_ended(process) for process in psutil.process_iter() if process.pid != os.getpid()))


if __name__ == "__main__":
    database, rounds, seed, folder = sys.argv[1:]
    print(json.dumps(Storm(database, int(seed), Path(folder)).blow(int(rounds))))
