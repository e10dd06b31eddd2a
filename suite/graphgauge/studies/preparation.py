"""What comes before any run: checked options, packed datasets and compiled kernels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rich.console import Console

from graphgauge.config import DataConfig
from graphgauge.data import datasets
from graphgauge.errors import InputError
from graphgauge.records import Outcome
from graphgauge.studies.grid import Variant
from graphgauge.studies.machine import usable_cores
from graphgauge.studies.workers import Ending, Job, Workers


@dataclass(frozen=True)
class Options:
    data: Path
    jobs: int | None = None
    threads: int | None = None
    device: str = "cpu"
    retry_failed: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|cuda(:\d+)?", self.device):
            raise InputError(f"Unknown device '{self.device}'. Valid: cpu, cuda, cuda:N.")
        for name, count in (("jobs", self.jobs), ("threads", self.threads)):
            if count is not None and count < 1:
                raise InputError(f"--{name} must be at least 1, not {count}.")


class Preparation:
    def __init__(self, options: Options, workers: Workers, console: Console) -> None:
        self.options, self.workers, self.console, self.cores = options, workers, console, usable_cores()

    def say(self, line: str) -> None:
        self.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def datasets(self, variants: Iterable[Variant], at_once: int, describe: bool) -> dict[DataConfig, datasets.Dataset]:
        tasks = {variant.config.data: variant.task for variant in variants}
        found = {config: dataset for config in tasks if (dataset := datasets.find(config, self.options.data))}
        if missing := [config for config in tasks if config not in found]:
            self.say(f"Preparing {', '.join(dict.fromkeys(tasks[config] for config in missing))}.")
            jobs = [Job("prepare_dataset", (config, self.options.data)) for config in missing]
            found |= dict(zip(missing, self.workers.results(jobs, at_once), strict=True))
        lines = (f"{task}: {line}" for config, task in tasks.items() for line in found[config].info.describe())
        for line in dict.fromkeys(lines) if describe else ():
            self.say(line)
        return found

    @cached_property
    def environment(self) -> dict[str, str]:
        """Versions and hardware. Reading it also checks the device and gets the kernels ready for all workers."""
        self.say("Preparing kernels and encodings.")
        parts = min(self.cores, 4)
        jobs = [Job("compile_kernels", (part, parts)) for part in range(parts)]
        environment = self.workers.results([Job("describe_environment", (self.options.device,)), *jobs], parts)[0]
        self.workers.preload_kernels()
        return environment


def outcome_of(ending: Ending) -> Outcome:
    if ending.how == "done":
        return ending.value
    return Outcome(status="error" if ending.how == "refused" else ending.how, error=ending.value)
