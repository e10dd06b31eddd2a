"""What every section of a config has in common."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from graphgauge.errors import InputError, unknown

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


def is_import_path(name: str) -> bool:
    """`my_module:MyPart` or `my/file.py:MyPart`, as opposed to the name of a shipped part."""
    return ":" in name


def choose(kind: str, value: Any, valid: tuple[str, ...]) -> str:
    name = str(value).strip().lower()
    if name not in valid:
        raise unknown(kind, str(value), valid)
    return name


def part_name(kind: str, valid: tuple[str, ...]) -> BeforeValidator:
    """Accepts a shipped name in any letter case, or the import path of a user's part."""
    return BeforeValidator(lambda value: value if is_import_path(str(value)) else choose(kind, value, valid))


def as_list(value: Any) -> Any:
    """`key: a` means `key: [a]`."""
    return value if value is None or isinstance(value, list | tuple) else [value]


def _explain(finding: Mapping[str, Any], prefix: str) -> str:
    key = ".".join(part for part in finding["loc"] if isinstance(part, str) and "[" not in part)
    message = finding["msg"].removeprefix("Value error, ")
    if finding["type"] == "value_error" and isinstance(finding["input"], dict):  # it names its own keys
        return f"{prefix if prefix.endswith(' ') else ''}{message}"
    got = "" if finding["type"] in ("value_error", "missing") else f" (got {finding['input']!r})"
    return f"{prefix}{key}{': ' if key else ''}{message}{got}"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed_by_people(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        options = (annotation, *(() if get_origin(annotation) is tuple else get_args(annotation)))
        if isinstance(value, bool) and bool not in options:
            raise ValueError("it is not a true/false switch")
        if type(None) in options and str(value).lower() == "none":
            return None
        for option in options:
            if get_origin(option) is Literal:
                return choose("value", value, get_args(option))
        return value

    @model_validator(mode="after")
    def _fields_fit_together(self) -> Self:
        for problem in self._problems():
            raise ValueError(problem)
        return self

    def _problems(self) -> Iterator[str]:
        """Why fields that are each valid cannot go together."""
        yield from ()

    @classmethod
    def parse(cls, content: Any, prefix: str = "") -> Self:
        """Validates. The error has a line for each finding, which starts with `prefix` and the dotted key."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError("\n".join(dict.fromkeys(_explain(f, prefix) for f in error.errors()))) from None

    @classmethod
    def dotted_keys(cls, prefix: str = "") -> Iterator[str]:
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                yield from field.default.dotted_keys(f"{prefix}{name}.")
            else:
                yield prefix + name

    def dotted(self) -> dict[str, Any]:
        return flatten(self.model_dump(mode="json"))


def setting_text(value: Any) -> str:
    """A config value, much as one types it on the command line."""
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value)) or "none"
    if isinstance(value, bool | dict):
        return json.dumps(value, sort_keys=True)
    return "none" if value is None else str(value)


def flatten(settings: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """`{train: {lr: 1}}` as `{"train.lr": 1}`. Keys that are dotted already stay so."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def nest(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *parents, leaf = key.split(".")
        place = nested
        for parent in parents:
            place = place.setdefault(parent, {})
        place[leaf] = value
    return nested
