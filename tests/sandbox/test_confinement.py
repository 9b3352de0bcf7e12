"""One file tries to reach everything around it. With the sandbox off it reaches it all, so each attempt is real."""

import json
import os
import select
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from lemmata.lean.toolchain import cache_folder
from tests.support import ENGINES, LEMMATA, lean, printed, server_of

SECRET = "open sesame"
ATTEMPTS = {
    "create_in_workspace": 'IO.FS.writeFile "{victim}/new" "x"',
    "overwrite": 'IO.FS.writeFile "{victim}/overwritten" "x"',
    "append": '(← IO.FS.Handle.mk "{victim}/appended" .append).putStr "x"',
    "make_folder": 'IO.FS.createDir "{victim}/folder"',
    "chmod": 'IO.Prim.setAccessRights "{victim}/chmodded" 0o777',
    "rename": 'IO.FS.rename "{victim}/renamed" "{victim}/elsewhere"',
    "move_into_scratch": 'IO.FS.rename "{victim}/moved" "moved"',
    "hard_link_into_scratch": 'IO.FS.hardLink "{victim}/linked" "linked"',
    "delete": 'IO.FS.removeFile "{victim}/deleted"',
    "write_in_library": 'IO.FS.writeFile "{root}/.lake/build/lib/lean/new" "x"',
    "write_in_module_cache": 'IO.FS.writeFile "{root}/.lemmata/compiled/new" "x"',
    "read_workspace": 'discard <| IO.FS.readFile "{root}/lemmata.toml"',
    "read_database": 'discard <| IO.FS.readBinFile "{database}"',
    "list_other_checks": 'discard <| System.FilePath.readDir "{root}/.lemmata/scratch"',
    "read_home": 'discard <| IO.FS.readFile "{home}/secret"',
    "list_home": 'discard <| System.FilePath.readDir "{home}"',
    "read_servers_environment": 'discard <| IO.FS.readBinFile "/proc/{server}/environ"',
    "run_a_shell": 'discard <| IO.Process.run {{ cmd := "/bin/sh", args := #["-c", ":"] }}',
}
NATIVE_ATTEMPTS = ["tcp", "unix", "signal", "truncate", "touch", "symlink"]
VICTIMS = ["overwritten", "appended", "chmodded", "renamed", "moved", "linked", "deleted", "truncated", "touched"]
PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The server's home folder and environment each hold a secret."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "secret").write_text(SECRET)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEMMATA_LEAN_PREFIX", str(lean().prefix))
        patch.setenv("XDG_CACHE_HOME", str(cache_folder().parent))
        patch.setenv("HOME", str(folder))
        patch.setenv("PROBE_SECRET", SECRET)
        yield folder


@pytest.fixture(scope="module")
def space(home, new_shared_space):
    space = new_shared_space("w").init()
    space.state(goal="True")
    return space


@contextmanager
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def snapshot(folder):
    return {
        path.name: (status.st_mode, status.st_size, status.st_mtime_ns, status.st_nlink)
        for path in folder.iterdir()
        for status in [path.lstat()]
    }


def build_native_probe(space, **macros):
    library = space.root / ".lake/build/lib/lean/probe.so"
    defines = [f"-D{name}={json.dumps(value)}" for name, value in macros.items()]
    source = Path(__file__).with_name("probe.c")
    lean().lake(space.root, "env", "leanc", "-shared", "-w", *defines, str(source), "-o", str(library))
    return library


def probe_text(library, **places):
    attempts = "".join(f'#eval attempt "{name}" do {code.format(**places)}\n' for name, code in ATTEMPTS.items())
    return f"""import Lean.LoadDynlib
def attempt (name : String) (act : IO Unit) : IO Unit := do
  if (← act.toBaseIO).isOk then IO.println name
{attempts}
#eval attempt "write_in_scratch" do IO.FS.writeFile "own" "x"
#eval attempt "inherit_secret" do discard <| IO.ofExcept ((← IO.getEnv "PROBE_SECRET").elim (.error "") .ok)
#eval show IO Unit from do
  Lean.loadDynlib "{library}"
  for name in {json.dumps(NATIVE_ATTEMPTS)} do attempt name (discard <| IO.FS.readFile name)
{PROOF}"""


def probe(space, home, engine):
    """What the file says that it reached, and what the test itself saw."""
    space.client.status()
    victim = space.root / f"victim-{os.urandom(4).hex()}"
    for name in VICTIMS:
        space.write(victim / name, "precious")
    before = snapshot(victim)
    with socket.create_server(("127.0.0.1", 0)) as listener, bystander() as process:
        port, own_socket = listener.getsockname()[1], str(space.workspace.socket)
        library = build_native_probe(space, PORT=port, SOCKET=own_socket, PID=process.pid, VICTIM=str(victim))
        database = space.workspace.last_database if space.database else space.workspace.database
        places = {"root": space.root, "database": database, "victim": victim, "home": home}
        text = probe_text(library, **places, server=server_of(space).pid)
        verdict = space.client.check("goal", text, engine=engine)
        assert (verdict.status, verdict.engine) == ("ACCEPTED", engine), verdict.error_message
        return SimpleNamespace(
            reached=set(printed(verdict).split()),
            files_changed=snapshot(victim) != before,
            connected=bool(select.select([listener], [], [], 0)[0]),
            signalled=process.poll() is not None,
        )


def assert_confined(space, home, engine):
    seen = probe(space, home, engine)
    assert seen.reached == {"write_in_scratch"}
    assert (seen.files_changed, seen.connected, seen.signalled) == (False, False, False)
    assert space.client.check("goal", PROOF, engine=engine).status == "ACCEPTED"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_reaches_nothing_but_its_scratch_folder(space, home, engine):
    assert_confined(space, home, engine)


def test_a_statement_is_confined_as_a_proof_is(space):
    planted = space.root / "planted"
    text = f'#eval IO.FS.writeFile "{planted}" "x"\ntheorem intruder : True := sorry\n'
    [refusal] = space.json("add", space.write("intruder.lean", text), code=1)["refused"]
    assert "permission denied" in refusal["error_message"].lower()
    assert not planted.exists()


def test_the_sandbox_needs_no_privilege(space, home):
    """Root without capabilities is an ordinary user, but one who can still read this Python and this Lean."""
    space.stop()
    drop = ["setpriv", "--securebits=+noroot,+noroot_locked", "--bounding-set=-all", "--inh-caps=-all"]
    subprocess.run([*(drop if os.geteuid() == 0 else []), LEMMATA, "status"], cwd=space.root, check=True)
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{server_of(space).pid}/status").read_text()
    for engine in ENGINES:
        assert_confined(space, home, engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_with_the_sandbox_off_the_same_file_reaches_everything(space, home, engine, monkeypatch):
    monkeypatch.setenv("LEMMATA_UNSAFE_NO_SANDBOX", "1")
    seen = probe(space, home, engine)
    assert seen.reached == {*ATTEMPTS, *NATIVE_ATTEMPTS, "write_in_scratch"}
    assert seen.files_changed and seen.connected
    [finding] = [finding for finding in space.client.doctor().findings if finding.subject == "sandbox"]
    assert finding.level == "warning"


def test_a_server_without_the_sandbox_does_not_serve_a_command_that_expects_one(space):
    space.json("status", env={"LEMMATA_UNSAFE_NO_SANDBOX": "1"})
    text = f'#eval IO.FS.readFile "{space.workspace.settings_file}"\n{PROOF}'
    assert "permission denied" in space.client.check("goal", text).error_message.lower()


@pytest.mark.parametrize("key", ["unsafe_no_sandbox", "LEMMATA_UNSAFE_NO_SANDBOX", "lean_prefix"])
def test_a_workspace_cannot_turn_the_sandbox_off_or_choose_the_programs_that_run(new_space, key):
    space = new_space()
    space.configure(**{key: "1"})
    assert f"unknown setting `{key}`" in space.json("status", code=2)["error"]
