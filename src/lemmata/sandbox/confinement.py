"""Confines the calling process with Landlock and seccomp. Neither needs root or user namespaces."""

import ctypes
import os
import resource
import signal
import struct
import sys

import msgspec

_libc = ctypes.CDLL(None, use_errno=True)

# These calls have the same numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(6))
_MAKE_DIR, _MAKE_FILE, _MAKE_PIPE, _MAKE_LINK, _REFER, _TRUNCATE = (1 << bit for bit in (7, 8, 10, 12, 13, 14))
_CONNECT, _OWN_SOCKETS_AND_SIGNALS = 2, 3
_READ = _READ_FILE | _READ_DIR
_WRITE = _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _REFER | _TRUNCATE
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS_IN_VERSION = {1: 13, 2: 14}
_PARENT_DEATH_SIGNAL, _SET_SECCOMP, _ADOPT_ORPHANS, _NO_NEW_PRIVILEGES = 1, 22, 36, 38
_CLONE, _AS_SIBLING = {"x86_64": 56, "aarch64": 220}, 0x8000
_SECCOMP, _SET_FILTER, _WITH_LISTENER = {"x86_64": 317, "aarch64": 277}, 1, 8

# What the dynamic linker needs in order to start Lake and Lean.
_SYSTEM_LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store", "/etc/ld.so.cache"]


class Policy(msgspec.Struct, frozen=True):
    executable: list[str]
    readable: list[str]
    seccomp_filter: bytes
    file_bytes: int
    cpu_seconds: int
    """A backstop on processor time, for a process whose supervisor was killed."""
    for_commands: bool = False
    """A task's command may also make links and pipes in its scratch folder, and run what it has built there."""
    closed_ports: list[int] = []


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _words(*arguments: int | bytes | None) -> list[object]:
    return [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]


def _syscall(*arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*_words(*arguments)))


def _prctl(option: int, first: int, second: bytes | None = None) -> None:
    _checked(_libc.prctl(*_words(option, first, second, 0, 0)))


def landlock_version() -> int:
    return _syscall(_CREATE_RULESET, None, 0, 1)


def why_unavailable() -> str | None:
    if sys.platform != "linux":
        return f"the sandbox needs Linux, and this is {sys.platform}"
    try:
        landlock_version()
    except OSError as error:
        return f"the sandbox needs Landlock (Linux 5.13 or later, with it enabled): {error.strerror}"
    return None


def confines_signals() -> bool:
    """Returns whether Landlock can keep a signal inside the sandbox, as it can since Linux 6.12."""
    return landlock_version() >= 6


def adopt_orphans() -> None:
    _prctl(_ADOPT_ORPHANS, 1)


def die_with_parent() -> None:
    _prctl(_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def fork_sibling() -> int:
    """Forks as `os.fork` does, but the copy is a child of this process's parent. The process must have one thread."""
    return _syscall(_CLONE[os.uname().machine], _AS_SIBLING | signal.SIGCHLD, 0, 0, 0, 0)


def _restrict_files(policy: Policy, scratch: str) -> None:
    handled = (1 << _RIGHTS_IN_VERSION.get(landlock_version(), 15)) - 1
    network = _CONNECT if policy.closed_ports and landlock_version() >= 4 else 0
    scope = _OWN_SOCKETS_AND_SIGNALS if policy.for_commands and confines_signals() else 0
    ruleset = _syscall(_CREATE_RULESET, struct.pack("3Q", handled, network, scope), 24, 0)
    # Landlock can only allow, so a port is closed by opening every other.
    if network:
        for port in set(range(2**16)).difference(policy.closed_ports):
            _syscall(_ADD_RULE, ruleset, 2, struct.pack("2Q", _CONNECT, port), 0)
    grants = [
        *((path, _READ | _EXECUTE) for path in [*_SYSTEM_LIBRARIES, *policy.executable]),
        *((path, _READ) for path in [*policy.readable, "/dev/urandom"]),
        *((path, _READ | _WRITE) for path in [scratch, os.devnull]),
        *([(scratch, _EXECUTE | _MAKE_PIPE | _MAKE_LINK)] if policy.for_commands else []),
    ]
    for path, rights in grants:
        try:
            descriptor = os.open(path, os.O_PATH)
        except FileNotFoundError:
            continue
        rights &= handled if os.path.isdir(path) else handled & _OF_FILES
        _syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    _syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _lower_limit(limit: int, value: int) -> None:
    hard = resource.getrlimit(limit)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(limit, (value, value))


def enter(policy: Policy, scratch: str) -> int:
    """Confines this process for good. It must have one thread, since others would stay free.

    For commands, gives the descriptor on which the filter hands calls over.
    """
    die_with_parent()
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_NOFILE, 1024)
    _lower_limit(resource.RLIMIT_FSIZE, policy.file_bytes)
    _lower_limit(resource.RLIMIT_CPU, policy.cpu_seconds)
    _prctl(_NO_NEW_PRIVILEGES, 1)
    _restrict_files(policy, scratch)
    # Root keeps its user id and loses every capability.
    _checked(_libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))
    program = ctypes.create_string_buffer(policy.seccomp_filter, len(policy.seccomp_filter))
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(program))
    if policy.for_commands:
        return _syscall(_SECCOMP[os.uname().machine], _SET_FILTER, _WITH_LISTENER, described)
    _prctl(_SET_SECCOMP, 2, described)
    return -1


def narrow(policy: Policy, scratch: str) -> None:
    """Confines a fork of a sandboxed process further: of its parent's scratch folder, it keeps only `scratch`."""
    die_with_parent()
    _restrict_files(policy, scratch)
