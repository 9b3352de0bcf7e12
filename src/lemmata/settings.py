"""A workspace's settings: `lemmata.toml`, with `LEMMATA_<KEY>` overriding a key."""

import os
import re
import tomllib
import zlib
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

import msgspec

from lemmata import __version__
from lemmata.errors import BadInput
from lemmata.layout import Workspace, decode

Engine = Literal["warm", "lake"]
LogLevel = Literal["info", "warning", "error"]
Positive = Annotated[int, msgspec.Meta(gt=0, lt=2**31)]

# These describe the machine, so a workspace, which may come from anyone, cannot set them.
NO_SANDBOX = "LEMMATA_UNSAFE_NO_SANDBOX"
LEAN_PREFIX = "LEMMATA_LEAN_PREFIX"
LEAN_SOURCE = "LEMMATA_LEAN_SOURCE"
TASK_TOOLS = "LEMMATA_TASK_TOOLS"
KERNELS = "LEMMATA_KERNELS"
PLAIN_HTTP = "LEMMATA_UNSAFE_PLAIN_HTTP"
NETWORK_DISK = "LEMMATA_UNSAFE_NETWORK_DISK"
API_KEY = "LEMMATA_API_KEY"
PASSWORD_KEYS = ("password", "sslpassword")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20


def _written_in(workspace: Workspace) -> dict[str, Any]:
    path = workspace.settings_file
    try:
        return tomllib.loads(decode(path.read_bytes(), path.name))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path.name} is not valid TOML: {error}") from None


def _refuse_password(url: object) -> None:
    if url and re.search(rf"://[^:/]*:.*@|[?&]({'|'.join(PASSWORD_KEYS)})=", str(url), re.DOTALL):
        raise BadInput(
            "`database` in lemmata.toml holds a password, and that file is committed to git. Take it out, and give "
            "it in ~/.pgpass, in PGPASSWORD, or with the whole URL in LEMMATA_DATABASE."
        )


@dataclass(frozen=True)
class Settings:
    """A workspace's settings. docs/workspace.md explains each key."""

    url: str = ""
    database: str = ""
    engine: Engine = "warm"
    workers: Positive = field(default_factory=_cores)
    timeout_seconds: Positive = 300
    memory_mb: Positive = 8192
    output_mb: Positive = 16
    source_mb: Positive = 16
    warm_memory_mb: Positive = field(default_factory=lambda: _memory_mb() // 4)
    audit_memory_mb: Positive = field(default_factory=lambda: _memory_mb() * 2 // 3)
    probes: bool = True
    probe_seconds: Positive = 6
    idle_seconds: Positive = 900
    public: bool = False
    server_judges: bool = True
    stall_seconds: Positive = 30
    drain_seconds: Positive = 30
    log_level: LogLevel = "info"

    @classmethod
    def load(cls, workspace: Workspace) -> "Settings":
        path = workspace.settings_file
        values = _written_in(workspace)
        keys = [setting.name for setting in fields(cls)]
        if unknown := sorted(values.keys() - keys):
            raise BadInput(f"{path.name}: unknown setting `{unknown[0]}`. The settings are {', '.join(keys)}.")
        _refuse_password(values.get("database"))
        values |= {key: value for key in keys if (value := os.environ.get(f"LEMMATA_{key.upper()}"))}
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"A setting in {path.name} or a LEMMATA_ variable is wrong: {error}") from None


def launch_signature(settings: Settings) -> str:
    """Returns a value that differs when a running server was started otherwise than this command would start it."""
    machine = [os.environ.get(name) for name in (NO_SANDBOX, LEAN_PREFIX, LEAN_SOURCE, TASK_TOOLS, NETWORK_DISK)]
    return str(zlib.crc32(ascii([settings, machine, __version__]).encode()))


def remote_url() -> str:
    """Returns the one setting that works outside a workspace."""
    return os.environ.get("LEMMATA_URL", "")


def named_url(workspace: Workspace) -> str:
    """Returns the server that the workspace itself names, whatever the environment says."""
    return str(_written_in(workspace).get("url", ""))


def is_public(workspace: Workspace) -> bool:
    """Reads the setting `public` afresh. Settings that cannot be read open nothing."""
    try:
        return Settings.load(workspace).public
    except (BadInput, OSError):
        return False


def sandbox_is_off() -> bool:
    return os.environ.get(NO_SANDBOX) == "1"
