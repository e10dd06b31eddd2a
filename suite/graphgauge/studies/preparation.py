"""What comes before any run: packed datasets, checked devices, compiled kernels and a rehearsal of each variant."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from rich.console import Console

from graphgauge.config import DataConfig
from graphgauge.data import datasets
from graphgauge.records import Outcome
from graphgauge.studies import estimates, headroom
from graphgauge.studies.grid import Variant
from graphgauge.studies.machine import usable_cores
from graphgauge.studies.options import Options
from graphgauge.studies.progress import say
from graphgauge.studies.workers import Ending, Job, Workers

Prepared = Mapping[DataConfig, datasets.Dataset]


class Preparation:
    def __init__(self, options: Options, workers: Workers, console: Console) -> None:
        self.options, self.workers, self.console, self.cores = options, workers, console, usable_cores()
        self._said: set[str] = set()

    def say(self, line: str) -> None:
        say(self.console, line)

    def say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self.say(line)

    def datasets(self, variants: Iterable[Variant], at_once: int, describe: bool) -> dict[DataConfig, datasets.Dataset]:
        tasks = {}
        for variant in variants:
            variant.config.require_device(self.options.device)
            tasks[variant.config.data] = variant.task
        found = {config: dataset for config in tasks if (dataset := datasets.find(config, self.options.data))}
        if missing := [config for config in tasks if config not in found]:
            self.say(f"Preparing {', '.join(dict.fromkeys(tasks[config] for config in missing))}.")
            jobs = [Job("prepare_dataset", (config, self.options.data)) for config in missing]
            found |= dict(zip(missing, self.workers.results(jobs, at_once), strict=True))
        lines = (f"{task}: {line}" for config, task in tasks.items() for line in found[config].info.describe())
        for line in lines if describe else ():
            self.say_once(line)
        return found

    def rehearse(self, due: Sequence[tuple[Variant, Sequence[int]]], prepared: Prepared) -> list[Ending]:
        """How preparing each variant for its seeds ended. A refusal stops the whole study."""
        self._require_fit([variant for variant, _ in due], prepared)
        if not self.options.slurm:
            _ = self.environments
        at_once, endings = min(self.cores, len(due)), {}
        jobs = [Job("rehearse", (v.config, prepared[v.config.data], seeds), self.cores // at_once) for v, seeds in due]
        for position, ending in self._crowding_excused(jobs, at_once):
            if ending.how == "refused":
                raise due[position][0].refusal(ending.value)
            endings[position] = ending
        return [endings[position] for position in range(len(due))]

    def _crowding_excused(self, jobs: list[Job], at_once: int) -> Iterator[tuple[int, Ending]]:
        """Like `Workers.run`, but a job that runs out of memory beside others is tried again alone."""
        crowded = []
        for number, ending in self.workers.run(jobs, at_once):
            if ending.how == "oom" and at_once > 1:
                crowded.append(number)
            else:
                yield number, ending
        for position, ending in self.workers.run([jobs[number] for number in crowded], 1):
            yield crowded[position], ending

    def _require_fit(self, variants: Iterable[Variant], prepared: Prepared) -> None:
        """Refuses the first variant that cannot fit, before anything is computed for it."""
        if self.options.ignore_estimates:
            return
        for variant in variants:
            info = prepared[variant.config.data].info
            if problem := estimates.misfit(variant.config, info, self.options.device, self._memory_mb):
                raise variant.refusal(problem)

    def _memory_mb(self) -> float | None:
        """What a run's tensors have to fit into. Of a cluster's nodes, only what was asked for is known."""
        if slurm := self.options.slurm:
            return slurm.memory if self.options.device == "cpu" else None
        return headroom.usable_memory_mb() if self.options.device == "cpu" else max(self._cards.values())

    @cached_property
    def _cards(self) -> dict[str, float]:
        return self.workers.results([Job("find_gpus", (self.options.device,))], 1)[0]

    @property
    def devices(self) -> list[str]:
        """For `cuda`, every visible GPU."""
        return ["cpu"] if self.options.device == "cpu" else list(self._cards)

    @cached_property
    def environments(self) -> dict[str, dict[str, str]]:
        """Versions and hardware, by device. Reading it also gets the kernels ready for all workers."""
        self.say("Preparing kernels and encodings.")
        at_once, on_cpu = min(self.cores, 4), self.options.device == "cpu"
        jobs = [Job("describe_environment", (device,)) for device in self.devices]
        jobs += [Job("compile_kernels", (part, at_once)) for part in range(at_once) if on_cpu]
        found = dict(zip(self.devices, self.workers.results(jobs, at_once), strict=False))
        if on_cpu:
            self.workers.preload_kernels()
        return found

    @property
    def environment(self) -> dict[str, str]:
        return self.environments[self.devices[0]]


def outcome_of(ending: Ending) -> Outcome:
    if ending.how == "done":
        return ending.value
    status = "error" if ending.how == "refused" else ending.how
    return Outcome(status=status, error=ending.value, is_transient=ending.is_transient)
