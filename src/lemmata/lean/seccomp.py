"""The system calls that a sandboxed process may make, as a seccomp filter.

Landlock guards the contents of files. This list closes what it leaves open: sockets, signals, other
processes, a file's mode, owner and times, and shared mappings, which the watchdog could not measure.
"""

import errno
import os
import struct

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
"""
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _KILL, _ERRNO = 0x7FFF0000, 0x80000000, 0x00050000
_REFUSE = _ERRNO | errno.EPERM
_NEW_NAMESPACE = 0x7E020000
_MAP_SHARED = 1


def _step(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _return_if(value: int, result: int) -> bytes:
    return _step(_IF_EQUAL, value, if_false=1) + _step(_RETURN, result)


def _by_argument(index: int, values: list[int], result: int, mask: int = 0xFFFFFFFF) -> bytes:
    """Gives `result` if the argument's masked low word is among `values`, and the opposite if not."""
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
        "clone": _by_argument(0, [0], _ALLOW, _NEW_NAMESPACE),
        "prlimit64": _by_argument(0, [0], _ALLOW),  # its own limits only
        "fcntl": _by_argument(1, [0, 1, 2, 3, 4, 1030], _ALLOW),  # duplicates and flags; F_SETOWN would signal
        "ioctl": _by_argument(1, [0x5421, 0x5451], _ALLOW),  # FIONBIO, FIOCLEX
        "socket": _step(_RETURN, _REFUSE),
    }


def build_filter() -> bytes:
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise LemmataError(f"the sandbox has no system call filter for {machine} processors")
    program = _step(_LOAD, 4) + _step(_IF_EQUAL, _ARCHITECTURES[machine], if_true=1) + _step(_RETURN, _KILL)
    program += _step(_LOAD, 0)
    table = system_calls.syscalls()
    for name, rule in _rules().items():
        try:
            number = table.get(name)
        except system_calls.NotSupportedSystemCall:  # Arm lacks the older calls
            continue
        program += _step(_IF_EQUAL, number, if_false=len(rule) // 8) + rule
    return program + _step(_RETURN, _ERRNO | errno.ENOSYS)
