"""Runs a shell command in the sandbox, with the machine's ordinary programs. This is how a task is checked."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from glob import glob
from pathlib import Path

from lemmata import cancellation
from lemmata.errors import LemmataError
from lemmata.files import remove_tree
from lemmata.sandbox import confinement, seccomp
from lemmata.sandbox.availability import require_sandbox
from lemmata.sandbox.channel import frame
from lemmata.sandbox.shell_main import CommandRequest
from lemmata.sandbox.watchdog import MAX_SCRATCH_BYTES, Limits, Watchdog
from lemmata.settings import TASK_TOOLS, sandbox_is_off

_WATCH_EVERY = 0.05
_SHELL = ["/bin/bash", "-c", Path(__file__).with_name("shell_steps.bash").read_text(), "bash"]
_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
_PROGRAMS = [f"{prefix}/{part}" for prefix in ("", "/usr", "/usr/local") for part in _PARTS]
# Not all of /etc, where a server keeps its passwords.
_SETTINGS = """
    /etc/passwd /etc/group /etc/nsswitch.conf /etc/localtime /etc/timezone /etc/os-release /etc/debian_version
    /etc/mime.types /etc/hosts /etc/host.conf /etc/resolv.conf /etc/gai.conf /etc/services /etc/protocols
    /etc/ssl/certs /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust /etc/python3* /etc/perl /etc/java-*
    /dev/zero /dev/random /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu
"""
_filter = cache(seccomp.build_command_filter)
_kept_calls = cache(lambda: seccomp.numbers(seccomp.KEPT_CALLS))
_groups: set[int] = set()
"""The process groups of the commands that are running."""


def _end(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def end_commands() -> None:
    for group in list(_groups):
        _end(group)


@dataclass(frozen=True)
class Ended:
    exit_code: int | None
    breach: str | None
    """The limit that it was stopped at."""
    output: bytes
    seconds: float


@dataclass(frozen=True)
class Cell:
    """Where commands run. They may write `scratch`, and read the rest of `folder`."""

    folder: Path
    tools: Sequence[str]
    closed_ports: Sequence[int]
    tail_bytes: int | None = None
    """If set, a command may print any amount, and only this much of the end is kept."""

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def shortened(self, output: bytes) -> bytes:
        """Removes the folder's own name from output, since it means nothing once the folder is gone."""
        return output.replace(os.fsencode(self.scratch) + b"/", b"").replace(os.fsencode(self.folder) + b"/", b"")

    def _request(
        self, command: str, cwd: Path, variables: Mapping[str, str], network: bool, limits: Limits
    ) -> CommandRequest:
        path = [*(f"{folder}/bin" for folder in self.tools), "/usr/local/bin", "/usr/bin", "/bin"]
        environment = {
            "PATH": ":".join(path),
            "HOME": str(self.scratch / "home"),
            "TMPDIR": str(self.scratch / "tmp"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.scratch),
            **variables,
        }
        policy = None
        if not sandbox_is_off():
            policy = confinement.Policy(
                executable=[*_PROGRAMS, *self.tools, str(self.folder)],
                readable=[path for pattern in _SETTINGS.split() for path in glob(pattern)],
                seccomp_filter=_filter(network, confinement.confines_signals()),
                file_bytes=MAX_SCRATCH_BYTES,
                cpu_seconds=(int(limits.seconds) + 60) * (os.cpu_count() or 1),
                for_commands=True,
                closed_ports=list(self.closed_ports) if network else [],
            )
        calls = _kept_calls() if policy else {}
        return CommandRequest([*_SHELL, command], str(cwd), str(self.scratch), environment, policy, calls)

    def run(self, command: str, cwd: Path, variables: Mapping[str, str], network: bool, limits: Limits) -> Ended:
        """Runs a command within the limits, and kills whatever it leaves running."""
        request, started = self._request(command, cwd, variables, network, limits), time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.shell_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as keeper:
            assert keeper.stdin and keeper.stdout
            _groups.add(keeper.pid)
            try:
                keeper.stdin.write(frame(request))
                keeper.stdin.flush()
                output, breach = self._watch(keeper.pid, keeper.stdout.fileno(), limits)
            finally:
                _end(keeper.pid)
                _groups.discard(keeper.pid)
        if not breach and keeper.returncode < 0:
            raise LemmataError(f"The command could not be run to its end. {output[-1000:].decode(errors='replace')}")
        return Ended(None if breach else keeper.returncode, breach, bytes(output), time.monotonic() - started)

    def _watch(self, keeper: int, pipe: int, limits: Limits) -> tuple[bytearray, str | None]:
        output, watchdog, poller = bytearray(), Watchdog(keeper, self.scratch, limits), select.poll()
        poller.register(pipe, select.POLLIN)
        started = watched = time.monotonic()
        # The keeper holds the pipe to its last moment. It is not collected here, so that its id stays its group's.
        while True:
            has_ended = os.waitid(os.P_PID, keeper, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            chunk = os.read(pipe, 2**20) if poller.poll(0 if has_ended else _WATCH_EVERY * 1000) else b""
            output += chunk
            if self.tail_bytes:
                del output[: -self.tail_bytes]
            elif len(output) > limits.output_mb * 2**20:
                return output, "too_much_output"
            if has_ended:
                return output, None
            if (now := time.monotonic()) - watched >= _WATCH_EVERY:
                watched = now
                cancellation.check()
                if now - started > limits.seconds:
                    return output, "timeout"
                if breach := watchdog.breach():
                    return output, breach


def _tools(private: Path) -> list[str]:
    tools = [folder for folder in os.environ.get(TASK_TOOLS, "").split(os.pathsep) if folder]
    for folder in [*_PROGRAMS, *tools]:
        if not os.path.isabs(folder) or private.resolve().is_relative_to(os.path.realpath(folder)):
            raise LemmataError(
                f"Checks may read `{folder}`, so it must be a full path that does not hold the workspace. "
                f"Change {TASK_TOOLS}, or move the workspace."
            )
    return tools


def remove_cells(register: Path) -> None:
    """Removes the cells that a server has left behind."""
    for link in register.glob("*"):
        with suppress(FileNotFoundError):
            remove_tree(link.readlink())
            link.unlink()


@contextmanager
def new_cell(register: Path, closed_ports: Sequence[int] = ()) -> Iterator[Cell]:
    """Yields a new cell, and removes it afterwards. Not even a command with the network reaches `closed_ports`.

    A cell is outside the workspace, since many tools look for settings in the folders above. `register` links to it.
    """
    require_sandbox()
    tools = _tools(register)
    register.mkdir(parents=True, exist_ok=True)
    cell = Cell(Path(tempfile.mkdtemp(prefix="lemmata-task-")).resolve(), tools, closed_ports)
    try:
        (register / cell.folder.name).symlink_to(cell.folder)
        for name in ("home", "tmp"):
            (cell.scratch / name).mkdir(parents=True)
        yield cell
    finally:
        remove_tree(cell.folder)
        (register / cell.folder.name).unlink(missing_ok=True)
