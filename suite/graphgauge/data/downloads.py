"""Fetching a file whole, with progress and a verified connection. PyG's and OGB's downloaders do neither check."""

import hashlib
import tarfile
import zipfile
from pathlib import Path
from urllib.request import urlopen

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn, TransferSpeedColumn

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
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)
    else:
        with tarfile.open(archive) as tarred:
            tarred.extractall(folder, filter="data")
    archive.unlink()


def fetch_folder(url: str, inner: str, folder: Path) -> None:
    """The archive's folder `inner` becomes `folder`."""
    fetch_archive(url, folder.parent)
    (folder.parent / inner).rename(folder)
