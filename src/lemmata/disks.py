"""Keeps a server off network file systems.

There SQLite's shared memory can corrupt the database, and a second machine sees the server's lock but cannot reach its
socket, so it waits for ever.
"""

import os
from contextlib import suppress
from pathlib import Path

from lemmata.errors import BadInput
from lemmata.layout import Workspace
from lemmata.settings import NETWORK_DISK

MOUNTS = Path("/proc/self/mountinfo")
_SHARED = """
    nfs nfs4 cifs smb3 smbfs 9p afs ceph ceph-fuse glusterfs lustre gpfs beegfs panfs wekafs pvfs2 gfs2 ocfs2 vboxsf
    sshfs rclone s3fs gcsfuse blobfuse blobfuse2 mountpoint-s3 juicefs davfs gvfsd-fuse
"""


def _file_system(path: Path) -> str:
    """Returns the type of the one that has the path, or that would have it. Empty if the system does not say."""
    with suppress(OSError):
        device = next(place for place in (path, *path.parents) if place.exists()).stat().st_dev
        for line in MOUNTS.read_text(errors="replace").splitlines():
            if line.split(" ")[2:3] == [f"{os.major(device)}:{os.minor(device)}"]:
                return line.partition(" - ")[2].partition(" ")[0]
    return ""


def require_local_disk(workspace: Workspace) -> None:
    kind = _file_system(workspace.state)
    if kind.removeprefix("fuse.") in _SHARED.split() and os.environ.get(NETWORK_DISK) != "1":
        raise BadInput(
            f"{workspace.root} is on a network file system ({kind}), where the database can be corrupted and commands "
            "can hang. Move the folder to a local disk. Other machines can reach it through `lemmata serve`. "
            f"If no other machine ever opens this folder, you can set {NETWORK_DISK}=1 instead."
        )
