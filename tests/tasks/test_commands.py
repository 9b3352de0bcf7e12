"""What a task's command can and cannot do. All that it is refused is a file, socket or process made here."""

import os
import socket
import subprocess
import textwrap
from dataclasses import replace

import psutil
import pytest

from lemmata.errors import LemmataError
from lemmata.files import socket_address
from lemmata.sandbox import confinement
from lemmata.sandbox.shell import new_cell
from lemmata.sandbox.watchdog import Limits
from tests.support import eventually, has_ended

LIMITS = Limits(seconds=120, memory_mb=1024, output_mb=1, processes=32, files=500, counts_links=True)


@pytest.fixture
def cell(tmp_path):
    with new_cell(tmp_path / "cells") as made:
        yield made
    assert list((tmp_path / "cells").iterdir()) == []


def run(cell, command, network=False, **limits):
    return cell.run(command, cell.scratch, {}, network, replace(LIMITS, **limits))


def said(cell, command, network=False):
    ended = run(cell, command, network)
    assert ended.exit_code == 0, ended.output.decode()
    return ended.output.decode()


def attempts(cell, statements, network=False):
    """For each Python statement, `ok` or the name of the error."""
    (cell.folder / "try.py").write_text(
        f"import errno, os, socket\nfor statement in {statements!r}:\n"
        "    try: exec(statement); print('ok')\n    except OSError as e: print(errno.errorcode[e.errno])\n"
    )
    return said(cell, "python3 ../try.py", network).split()


def test_ordinary_programs_run(cell):
    script = r"""
        echo 'int main(void) { return 7; }' > seven.c
        printf 'stamp: seven\n\ttouch stamp\n' > Makefile
        make -s && make -q
        ./seven || echo "exit $?"
        git init -q repo && cp -p seven repo && ln -s seven repo/link && git -C repo add .
        git -C repo -c user.name=a -c user.email=a@example.org commit -qm one && git clone -q repo copy
        tar cf copy.tar copy && rm -r copy && tar xf copy.tar && test -x copy/link
        echo 'echo script' > s && chmod +x s && sed -i s/script/edited/ s && ./s
        touch -d @1000 s && stat -c %Y s
        mkfifo pipe && { echo piped > pipe & cat pipe; } && echo out > /dev/stdout
        { yes || [ $? = 141 ]; } | timeout 60 head -1
        python3 -c "
import asyncio, shutil, sqlite3, subprocess, tempfile
asyncio.run(asyncio.sleep(0)); shutil.copytree('repo', tempfile.mkdtemp() + '/r', symlinks=True)
sqlite3.connect('db').execute('create table t (a)'); subprocess.run(['echo', 'python'])"
    """
    assert said(cell, script).split("\n") == ["exit 7", "edited", "1000", "piped", "out", "y", "python", ""]


def test_the_first_line_that_fails_ends_it_and_a_signal_is_an_exit_code(cell):
    assert run(cell, "false\necho on").exit_code == 1
    assert run(cell, "python3 -c 'import ctypes; ctypes.string_at(1)'").exit_code == 139


FAILING = [
    "false | tee log",
    "false && true\ntrue",
    "false && true; true",
    "! true\ntrue",
    "cd . &&\n  false &&\n  true # a; b\ntrue",
    "a=$(false; true)",
    "for n in 1; do false | cat; true; done",
    "cat <<END\ntext\nEND\nfalse && true\ntrue",
    "set +e\nfalse\n# the end",
    "true\nif true; then",
]


@pytest.mark.parametrize("command", FAILING)
def test_a_failure_is_not_hidden_by_what_follows_it(cell, command):
    assert run(cell, command).exit_code in (1, 2)


def test_a_script_means_what_it_does_in_a_shell(cell):
    script = """
        false || echo handled  # echo a; echo b
        if false; then echo no
        else echo 'a;
        b' | wc -l; fi
        twice()
        { echo "$1$1"; }; twice \\
            é
        cat <<END; echo after
        one; $#
        END
        case x in y) false;; x) echo case;; esac
        for ((n = 0; n < 1; n++)); do echo $(echo loop;
        ); done
        find . -maxdepth 0 -exec echo {} \\;
        set +e; false

        # The status is still that of the last command.
        echo $?
        sleep 0 & wait; exit 0
        false
    """
    expected = ["handled", "2", "éé", "one; 0", "after", "case", "loop", ".", "1"]
    assert said(cell, textwrap.dedent(script)).splitlines() == expected


def test_files_outside_cannot_be_read_or_changed(cell, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    (given := cell.folder / "given").write_text("given")
    before = secret.stat(), given.stat().st_mode, given.stat().st_mtime
    tried = [
        f"open('{secret}')",
        f"os.listdir('{tmp_path}')",
        f"open('{tmp_path}/new', 'w')",
        f"os.symlink('{secret}', 'link'); open('link')",
        f"os.link('{secret}', 'hard')",
        f"os.chmod('{secret}', 0)",
        "os.chmod('link', 0)",
        "os.utime('link', (0, 0))",
        "open('../given', 'a')",
        "os.link('../given', 'hard')",
        "os.rename('../given', 'taken')",
        "os.fchmod(os.open('../given', os.O_RDONLY), 0)",
        "os.utime(os.open('../given', os.O_RDONLY), (0, 0))",
        "os.chmod(f'/proc/self/fd/{os.open(\"../given\", os.O_RDONLY)}', 0)",
        "os.chmod('..', 0o777)",
    ]
    assert attempts(cell, ["open('../given')", "open('own', 'w'); os.chmod('own', 0o4700)"]) == ["ok", "ok"]
    assert (cell.scratch / "own").stat().st_mode & 0o7777 == 0o700
    results = attempts(cell, tried)
    assert len(results) == len(tried) and set(results) <= {"EACCES", "EPERM", "EXDEV"}, results
    assert (secret.stat(), given.stat().st_mode, given.stat().st_mtime) == before


def test_nothing_of_the_server_s_environment_is_passed_on(cell, monkeypatch):
    monkeypatch.setenv("LEMMATA_TEST_SECRET", "hush")
    assert "hush" not in said(cell, "env; cat /proc/$PPID/environ || true")
    assert said(cell, "echo $HOME").strip() == str(cell.scratch / "home")


def test_the_network_is_there_only_when_asked_for_and_unix_sockets_never(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as service,
        socket.create_server(("127.0.0.1", 0)) as database,
        socket.socket(socket.AF_UNIX) as local,
        new_cell(tmp_path, [database.getsockname()[1]]) as cell,
    ):
        with socket_address(cell.folder / "s") as address:
            local.bind(address)
        local.listen()
        tried = [
            f"socket.socket().connect({service.getsockname()})",
            f"socket.socket().connect({database.getsockname()})",
            f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {database.getsockname()})",
            "socket.socket(socket.AF_UNIX).connect('../s')",
            "socket.socketpair(type=socket.SOCK_DGRAM)",
            "a, b = socket.socketpair(); b.close(); a.connect('../s')",
        ]
        closed = "EACCES" if confinement.landlock_version() >= 4 else "ok"
        assert attempts(cell, tried) == [*["EPERM"] * 5, "ENOSYS"]
        assert attempts(cell, tried, network=True) == ["ok", closed, "EPERM", "EPERM", "EPERM", "EISCONN"]


def test_a_signal_stays_inside_and_nothing_is_left_running(cell):
    with subprocess.Popen(["sleep", "600"]) as other:
        try:
            results = attempts(cell, [f"os.kill({other.pid}, 15)", "os.kill(os.getpid(), 0)", "os.setsid()"])
            assert results == (["EPERM", "ok", "ENOSYS"] if confinement.confines_signals() else ["ENOSYS"] * 3)
            assert other.poll() is None
        finally:
            other.kill()
    left = int(said(cell, "(sleep 600 & echo $!)"))
    eventually(lambda: not psutil.pid_exists(left) or has_ended(psutil.Process(left)))


BREACHES = {
    "timeout": ("sleep 600", {"seconds": 0.3}),
    "too_much_output": ("head -c 3000000 /dev/zero", {}),
    "too_many_processes": ("for n in $(seq 50); do sleep 600 & done; wait", {}),
    "out_of_memory": ("python3 -c 'import time; a = b\"x\" * 2**27; time.sleep(600)'", {"memory_mb": 100}),
    "scratch_full": ("ln -s $(seq 600) tmp; sleep 600", {}),
}


@pytest.mark.parametrize("breach", BREACHES)
def test_a_limit_ends_it(cell, breach):
    command, limits = BREACHES[breach]
    ended = run(cell, command, **limits)
    assert (ended.exit_code, ended.breach) == (None, breach)


def test_a_folder_that_is_made_hard_to_remove_is_removed(cell):
    run(cell, "python3 -c \"import os\nfor n in range(1100): os.mkdir('d'); os.chdir('d')\"; chmod 0 d", files=5000)
    assert (cell.scratch / "d").exists()


def test_the_machine_s_owner_can_add_tools_but_not_the_workspace(tmp_path, monkeypatch):
    (program := tmp_path / "tools/bin/greet").parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\necho hello\n")
    program.chmod(0o755)
    monkeypatch.setenv("LEMMATA_TASK_TOOLS", str(tmp_path / "tools"))
    with new_cell(tmp_path / "cells") as cell:
        assert said(cell, "greet") == "hello\n"
    monkeypatch.setenv("LEMMATA_TASK_TOOLS", os.fspath(tmp_path))
    with pytest.raises(LemmataError, match="does not hold the workspace"), new_cell(tmp_path / "cells"):
        pass
