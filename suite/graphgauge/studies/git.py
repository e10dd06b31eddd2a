"""What graphgauge asks of git. Nothing here writes to a repository, its index or its working tree."""

import os
import subprocess
from pathlib import Path

from graphgauge.errors import InputError


def git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    """The command's output. `index` stands in for the repository's own."""
    # Inside a hook, git's variables point at the user's index, and would win over `folder`.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    environment |= {"GIT_OPTIONAL_LOCKS": "0"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("This needs git, which is not on the PATH.") from None
    if done.returncode:
        raise InputError(f"git, in {folder}: {os.fsdecode(done.stderr).strip().removeprefix('fatal: ')}")
    return os.fsdecode(done.stdout)


def describe_commit(folder: Path, revision: str | None = None) -> dict[str, str]:
    """For a record: a revision, or the one that `folder` has checked out. Empty outside a repository."""
    try:
        shown = git(folder, "log", "-1", "--no-show-signature", "--format=%H %cI", revision or "HEAD", "--")
        is_edited = revision is None and git(folder, "status", "--porcelain", "--untracked-files=no")
    except InputError:
        return {}
    commit, date = shown.split()
    return {"commit": commit[:12] + ("+edits" if is_edited else ""), "commit_date": date}
