"""Names to things: the YAML catalogue of tasks, models and studies."""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator, model_validator

from graphgauge.config.base import Count, Natural, Positive, Section, as_list, flatten, is_import_path
from graphgauge.config.sweep import Sweep
from graphgauge.durations import seconds_in
from graphgauge.errors import InputError, unknown
from graphgauge.spaces import Space, dotted_key
from graphgauge.yaml_files import parse_yaml

_PACKAGE = Path(__file__).parent
# A wheel carries the checkout's tasks/ folder as catalog/.
CATALOG = _PACKAGE / "catalog" if (_PACKAGE / "catalog").is_dir() else _PACKAGE.parents[1] / "tasks"

Shelf = Literal["tasks", "models", "studies"]
Cost = Literal["throughput", "memory"]
DEFAULT_TRIALS = 30
YAML_SUFFIXES = (".yaml", ".yml")


def _settings(value: Any) -> Any:
    if not isinstance(value, dict):
        return value or {}
    return {dotted_key(key): item for key, item in flatten(value).items()}


# Dotted keys, nested maps, or a mix of the two.
Settings = Annotated[dict[str, Any], BeforeValidator(_settings)]


class Document(Section):
    """The top level of a YAML file."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            raise ValueError(f"expected lines of `key: value`, with keys among {', '.join(cls.model_fields)}")
        known = {}
        for key, value in content.items():
            name = str(key).strip().lower()
            if name not in cls.model_fields:
                raise unknown("key", str(key), cls.model_fields)
            if name in known:
                raise ValueError(f"the key '{name}' is given twice")
            known[name] = value
        return {name: value for name, value in known.items() if value is not None}  # `key:` alone says nothing


class Recipe(Document):
    """How one model is set up for one task."""

    paper: bool = False  # the authors' own settings
    set: Settings = {}


class Task(Document):
    description: str = ""
    size: str = ""  # for `graphgauge list`, which must not need the data
    extends: str | None = None
    set: Settings = {}  # data, loss, metric and training budget
    recipes: dict[str, Recipe] = {}


class Preset(Document):
    description: str = ""
    set: Settings = {}
    node: Settings = {}  # on top of `set`, for node-level tasks
    search: Space = {}  # what `graphgauge tune` tries, on top of the defaults' space
    node_search: Space = {}  # in place of `search`, for node-level tasks


class Tune(Document):
    """What each variant may spend on tuning, and how it is searched."""

    trials: Count | None = None
    time: str | None = None
    space: Space = {}  # empty: each model's own
    against: Cost | None = None
    prune: bool | None = None  # None: where it can be done
    prune_after: Count | None = None  # epochs
    seed: Natural = 0

    @property
    def seconds(self) -> float | None:
        return None if self.time is None else seconds_in(self.time)

    @property
    def trial_budget(self) -> int | None:
        return self.trials or (DEFAULT_TRIALS if self.time is None else None)

    def _problems(self) -> Iterator[str]:
        if self.seconds == 0:
            yield f"time takes a positive number with a unit, such as 90s, 45m, 1h30m or 2d, not {self.time!r}"
        if self.against and (self.prune or self.prune_after):
            yield f"a search against {self.against} is not pruned: a trial with a poor score may be the cheapest"
        if self.prune is False and self.prune_after:
            yield "prune_after has no effect when pruning is off"


class Tuned(Document):
    """Settings that a search has chosen. They stand in for the recipe's."""

    task: str
    model: str
    variant: str | None = None  # None: every variant of that model
    set: Settings = {}

    def is_for(self, task: str, model: str, variant: str) -> bool:
        return (self.task, self.model) == (task, model) and self.variant in (None, variant)


def _expecting(what: str) -> WrapValidator:
    """One plain message, in place of one for each member of a union."""

    def validate(value: Any, check: Callable[[Any], Any]) -> Any:
        try:
            return check(value)
        except ValidationError:
            raise ValueError(f"give {what}, not {value!r}") from None

    return WrapValidator(validate)


Seeds = Annotated[
    Count | Annotated[tuple[Natural, ...], Field(min_length=1)],
    _expecting("a count of at least 1, or a list of seeds from 0"),
]
Margin = Annotated[
    Positive | dict[str, Positive] | None,
    _expecting("a margin greater than 0 in the metric's units, such as 0.01, or one for each task"),
]


class Study(Document):
    description: str = ""
    extends: str | None = None
    tasks: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    model: str | None = None
    seeds: Seeds = 3
    set: Settings = {}
    per_task: dict[str, Settings] = {}
    variants: dict[str, Settings] = {}
    vary: Settings = {}  # each key's values; every combination is a variant
    base: str | None = None
    margin: Margin = None
    sweep: Sweep | None = None  # makes it a scaling study, for `graphgauge scale`
    tune: Tune | None = None  # each variant is tuned before it is run
    tuned: tuple[Tuned, ...] = ()


@functools.cache
def names(shelf: Shelf) -> list[str]:
    """Shipped names. A file that starts with `_` is only there to be extended."""
    return sorted(path.stem for path in (CATALOG / shelf).glob("[!_]*.yaml"))


def short_name(reference: str) -> str:
    """What tables call a shipped name or a user's file."""
    if is_import_path(reference) and not Path(reference).exists():
        return reference.rpartition(":")[2]
    if reference.lower().endswith(YAML_SUFFIXES):
        return Path(reference).stem
    if not _is_path(reference):
        return reference.lower()
    path = Path(os.path.normpath(Path(reference).expanduser().absolute()))
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def _is_path(reference: str) -> bool:
    """A shipped name wins over a folder of the same name, which is then written `./name`."""
    if any(reference.lower() in names(shelf) for shelf in get_args(Shelf)):
        return False
    return os.sep in reference or "." in reference or Path(reference).exists()


_Document = TypeVar("_Document", bound=Document)


def _load(kind: type[_Document], shelf: Shelf, reference: str) -> _Document:
    if reference.lower().endswith(YAML_SUFFIXES):
        return kind.parse(parse_yaml(Path(reference).expanduser()), f"{reference}: ")
    path = CATALOG / shelf / f"{reference.lower()}.yaml"
    if not path.is_file():
        raise unknown({"tasks": "task", "models": "model", "studies": "study"}[shelf], reference, names(shelf))
    return kind.parse(_shipped(path), f"{reference}: ")


@functools.cache
def _shipped(path: Path) -> Any:
    return parse_yaml(path, is_shipped=True)


def task(reference: str, _extended_by: tuple[str, ...] = ()) -> Task:
    if reference in _extended_by:
        raise InputError(f"The task {reference} extends itself.")
    if _is_path(reference) and not reference.lower().endswith(YAML_SUFFIXES):
        return Task(set={"data.path": reference})
    found = _load(Task, "tasks", reference)
    # A task file names its data from its own folder.
    paths = {key: Path(str(found.set[key])).expanduser() for key in ("data.path", "data.edges") if key in found.set}
    beside = {key: str(Path(reference).expanduser().parent / path) for key, path in paths.items()}
    found = found.model_copy(update={"set": found.set | beside})
    if found.extends is None:
        return found
    parent = task(found.extends, (*_extended_by, reference))
    # A paper's recipe for one dataset is only a default on another.
    inherited = {name: Recipe(set=recipe.set) for name, recipe in parent.recipes.items()}
    return found.model_copy(update={"set": parent.set | found.set, "recipes": inherited | found.recipes})


def preset(reference: str) -> Preset:
    """A shipped name, a YAML file, or the import path of a user's model."""
    if is_import_path(reference):
        return Preset(set={"model.architecture": reference})
    return _load(Preset, "models", reference)


def level_defaults() -> Preset:
    """What holds where neither the model nor the task says otherwise."""
    return preset("_defaults")


def study(reference: str, _extended_by: tuple[str, ...] = ()) -> Study:
    """A key of a study replaces that of the one it extends, but `set` adds to it."""
    if reference in _extended_by:
        raise InputError(f"The study {reference} extends itself.")
    found = _load(Study, "studies", reference)
    if found.extends is None:
        return found
    parent = study(found.extends, (*_extended_by, reference))
    own = {key: getattr(found, key) for key in found.model_fields_set - {"extends"}}
    return parent.model_copy(update=own | {"set": parent.set | found.set})
