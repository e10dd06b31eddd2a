"""Limits on what a compressed file may expand to, checked before it fills the memory or the disk."""

import gzip
import zipfile
from pathlib import Path

from graphgauge.errors import InputError

MOST_MEMBERS = 1_000_000
# Up to this size any ratio goes, since sparse features can shrink almost a thousandfold.
FREE_BYTES = 2 * 2**30
MOST_RATIO = 500
_CHUNK = 2**22


def require_modest(name: object, packed: int, expanded: int, members: int, room: float, of: str) -> None:
    """Sizes are in bytes, and `of` names what `room` is room in."""
    if members > MOST_MEMBERS:
        raise InputError(f"{name} holds over {MOST_MEMBERS:,} files, which is the limit.")
    size = f"{name} expands to at least {expanded / 2**30:,.1f} GB"
    if expanded > room:
        raise InputError(f"{size}, and there is {room / 2**30:,.1f} GB of {of}.")
    if expanded > max(FREE_BYTES, MOST_RATIO * packed):
        raise InputError(
            f"{size} from {packed / 2**20:,.1f} MB. Above {FREE_BYTES / 2**30:g} GB the limit is {MOST_RATIO} times "
            "the file's size. If the file is sound, unpack it yourself or save it uncompressed."
        )


def require_modest_file(path: Path, room: float, of: str, name: object = None) -> None:
    """For a zip file, which .npz and .pt files are too, or a gzip file. Any other passes."""
    packed = path.stat().st_size
    with path.open("rb") as stream:
        is_gzip = stream.read(2) == b"\x1f\x8b"
    if is_gzip:
        expanded = 0
        with gzip.open(path) as unpacked:  # the size that it states is modulo 4 GB, and of its last part only
            while chunk := unpacked.read(_CHUNK):
                expanded += len(chunk)
                require_modest(name or path, packed, expanded, 1, room, of)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:  # no reader goes past the sizes that it states
            sizes = [member.file_size for member in archive.infolist()]
        require_modest(name or path, packed, sum(sizes), len(sizes), room, of)
