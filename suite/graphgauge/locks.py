"""Locks that end with their process, however it ends, and that hold across the machines sharing a folder.

They are `flock`s. The `filelock` package cannot tell who holds a lock without taking it, and where `flock` is missing
it falls back to marker files, which outlive a killed process.
"""

import contextlib
import errno
import fcntl
import os
from pathlib import Path
from typing import Self

from graphgauge.errors import InputError, StorageError

_NOTE_BYTES = 512


class Lock:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self._descriptor = path, descriptor

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def note(self, text: str) -> None:
        """Leaves a line for `holder` to return."""
        with contextlib.suppress(OSError):  # on a full disk the lock still holds
            os.pwrite(self._descriptor, text.encode()[:_NOTE_BYTES].ljust(_NOTE_BYTES), 0)

    def release(self) -> None:
        with contextlib.suppress(OSError):
            self.path.unlink()
        os.close(self._descriptor)


def _open(path: Path) -> int:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def _take(path: Path, how: int) -> Lock:
    while True:
        with contextlib.ExitStack() as undo:
            descriptor = _open(path)
            undo.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, how)
            except OSError as error:
                if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                    raise
                raise InputError(
                    f"The file system of {path.parent} has no locks, which keep two commands from doing the same "
                    "work. Choose another folder, or have it mounted with `flock`."
                ) from None
            # The last holder removed the file on release: a lock on that file would keep nobody out.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), path.stat()):
                    undo.pop_all()
                    return Lock(path, descriptor)


def lock(path: Path) -> Lock:
    """Waits for the lock."""
    return _take(path, fcntl.LOCK_EX)


def try_lock(path: Path) -> Lock | None:
    try:
        return _take(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def holder(path: Path) -> str | None:
    """The note of whoever holds the lock, or None if nobody does. It writes nothing."""
    with contextlib.suppress(OSError), path.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return stream.read(_NOTE_BYTES).decode(errors="replace").strip()
    return None
