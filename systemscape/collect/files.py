"""Opening a file that may turn out to be anything."""

import errno
import io
import os
import stat
import time
from typing import BinaryIO, NamedTuple

from systemscape.harnesses import is_auth

_COMPANION_BYTES = 1 << 20
_COARSEST_TIME_SECONDS = 2  # of any file system


class Stamp(NamedTuple):
    """As much of a `stat` as shows that a file has changed."""

    identity: tuple[int, int]  # device and inode
    size: int
    modified: float

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls((status.st_dev, status.st_ino), status.st_size, status.st_mtime)


def open_regular(path: str | os.PathLike[str], *, follow: bool = True) -> BinaryIO:
    """Open for reading, or raise OSError. A FIFO or a device is refused without waiting on it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW))
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", os.fspath(path))
    return io.FileIO(descriptor)


def read_whole(path: str, limit_bytes: int) -> bytes:
    with open_regular(path, follow=False) as file:
        if os.fstat(file.fileno()).st_size > limit_bytes:
            raise OSError(errno.EFBIG, f"larger than {limit_bytes >> 20} MiB", path)
        return file.read()


def read_companion(path: str) -> bytes:
    """A small file that describes a log. Raises OSError."""
    if is_auth(path):
        raise OSError(errno.EACCES, "it may hold credentials", path)
    return read_whole(path, _COMPANION_BYTES)


def modified_at(path: str) -> float:
    """The mtime, or 0 if there is none to be had."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def changed_at(path: str) -> float:
    """The ctime, or 0 if there is none to be had."""
    try:
        return os.stat(path).st_ctime
    except OSError:
        return 0


def is_settled(moment: float) -> bool:
    """Whether another change would show. Something changed a moment ago can change again and keep its times."""
    return abs(time.time() - moment) > _COARSEST_TIME_SECONDS
