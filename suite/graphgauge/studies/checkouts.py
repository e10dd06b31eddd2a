"""A private copy of one revision of the user's repository, and the environment that runs its code."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from graphgauge.errors import InputError
from graphgauge.studies import import_fence
from graphgauge.studies.git import describe_commit, git

_CODE = (".py", ".pyc", ".pyd", ".so")
_NEVER_DATA = (".*/", "__pycache__", "*-packages", "node_modules", "/results", "/reports")
_SUBMODULE = "160000"


def _listed(folder: Path, *arguments: str) -> list[str]:
    return git(folder, arguments[0], "-z", *arguments[1:]).split("\0")[:-1]


def _export(repository: Path, commit: str, target: Path, index: Path) -> None:
    """As `git checkout` would write it. `git archive` leaves files out, and a worktree would be registered."""
    target.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}")
    git(repository, *plain, "read-tree", commit, index=index)
    git(repository, *plain, "checkout-index", "--all", f"--prefix={target}/", index=index)
    for entry in _listed(repository, "ls-tree", "-r", commit):
        facts, _, name = entry.partition("\t")
        if facts.startswith(_SUBMODULE) and (repository / name / ".git").exists():
            _export(repository / name, facts.split()[2], target / name, index)


def _snapshot(repository: Path, target: Path) -> None:
    """The working tree as it is now, so that an edit during the comparison changes nothing."""
    target.mkdir(parents=True, exist_ok=True)
    untracked = _listed(repository, "ls-files", "--others", "--exclude-standard", "--exclude=*-packages")
    for name in dict.fromkeys([*_listed(repository, "ls-files"), *(n for n in untracked if n.endswith(_CODE))]):
        source = repository / name
        if source.is_symlink() or source.is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target / name, follow_symlinks=False)
        elif (source / ".git").exists():
            _snapshot(source, target / name)


@dataclass(frozen=True)
class Repository:
    root: Path
    here: Path  # the working directory, from the root
    untracked: list[str]  # ignored files too. A repository inside this one is a name that ends in `/`

    @classmethod
    def around(cls, folder: Path) -> Self:
        root = Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve()
        untracked = _listed(root, "ls-files", "--others", *(f"--exclude={pattern}" for pattern in _NEVER_DATA))
        return cls(root, folder.resolve().relative_to(root), untracked)

    def commit(self, revision: str) -> str:
        try:
            return git(self.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()
        except InputError:
            raise InputError(
                f"'{revision}' is no revision of the repository {self.root}. A shallow clone may have to fetch it."
            ) from None

    def check_out(self, commit: str | None, folder: Path) -> "Checkout":
        """None is the working tree. Untracked files other than code, such as data, are lent to every revision."""
        checkout = Checkout(self, folder, describe_commit(self.root, commit))
        folder.mkdir(parents=True)
        if commit is None:
            _snapshot(self.root, checkout.root)
        else:
            _export(self.root, commit, checkout.root, folder / "index")
        for name in self.untracked:
            link = checkout.root / name
            if not name.endswith((*_CODE, "/")) and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self.root / name)
        checkout.here.mkdir(parents=True, exist_ok=True)
        shutil.copy(import_fence.__file__, folder / "sitecustomize.py")
        return checkout


@dataclass(frozen=True)
class Checkout:
    repository: Repository
    folder: Path  # holds the tree, and whatever else the revision needs
    commit: dict[str, str]  # as a record holds it

    @property
    def name(self) -> str:
        return self.commit["commit"]

    @property
    def root(self) -> Path:
        return self.folder / "tree"

    @property
    def here(self) -> Path:
        return self.root / self.repository.here

    @property
    def _fence_settings(self) -> dict[str, str | list[str]]:
        """An interpreter or another repository inside the working tree is no part of any revision."""
        root = self.repository.root
        nested = [root / name for name in self.repository.untracked if name.endswith("/")]
        prefixes = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
        exempt = [str(path) for path in (*nested, *prefixes) if root in path.parents]
        return {"working_tree": str(root), "checkout": str(self.root), "exempt": exempt}

    def moved(self, place: str) -> Path | None:
        """Where a path of the working tree is in this checkout. None for any other path."""
        return import_fence.Fence(**self._fence_settings).moved(place)  # type: ignore[arg-type]

    def environment(self) -> dict[str, str]:
        """The revision's code comes before an installed copy of it, graphgauge's own included."""
        own = [file.parents[1] for file in self.root.glob("*/graphgauge/__init__.py")]
        first = [self.folder, *own, self.here, self.root, self.root / "src"]
        paths = [*first, *(self.moved(path) or Path(path).resolve() for path in sys.path)]
        settings = {import_fence.VARIABLE: json.dumps(self._fence_settings)}
        return os.environ | settings | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(map(str, paths)))}
