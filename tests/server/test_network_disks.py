"""No test can mount a network file system, so the table of mounts gives this one's disk another type."""

import fcntl
import os

import pytest

from lemmata import disks
from lemmata.client.transport.local import SocketTransport
from lemmata.client.workspace.create import initialise, own_client
from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.service.upkeep.rebuild import rebuild


@pytest.fixture
def mount(tmp_path, monkeypatch):
    device = f"{os.major(tmp_path.stat().st_dev)}:{os.minor(tmp_path.stat().st_dev)}"
    monkeypatch.setattr(disks, "MOUNTS", table := tmp_path / "mountinfo")
    return lambda kind: table.write_text(
        f"1 0 999:9 / /other rw - nfs there:/ rw\n2 1 {device} / /my\\040home rw shared:1 - {kind} there:/home rw\n"
    )


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_nothing_starts_or_waits_on_a_network_file_system(mount, kind, tmp_path):
    mount(kind)
    workspace = Workspace(tmp_path / "workspace")
    with pytest.raises(BadInput, match=kind):
        initialise(workspace.root)
    assert not workspace.root.exists()
    workspace.root.mkdir()
    workspace.settings_file.touch()
    workspace.make_state()
    with workspace.server_lock.open("w") as lock:  # as a server on another machine holds it
        fcntl.flock(lock, fcntl.LOCK_EX)
        for work in (own_client(workspace).status, SocketTransport(workspace).stop, lambda: rebuild(workspace)):
            with pytest.raises(BadInput, match="local disk"):
                work()
    assert not workspace.database.exists()


def test_a_local_disk_will_do_and_so_will_the_owner_s_word(mount, tmp_path, monkeypatch):
    mount("ext4")
    assert disks.require_local_disk(Workspace(tmp_path)) is None
    mount("nfs")
    monkeypatch.setenv("LEMMATA_UNSAFE_NETWORK_DISK", "1")
    assert disks.require_local_disk(Workspace(tmp_path)) is None
