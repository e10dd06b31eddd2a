"""Where and how a study is run. Of all this, only the device type and the thread count can change a score."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from graphgauge.config.base import Count, Natural, Positive, Section, as_list, flatten
from graphgauge.config.sweep import megabytes
from graphgauge.durations import seconds_in
from graphgauge.errors import InputError, unknown
from graphgauge.files import data_folder
from graphgauge.registry import YAML_SUFFIXES
from graphgauge.yaml_files import parse_yaml


def _minutes(value: Any) -> int:
    text = str(value).strip().lower()
    if seconds := seconds_in(text) or seconds_in(f"{text}m"):  # as for sbatch, a bare number is minutes
        return round(seconds / 60)
    # Slurm reads 4:00 as four minutes, which few who type it mean.
    if found := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in found.groups())
        return days * 1440 + hours * 60 + minutes + (seconds > 0)
    raise ValueError(f"give a time such as 90m, 4h, 2d or 1-12:00:00, not {value!r}")


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else as_list(value)


class Slurm(Section):
    """What each job of the array asks for. None leaves it to the cluster."""

    partition: Annotated[tuple[str, ...] | None, BeforeValidator(_names)] = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpus: Natural | None = None  # by default one on `cuda`
    gpu_type: str | None = None
    cpus: Count | None = None  # by default one for each thread
    memory: Annotated[Positive, BeforeValidator(megabytes)] | None = None
    time: Annotated[int, BeforeValidator(_minutes), Field(ge=2)] = 240
    concurrency: Count = 64  # jobs at a time
    requeues: Natural = 50  # after the time limit; pre-emptions are not counted
    array_size: Count = 1000  # Slurm's default MaxArraySize allows no more
    setup: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()  # shell lines, such as `module load`
    sbatch: dict[str, bool | str] = {}  # any other option of sbatch
    wait: bool = True

    @classmethod
    def of(cls, given: Mapping[str, Any] | Path | str | bool) -> Self:
        """From a mapping, a YAML file, `KEY=VALUE,...` or `default`."""
        content: Any = given
        if given is True or given == "default":
            content = {}
        elif isinstance(given, Path) or (isinstance(given, str) and given.lower().endswith(YAML_SUFFIXES)):
            content = parse_yaml(Path(given).expanduser()) or {}
        elif isinstance(given, str) and "=" in given:
            # A comma also joins partitions, so it only separates where a key follows.
            pairs = [part.split("=", 1) for part in re.split(r",(?=\s*[\w.-]+\s*=)", given.rstrip(", "))]
            content = {pair[0].strip(): pair[-1].strip() for pair in pairs}
            if len(content) < len(pairs):
                raise InputError(f"--slurm gives a setting twice: '{given}'.")
        if not isinstance(content, Mapping):
            raise InputError(f"--slurm takes KEY=VALUE,..., a YAML file of those keys, or `default`, not '{given}'.")
        settings: dict[str, Any] = {"sbatch": {}}
        for key, value in flatten(content).items():
            if key.startswith("sbatch."):
                settings["sbatch"][key.removeprefix("sbatch.")] = True if value in (True, "true") else str(value)
            elif key in cls.model_fields:
                settings[key] = value
            else:
                raise unknown("Slurm setting", key, cls.model_fields)
        return cls.parse(settings, "--slurm ")


def check_device(device: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise InputError(f"Unknown device '{device}'. Valid: cpu, cuda, cuda:N.")


@dataclass(frozen=True)
class Options:
    data: Path
    jobs: int | None = None
    threads: int | None = None
    device: str = "cpu"
    retry_failed: bool = False
    per_gpu: int | None = None
    keep_models: bool = False
    only: tuple[str, ...] = ()  # the starts of run ids, or `failed`
    shard: tuple[int, int] | None = None  # part i of n, from 1
    slurm: Slurm | None = None
    ignore_estimates: bool = False

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From values as a user types or passes them."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in given.keys() - set(names):
            raise unknown("option", name, names)
        shard, slurm = given.get("shard"), given.get("slurm")
        if slurm is not None and not isinstance(slurm, Slurm):
            slurm = None if slurm is False else Slurm.of(slurm)
        if isinstance(shard, str):
            if not (found := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard)):
                raise InputError(f"--shard takes I/N, such as 1/4, not '{shard}'.")
            shard = int(found[1]), int(found[2])
        only = [part.strip().lower() for text in as_list(given.get("only")) or () for part in str(text).split(",")]
        read: dict[str, Any] = {
            "data": data_folder(given.get("data")),
            "only": tuple(only),
            "shard": shard,
            "slurm": slurm,
        }
        return cls(**given | read)

    def __post_init__(self) -> None:
        check_device(self.device)
        for name, count in (("jobs", self.jobs), ("threads", self.threads), ("per-gpu", self.per_gpu)):
            if count is not None and count < 1:
                raise InputError(f"--{name} must be at least 1, not {count}.")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise InputError(f"--shard counts from 1/N to N/N, so there is no {self.shard[0]}/{self.shard[1]}.")
        if "" in self.only:
            raise InputError("--only takes run ids or `failed`, and one of them is empty.")
        gpus = self.slurm.gpus if self.slurm else None
        if self.device == "cpu" and (self.per_gpu or gpus or (self.slurm and self.slurm.gpu_type)):
            raise InputError("GPUs are asked for, but the device is cpu. Add --device cuda.")
        if self.slurm and self.device != "cpu" and (gpus == 0 or self.device != "cuda"):
            raise InputError("Slurm chooses each job's GPUs: give --device cuda, and gpus of at least 1.")

    @property
    def gpus_per_job(self) -> int:
        return 0 if self.slurm is None or self.device == "cpu" else self.slurm.gpus or 1

    @property
    def runs_per_job(self) -> int:
        """At a time, in one Slurm job."""
        return self.jobs or max(self.gpus_per_job, 1) * (self.per_gpu or 1)

    def inside_job(self) -> Self:
        return dataclasses.replace(self, slurm=None, shard=None, jobs=self.runs_per_job)
