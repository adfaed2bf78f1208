"""Confinement on Linux, without root: Landlock for files, and a namespace for the network.

seccomp closes what those two leave open.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import socket
import struct
from collections.abc import Callable, Sequence
from pathlib import Path

import landlockpy
import seccompy
from landlockpy import AccessFS, AccessNet, Scope
from seccompy import ArgCmp, CmpOp
from seccompy.syscalls import syscall_nr

from course_lib.classroom.grading.confinement import Network, Unavailable

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_USER, _NEW_NETWORK, _NEW_MOUNTS, _NEW_IPC = 0x10000000, 0x40000000, 0x20000, 0x8000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_CAPABILITIES_VERSION = 0x20080522
_X32 = 0x40000000  # x86-64 has a second number for each call, with this bit set
_SHARED_MEMORY = "/dev/shm"

_READ_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
_WRITE_FILE = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_OWN = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)

_REFUSED = (
    *("io_uring_setup", "keyctl", "add_key", "request_key", "shmget", "shmat", "shmctl"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "semget", "semctl", "mq_open", "mq_unlink"),
    "truncate",  # by name, which Landlock governs only from Linux 6.2
)
# Landlock does not govern a file's mode, owner, times or attributes. These calls report success
# and do nothing, because `shutil.copy` and the like would fail on an error.
_IGNORED = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat", "file_setattr"),
    *("setxattr", "lsetxattr", "fsetxattr", "setxattrat"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
)


def confine_linux(
    read: Sequence[str], listed: Sequence[str], own: Path, endpoint_port: Callable[[], int]
) -> Network:
    # Under version 1, no file can be moved from one folder to another.
    if landlockpy.abi_version() < 2:
        raise Unavailable("it needs Linux 5.19 or newer, with Landlock enabled")
    isolated = _works_in_a_child(_enter_namespaces)
    if isolated:
        _enter_namespaces()
    with landlockpy.Ruleset(
        handled_net=AccessNet.NONE if isolated else AccessNet.BIND_TCP | AccessNet.CONNECT_TCP,
        scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET,
    ) as rules:
        for path in [*read, "/proc/self"]:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                listing = AccessFS.READ_DIR if os.path.isdir(path) else AccessFS.NONE
                rules.allow_path(path, _READ_FILE | listing)
        for path in listed:
            rules.allow_path(path, AccessFS.READ_DIR)
        rules.allow_path(os.devnull, _WRITE_FILE)
        rules.allow_path(own, _OWN)
        if isolated and _mount_shared_memory(own):
            rules.allow_path(_SHARED_MEMORY, _OWN)
        if rules.handled_net:
            rules.allow_port(0, AccessNet.BIND_TCP)  # any free port
            rules.allow_port(endpoint_port(), AccessNet.CONNECT_TCP)
        if len(os.listdir("/proc/self/task")) > 1:
            raise Unavailable("Python started a thread before it could be confined")
        _drop_capabilities()
        rules.restrict()
    _filter_calls()
    return "none" if isolated else "one port" if rules.handled_net else "open"


def _works_in_a_child(action: Callable[[], None]) -> bool:
    """Ubuntu lets a process into a namespace and then refuses the rest, with no way back."""
    if not (child := os.fork()):
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _enter_namespaces() -> None:
    """A network that has only a loopback of its own."""
    user, group = os.geteuid(), os.getegid()
    if _LIBC.unshare(_NEW_USER | _NEW_NETWORK | _NEW_MOUNTS | _NEW_IPC):
        raise OSError(ctypes.get_errno(), "unshare failed")
    Path("/proc/self/setgroups").write_bytes(b"deny")
    Path("/proc/self/uid_map").write_bytes(b"%d %d 1" % (user, user))
    Path("/proc/self/gid_map").write_bytes(b"%d %d 1" % (group, group))
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _mount_shared_memory(own: Path) -> bool:
    """A private one, which `multiprocessing` needs for its locks."""
    if own.is_relative_to(_SHARED_MEMORY):
        return False
    return not _LIBC.mount(b"tmpfs", _SHARED_MEMORY.encode(), b"tmpfs", 0, b"size=64m")


def _drop_capabilities() -> None:
    """Those of the new namespace, or of a teacher who is root."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_VERSION, 0))
    if _LIBC.capset(header, bytes(24)):
        raise OSError(ctypes.get_errno(), "capset failed")


def _filter_calls() -> None:
    calls, twins = seccompy.Filter(), seccompy.Filter()
    # TCP alone. A Unix socket could lead to Docker, and Landlock's ports bind no other protocol.
    stream = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, mask=0xF)
    for family in (socket.AF_INET, socket.AF_INET6):
        for protocol in (0, socket.IPPROTO_TCP):
            same = [ArgCmp(0, CmpOp.EQ, family), ArgCmp(2, CmpOp.EQ, protocol)]
            calls.allow("socket", args=[stream, *same])
    calls.allow("socketpair", args=[stream])  # asyncio's; a datagram pair could send elsewhere
    calls.allow("prlimit64", args={0: 0})  # its own limits
    # Fast Open connects without `connect`.
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        calls.allow(name, args=[ArgCmp(flags, CmpOp.MASKED_EQ, 0, mask=socket.MSG_FASTOPEN)])
    # `Path.touch` makes the file only if setting its time to now has failed.
    calls.errno("utimensat", errno.EACCES, args={2: 0})
    limited = ("socket", "socketpair", "prlimit64", "sendto", "sendmsg", "sendmmsg")
    for name in (*limited, *_REFUSED, *_IGNORED):
        with contextlib.suppress(ValueError):  # Arm lacks the older calls
            calls.errno(name, 0 if name in _IGNORED else errno.EACCES)
            twins.errno(syscall_nr(name) | _X32, errno.EACCES)
    calls.load()
    twins.load()
