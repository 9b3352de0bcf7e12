"""Starts Lemmata's programs by forking a process that has done their imports already.

The tests start several hundred servers, and each would spend over a second on the same imports. So there is one
preloader for each program. It imports what that program imports first and some of its libraries, and builds the routes.
Each fork takes its caller's arguments, folder, environment and standard streams, and then runs the program's module
as `python -m` does. It differs from a new Python only in its parent, and in what /proc shows of its start.

This file is also the preloaders' program, so it imports nothing of Lemmata's itself.
"""

import gc
import importlib
import inspect
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager

CLI, SERVER, WORKER = "lemmata", "lemmata.programs.server", "lemmata.programs.worker"
_DATABASES = ["alembic.command", "alembic.config", "procrastinate", "psycopg", "sqlalchemy.dialects.postgresql"]
_PRELOADED = {
    CLI: ["lemmata.cli.run", "rich.console", "rich.table", "typer"],
    SERVER: [SERVER, *_DATABASES, "anyio._backends._asyncio", "typer", "uvicorn.protocols.http.h11_impl"],
    WORKER: [WORKER, *_DATABASES, "typer"],
    "lemmata.programs.audit": ["lemmata.programs.audit"],
    "lemmata.programs.upkeep": ["lemmata.programs.upkeep", *_DATABASES],
}
_BECOMES = {"serve": SERVER, "worker": WORKER}
"""The commands that replace themselves by a program. They run in a fork of that program's preloader."""
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "TMPDIR")
"""A caller that changes one of these variables gets a new Python."""
_FORKABLE_OPTIONS = {"cwd", "env", "stdin", "stdout", "stderr", "text", "start_new_session"}
_MESSAGE_BYTES = 2**18

_RealPopen = subprocess.Popen


def _program_of(command):
    """Returns the module and the arguments of `python OPTIONS -m MODULE ARGUMENTS`, or None for another command."""
    match command:
        case [sys.executable, "-P", "-m", module, *arguments] | [
            sys.executable,
            "-P",
            "-Xutf8",
            "-m",
            module,
            *arguments,
        ]:
            if module in _PRELOADED:
                return module, arguments
    return None


class _ForkingPopen(_RealPopen):
    """A `Popen` that asks a preloader for Lemmata's programs, and starts any other command as usual."""

    sockets = ""
    """The folder in which the preloaders listen."""

    def __init__(self, args, *more, **options):
        self._is_forkable = not more and options.keys() <= _FORKABLE_OPTIONS
        self._ended = None
        super().__init__(args, *more, **options)

    def _execute_child(self, *values):
        call = inspect.signature(super()._execute_child).bind(*values).arguments
        if not (self._is_forkable and _program_of(call["args"]) and self._fork(call)):
            super()._execute_child(*values)

    def _fork(self, call):
        """Returns whether a preloader has started the program."""
        command = [os.fspath(word) for word in call["args"]]
        module, arguments = _program_of(command)
        if module == CLI and arguments:
            module = _BECOMES.get(arguments[0], CLI)
        environment = os.environ if call["env"] is None else call["env"]
        request = {
            "command": command,
            "folder": os.path.abspath(call["cwd"] or "."),
            "environment": {name: os.fspath(value) for name, value in environment.items()},
            "new_session": call["start_new_session"],
        }
        given = [call["p2cread"], call["c2pwrite"], call["errwrite"]]
        streams = [number if stream == -1 else stream for number, stream in enumerate(given)]
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            connection.connect(f"{self.sockets}/{module}")
            socket.send_fds(connection, [json.dumps(request).encode()], streams)
            self.pid = int(connection.recv(32))
        except (OSError, ValueError):
            connection.close()
            return False
        pipes = ("p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite")
        self._close_pipe_fds(*(call[name] for name in pipes))
        self._ended = threading.Event()
        threading.Thread(target=self._await_exit_code, args=[connection], daemon=True).start()
        return True

    def _await_exit_code(self, connection):
        with connection:
            self.returncode = int(connection.recv(32) or -signal.SIGKILL)
        self._ended.set()

    def poll(self):
        return self.returncode if self._ended else super().poll()

    def wait(self, timeout=None):
        if not self._ended:
            return super().wait(timeout)
        if not self._ended.wait(timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode


@contextmanager
def preloaders():
    """Gives a class to stand for `subprocess.Popen`. A preloader imports nothing until it is first asked."""
    with ExitStack() as stack:
        _ForkingPopen.sockets = sockets = stack.enter_context(tempfile.TemporaryDirectory(prefix="lemmata-"))
        for module in _PRELOADED:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(f"{sockets}/{module}")
                listener.listen()
                options = ["-P"] if module == CLI else ["-P", "-Xutf8"]
                command = [sys.executable, *options, __file__, sockets, module, str(listener.fileno())]
                # Python then takes its streams for ones that cannot seek, which suits any that a fork is given.
                pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
                stack.enter_context(_RealPopen(command, pass_fds=[listener.fileno()], **pipes))
        yield _ForkingPopen


def _preload(module):
    for name in _PRELOADED[module]:
        importlib.import_module(name)
    if module == SERVER:
        sys.modules["lemmata.server.app"].api().build_all()
        sys.modules["sqlalchemy.orm"].configure_mappers()
    if module != CLI:
        del sys.modules[module]  # each fork runs it again, as `__main__`
    gc.freeze()


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _is_out_of_date():
    """Whether someone has edited Lemmata since it was imported."""
    installation = sys.modules.get("lemmata.installation")
    return installation is not None and installation.digest() != installation.RUNNING


def _fork_and_report(connection):
    """Returns in the program's process. Its parent stays behind, to tell the caller its id and its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        try:
            os.closerange(0, 3)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            connection.send(b"%d" % pid)
            connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)


def _serve(module, listener):
    """Returns a request, in the fork that is to carry it out. The preloader exits when its stdin is closed."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    environment, is_loaded = _read_at_start(os.environ), False
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        if not is_loaded:
            _preload(module)
            is_loaded = True
        with listener.accept()[0] as connection:
            message, streams, _, _ = socket.recv_fds(connection, _MESSAGE_BYTES, 3)
            request = json.loads(message)
            is_alike = _read_at_start(request["environment"]) == environment and not _is_out_of_date()
            is_fork = is_alike and os.fork() == 0
            for number, stream in enumerate(streams):
                if is_fork:
                    os.dup2(stream, number)
                os.close(stream)
            if is_fork:
                listener.close()
                _fork_and_report(connection)
                return request
    os._exit(0)


def _run(command):
    module, arguments = _program_of(command)
    sys.orig_argv, sys.argv = command, ["-m", *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    sys.exit()


def _run_cli(command):
    """The programs that the CLI starts are forked too, and the one that it becomes runs in this process."""
    real_exec, thresholds = os.execv, gc.get_threshold()

    def become(_, program):
        os.execv, subprocess.Popen = real_exec, _RealPopen
        gc.set_threshold(*thresholds)
        try:
            _run(program)
        except SystemExit as end:
            sys.stdout.flush()
            os._exit(end.code or 0)  # or the CLI would take it for its own

    os.execv, subprocess.Popen = become, _ForkingPopen
    _run(command)


def main(sockets, module, descriptor):
    _ForkingPopen.sockets = sockets
    request = _serve(module, socket.socket(fileno=int(descriptor)))
    if request["new_session"]:
        os.setsid()
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    if _program_of(request["command"])[0] == CLI:
        _run_cli(request["command"])
    else:
        _run(request["command"])


if __name__ == "__main__":
    main(*sys.argv[1:])
