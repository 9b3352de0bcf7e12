"""A real workspace, driven through the real CLI and the real client."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import textwrap
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from lemmata import wire
from lemmata.client.transport.local import SocketTransport
from lemmata.client.workspace.create import initialise, own_client
from lemmata.client.workspace.sync import Syncer
from lemmata.layout import Workspace, slug_of
from lemmata.lean import toolchain
from lemmata.lean.lakefile import lakefile_of, packages
from lemmata.settings import Settings
from lemmata.store.database import Database
from lemmata.store.location import locate

REPOSITORY = Path(__file__).parents[1]
LEMMATA = Path(sys.executable).with_name("lemmata")
COMMAND = [sys.executable, "-P", "-m", "lemmata"]
"""The same command, in the form that preloading.py starts quickly. Use `LEMMATA` to look at its child processes."""
TEMPLATE = Path(os.environ["TEST_WORKSPACE"]).resolve() if os.environ.get("TEST_WORKSPACE") else None
"""A workspace whose toolchain and dependencies the tests are to use, in place of the repository's toolchain."""


def cli(*arguments, cwd, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=900)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def registration(client, path, text):
    """Uploads one file, and returns its publish job once that has ended."""
    [job] = client.upload([wire.Upload(path, text)])
    return client.settled([job.id])[0]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Space:
    def __init__(self, root, database=None):
        """`database` is the URL of a PostgreSQL database for this folder alone."""
        self.root, self.database = root.resolve(), database
        self.workspace = Workspace(self.root)

    def init(self, **settings):
        self.root.mkdir(parents=True, exist_ok=True)
        self.configure(**settings)
        self.write("lean-toolchain", ((TEMPLATE or REPOSITORY) / "lean-toolchain").read_text())
        if TEMPLATE and packages(TEMPLATE) and not lakefile_of(self.root):
            for file in (lakefile_of(TEMPLATE), TEMPLATE / "lake-manifest.json"):
                shutil.copy(file, self.root)
            (self.root / ".lake").mkdir(exist_ok=True)
            (self.root / ".lake/packages").symlink_to(TEMPLATE / ".lake/packages")
        initialise(self.root)
        return self

    def configure(self, **settings):
        settings = ({"database": self.database} if self.database else {}) | settings
        self.write("lemmata.toml", "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))

    def _use_own_database(self):
        """A clone comes with the settings of its origin."""
        file = self.workspace.settings_file
        if self.database and file.exists() and self.database not in (text := file.read_text()):
            file.write_text(re.sub(r'(?m)^database = "postgresql:.*', f'database = "{self.database}"', text))
            if (self.root / ".git").exists() and git(self.root, "ls-files", file.name):
                git(self.root, "update-index", "--assume-unchanged", file.name)

    @contextmanager
    def opened(self):
        """Its database, beside any server."""
        with closing(Database(locate(self.workspace, Settings.load(self.workspace)))) as database:
            yield database

    @property
    def client(self):
        self._use_own_database()
        return own_client(self.workspace)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def copy(self, source, *folders):
        for folder in folders:
            shutil.copytree(source / folder, self.root / folder, dirs_exist_ok=True)

    def sync(self):
        return Syncer(self.client, self.root).sync()

    def state(self, header="", **statements):
        """Registers `theorem <name> : <type>` for each keyword."""
        for name, type in statements.items():
            self.write(f"Theorems/Thm_{slug_of(name)}.lean", f"{header}\ntheorem {name} : {type} := by sorry\n")
        assert self.sync().refused == []

    def prove(self, theorem, proof, *uses, claim="prove", header=""):
        """Submits `solution := <proof>`, importing the statements in `uses`."""
        type = self.client.theorem(theorem).type
        imports = "".join(f"import Theorems.Thm_{slug_of(name)}\n" for name in uses)
        type = f"¬({type})" if claim == "disprove" else type
        return self.client.submit(theorem, f"{imports}{header}\ntheorem solution : {type} := {proof}\n", claim)

    def cli(self, *arguments, env=None):
        self._use_own_database()
        return cli(*arguments, cwd=self.root, env=env)

    def json(self, *arguments, code=0, env=None):
        done = self.cli(*arguments, "--json", env=env)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def stop(self):
        SocketTransport(self.workspace).stop()


ENGINES = ["warm", "lake"]


def lean():
    """The toolchain that the tests' workspaces pin."""
    return toolchain.obtain(toolchain.pinned_version(TEMPLATE or REPOSITORY))


def with_mathlib(content):
    """A Lean file, importing Mathlib first if TEST_WORKSPACE has it."""
    if not (TEMPLATE and "mathlib" in packages(TEMPLATE)):
        return content
    keywords = re.match(rb"(?s)(--[^\n]*|/-[^-!].*?-/|\s|module\b|prelude\b)*", content).end()
    return content[:keywords] + b"import Mathlib\n" + content[keywords:]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    """Makes the folder a repository with one commit, and gives that commit."""
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--message=Start")
    return git(folder, "rev-parse", "HEAD").strip()


def server_of(space):
    """The process that listens on the workspace's socket."""
    connection = SocketTransport(space.workspace).connect()
    credentials = connection.sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    connection.close()
    return psutil.Process(struct.unpack("3i", credentials)[0])


def command_of(process):
    """Is empty for a process that has ended, even a moment ago."""
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_server(space):
    """Its threads keep the socket open for a moment after the process has died."""
    server_of(space).kill()
    transport = SocketTransport(space.workspace)
    eventually(lambda: not transport.is_running())
    while connection := transport.dial():
        connection.close()


def printed(verdict):
    """What a file's `#eval`s wrote."""
    return "\n".join(message.text for message in verdict.messages if message.severity == "info")


class Gate:
    """Holds up each file that contains `wait`, so that a test can act while a check is under way."""

    def __init__(self, space):
        self._state = space.workspace.state
        # The sandbox may read the library's build folder.
        self._key = space.root / ".lake/build/lib/lean" / os.urandom(4).hex()
        self._mark = f"waiting-{self._key.name}"
        self.wait = textwrap.dedent(f"""
            #eval show IO Unit from do
              IO.FS.writeFile "{self._mark}" ""
              while !(← System.FilePath.pathExists "{self._key}") do IO.sleep 20
            """)

    def has_arrival(self):
        return any(self._mark in files for _, _, files in os.walk(self._state))

    def await_arrival(self):
        eventually(self.has_arrival)

    def open(self):
        self._key.touch()

    def close(self):
        self._key.unlink()
