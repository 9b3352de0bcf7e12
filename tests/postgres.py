"""A real PostgreSQL server in a folder of its own: Debian's if the machine has it, or else conda-forge's."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg

from tests.tools import programs_of

# PostgreSQL does not run as root. In a namespace of its own, root is somebody else.
_NOT_AS_ROOT = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


def _programs():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return installed[-1].parent if installed else programs_of("postgresql")


def _memory():
    """Each database is some hundreds of files, which a disk is slow to make and remove."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**32 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, parent=None, durable=False):
        parent = parent or (None if durable else _memory())
        self.folder = Path(tempfile.mkdtemp(prefix="lemmata-postgres-", dir=parent))
        self.port, self._numbers, self._durable = free_port(), itertools.count(), durable
        self._programs, self._process = _programs(), None
        options = ["--username=lemmata", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        # Neither this order of text nor this time zone may show in an answer.
        options += ["--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(self._command("initdb", *options), check=True, capture_output=True)
        rules = self.folder / "data/pg_hba.conf"
        rules.write_text("host all lemmata 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        self.start()

    def _command(self, program, *arguments):
        return [*(_NOT_AS_ROOT * (os.geteuid() == 0)), self._programs / program, "-D", self.folder / "data", *arguments]

    def url(self, name):
        return f"postgresql://lemmata@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def new_guarded_database(self, password):
        """Its owner is no superuser, and needs a password. Gives its URL without that, and with it."""
        user = f"user{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE USER {user} PASSWORD '{password}'")
        url = self.new_database(f"OWNER {user}")
        return tuple(url.replace("lemmata@", f"{login}@") for login in (user, f"{user}:{quote(password, safe='')}"))

    def start(self):
        """Returns once it answers."""
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        settings |= {"fsync": self._durable, "shared_buffers": "64MB", "timezone": "Pacific/Chatham"}
        command = self._command("postgres", *(f"--{key}={value}" for key, value in settings.items()))
        deadline = time.monotonic() + 120
        while True:
            if not self.is_running():
                with tempfile.TemporaryFile() as log:
                    self._process = subprocess.Popen(command, stdout=log, stderr=log)
            try:
                return psycopg.connect(self.url("postgres")).close()
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, "PostgreSQL does not start"
                time.sleep(0.05)

    def is_running(self):
        return self._process is not None and self._process.poll() is None

    def crash(self):
        """SIGKILL for every one of its processes."""
        if self.is_running():
            first = psutil.Process(self._process.pid)
            first.suspend()
            for process in [*first.children(), first]:
                process.kill()
            self._process.wait()

    def close(self):
        if self.is_running():
            self._process.send_signal(3)  # at once, and it frees its shared memory
            self._process.wait()
        shutil.rmtree(self.folder)
