"""Fetching a file whole, with progress and a verified connection. PyG's and OGB's downloaders do neither check."""

import gzip
import hashlib
import shutil
import tarfile
import zipfile
from pathlib import Path
from urllib.request import urlopen

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

from graphgauge.data.archives import require_modest, require_modest_file

_DISK = "free disk space"
_SILENCE_S = 30
_CHUNK = 1 << 18


def fetch(url: str, path: Path, md5: str | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    console, content = Console(stderr=True), hashlib.md5(usedforsecurity=False)
    console.print(f"Downloading {url}", markup=False, highlight=False, soft_wrap=True)
    columns = BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()
    with (
        urlopen(url, timeout=_SILENCE_S) as response,
        path.open("wb") as stream,
        Progress(*columns, console=console) as progress,
    ):
        # A moved or rate-limited file is often answered with a page and a status of 200.
        if response.headers.get_content_type() == "text/html":
            raise OSError(f"{url} gave a web page, not the file")
        promised = response.length
        bar = progress.add_task(path.name, total=promised)
        while chunk := response.read(_CHUNK):
            stream.write(chunk)
            content.update(chunk)
            progress.advance(bar, len(chunk))
        if promised is not None and stream.tell() != promised:
            raise OSError(f"{url} ended after {stream.tell():,} of {promised:,} bytes")
    if md5 and content.hexdigest() != md5:
        raise OSError(f"{url} does not have the published checksum")


def fetch_archive(url: str, folder: Path) -> None:
    """Unpacks a zip or tar file into `folder`."""
    archive = folder / ".archive"
    fetch(url, archive)
    room = shutil.disk_usage(folder).free
    if zipfile.is_zipfile(archive):
        require_modest_file(archive, room, _DISK, url)
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)
    else:
        packed, expanded = archive.stat().st_size, 0
        with tarfile.open(archive) as tarred:
            for count, member in enumerate(tarred, 1):  # it has no table of contents
                expanded += member.size
                require_modest(url, packed, expanded, count, room, _DISK)
                tarred.extract(member, folder, set_attrs=False, filter="data")
    archive.unlink()


def fetch_gzipped(url: str, path: Path) -> None:
    """Unpacks a gzip file to `path`."""
    archive = path.with_name(".archive")
    fetch(url, archive)
    require_modest_file(archive, shutil.disk_usage(path.parent).free, _DISK, url)
    with gzip.open(archive) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    archive.unlink()


def fetch_folder(url: str, inner: str, folder: Path) -> None:
    """The archive's folder `inner` becomes `folder`."""
    fetch_archive(url, folder.parent)
    (folder.parent / inner).rename(folder)
