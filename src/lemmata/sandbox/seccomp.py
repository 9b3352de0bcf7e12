"""The system calls that a sandboxed process may make, as a seccomp filter.

Landlock guards the contents of files. This list closes what it leaves open: sockets, signals, other
processes, a file's mode, owner and times, and shared mappings, which the watchdog could not measure.
"""

import errno
import os
import signal
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress

import system_calls

from lemmata.errors import LemmataError

# Anything else fails with ENOSYS, so that libc falls back from `clone3` and `openat2`, whose
# arguments a filter cannot read, to the calls that it can.
_ALLOWED = """
    futex read write mprotect munmap mremap madvise brk close close_range lseek
    readv writev pread64 pwrite64 fsync fdatasync ftruncate flock dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    fork vfork execve wait4 waitid exit exit_group set_tid_address set_robust_list rseq arch_prctl
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall
    sched_yield sched_getaffinity getcpu nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    getpid gettid getppid getuid geteuid getgid getegid getrlimit getrusage times sysinfo uname getrandom
    recvmsg landlock_create_ruleset landlock_add_rule landlock_restrict_self
"""
# What a task's command has besides.
_FOR_COMMANDS = """
    umask link linkat symlink symlinkat mknod mknodat creat sendfile copy_file_range splice tee fadvise64 msync
    alarm pause setitimer getitimer timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime
    rt_sigsuspend rt_sigtimedwait rt_sigpending signalfd4 epoll_create epoll_pwait2 membarrier preadv pwritev
    getpgrp getpgid getsid getgroups getresuid getresgid getpriority setrlimit
    setuid setgid setreuid setregid setresuid setresgid
    recvfrom recvmmsg shutdown getsockname getpeername getsockopt setsockopt
"""
_FOR_NETWORK, _FOR_SIGNALS = "connect bind listen accept accept4", "kill tkill tgkill"
_UNSUPPORTED = "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr fallocate"
_IGNORED = "chown lchown fchown fchownat setpriority"  # `tar` and `cp -p` try them as root, and `nice` the last
KEPT_CALLS = ("chmod", "fchmod", "fchmodat", "utimensat")
"""The command's keeper carries these out."""
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _KILL, _ERRNO, _HAND_OVER = 0x7FFF0000, 0x80000000, 0x00050000, 0x7FC00000
_REFUSE = _ERRNO | errno.EPERM
_NEW_NAMESPACE, _EXIT_SIGNAL = 0x7E020000, 0xFF
_MAP_SHARED = 1
_FAST_OPEN = 0x20000000


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _return_if(value: int, result: int) -> bytes:
    return _step(_IF_EQUAL, value, if_false=1) + _step(_RETURN, result)


def _by_argument(index: int, values: list[int], result: int, mask: int = 0xFFFFFFFF) -> bytes:
    """Returns `result` if the argument's masked low word is among `values`, and the opposite if not."""
    tests = b"".join(_return_if(value, result) for value in values)
    opposite = _REFUSE if result == _ALLOW else _ALLOW
    return _step(_LOAD, 16 + 8 * index) + _step(_AND, mask) + tests + _step(_RETURN, opposite)


def _rules() -> dict[str, bytes]:
    def unless_truncating_read_only(index: int) -> bytes:
        # Before Linux 6.2, Landlock lets this empty any file that may be read.
        return _by_argument(index, [os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE], _REFUSE, os.O_TRUNC | os.O_ACCMODE)

    return dict.fromkeys(_ALLOWED.split(), _step(_RETURN, _ALLOW)) | {
        "open": unless_truncating_read_only(1),
        "openat": unless_truncating_read_only(2),
        "mmap": _by_argument(3, [_MAP_SHARED], _REFUSE, _MAP_SHARED),
        # A child that sent SIGCONT as it ended would wake a parent that has been stopped.
        "clone": _by_argument(0, [0, signal.SIGCHLD], _ALLOW, _NEW_NAMESPACE | _EXIT_SIGNAL),
        "prlimit64": _by_argument(0, [0], _ALLOW),  # its own limits only
        "fcntl": _by_argument(1, [0, 1, 2, 3, 4, 1030], _ALLOW),  # duplicates and flags; F_SETOWN would signal
        "ioctl": _by_argument(1, [0x5421, 0x5451], _ALLOW),  # FIONBIO, FIOCLEX
        "prctl": _if_argument(0, [1], _by_argument(1, [signal.SIGKILL], _ALLOW)),  # to die with its parent
        "socket": _step(_RETURN, _REFUSE),
    }


def _if_argument(index: int, values: list[int], rule: bytes, mask: int = 0xFFFFFFFF, fault: int = errno.EPERM) -> bytes:
    """Goes on to `rule` if the argument is among `values`, and refuses if not."""
    tests = b"".join(_step(_IF_EQUAL, value, if_true=len(values) - place) for place, value in enumerate(values))
    return _step(_LOAD, 16 + 8 * index) + _step(_AND, mask) + tests + _step(_RETURN, _ERRNO | fault) + rule


def _command_rules(network: bool, signals: bool) -> dict[str, bytes]:
    allowed = " ".join([_FOR_COMMANDS, _FOR_NETWORK if network else "", _FOR_SIGNALS if signals else ""])
    results = {
        allowed: _ALLOW,
        _UNSUPPORTED: _ERRNO | errno.ENOTSUP,
        _IGNORED: _ERRNO,
        " ".join(KEPT_CALLS): _HAND_OVER,
    }
    rules = {name: _step(_RETURN, result) for names, result in results.items() for name in names.split()}
    # Other protocols, and a connection that is opened by sending, would get past a closed port.
    for name, flags in {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}.items():
        rules[name] = _by_argument(flags, [0], _ALLOW, _FAST_OPEN)
    if network:
        protocols = _by_argument(2, [0, socket.IPPROTO_TCP, socket.IPPROTO_UDP], _ALLOW)
        kinds = _if_argument(1, [socket.SOCK_STREAM, socket.SOCK_DGRAM], protocols, 0xF)
        rules["socket"] = _if_argument(0, [socket.AF_INET, socket.AF_INET6], kinds)
    return rules | {
        "socketpair": _by_argument(1, [socket.SOCK_STREAM], _ALLOW, 0xF),  # a pipe: it can be connected to nothing else
        "fcntl": _by_argument(1, [0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030], _ALLOW),  # and locks
        # And FIONCLEX, FIONREAD. Programs ask whether their output is a terminal, and expect this answer.
        "ioctl": _if_argument(1, [0x5421, 0x5450, 0x5451, 0x541B], _step(_RETURN, _ALLOW), fault=errno.ENOTTY),
        "prctl": _by_argument(0, [15, 16], _ALLOW),  # a thread's name
    }


def numbers(names: Iterable[str]) -> dict[int, str]:
    table, found = system_calls.syscalls(), {}
    for name in names:
        with suppress(system_calls.NotSupportedSystemCall):  # Arm lacks the older calls
            found[table.get(name)] = name
    return found


def build_filter() -> bytes:
    return _assemble(_rules())


def build_command_filter(network: bool, signals: bool) -> bytes:
    """Returns the filter for a task's command. `signals` is safe only where Landlock keeps them inside the sandbox."""
    return _assemble(_rules() | _command_rules(network, signals))


def _assemble(rules: dict[str, bytes]) -> bytes:
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise LemmataError(f"the sandbox has no system call filter for {machine} processors")
    program = _step(_LOAD, 4) + _step(_IF_EQUAL, _ARCHITECTURES[machine], if_true=1) + _step(_RETURN, _KILL)
    program += _step(_LOAD, 0)
    for number, name in numbers(rules).items():
        program += _step(_IF_EQUAL, number, if_false=len(rules[name]) // 8) + rules[name]
    return program + _step(_RETURN, _ERRNO | errno.ENOSYS)
