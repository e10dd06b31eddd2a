"""What a reader has to know before quoting the numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from graphgauge.analysis.grouping import TaskRuns, VariantRuns
from graphgauge.records import Index, Label, Record
from graphgauge.report.formats import counted, listed


def missing_runs(records: Sequence[Record], index: Index | None) -> list[tuple[Label, list[int]]]:
    """The seeds that the study asked for and that have no record, by variant."""
    if index is None:
        return []
    done = {(record.label.version_id, record.seed) for record in records}
    absent = [(label, [seed for seed in index.seeds if (label.version_id, seed) not in done]) for label in index.labels]
    return [(label, seeds) for label, seeds in absent if seeds]


def study_cautions(records: Sequence[Record], index: Index | None) -> Iterator[str]:
    statuses = Counter(record.outcome.status for record in records if record.outcome.status != "ok")
    if statuses:
        kinds = ", ".join(f"{count} {status}" for status, count in statuses.items())
        yield (
            f"{statuses.total()} of {counted(len(records), 'run')} did not finish ({kinds}). Means and "
            "effects cover the ok runs only, which flatters a variant that fails on its bad seeds."
        )
    if index is None:
        yield "index.json is missing or damaged, so this shows the newest version of each variant on record."
    if missing := sum(len(seeds) for _, seeds in missing_runs(records, index)):
        yield f"The study is incomplete: it lacks {counted(missing, 'run')}."

    timed = [record for record in records if record.outcome.status == "ok"]
    jobs = sorted({record.jobs for record in timed})
    if jobs and jobs[-1] > 1:
        sharing = str(jobs[0]) if len(jobs) == 1 else f"{jobs[0]} to {jobs[-1]}"
        yield (
            f"Timings were taken with {sharing} jobs sharing the machine, so throughput is lower and noisier "
            "than it would be alone. For timings to publish, run the study under a new name with --jobs 1."
        )
    if len({(record.device, record.threads, *sorted(record.environment.items())) for record in timed}) > 1:
        yield "The runs differ in hardware, threads or library versions, so their timings may not compare."


def task_cautions(task: TaskRuns) -> Iterator[str]:
    if modified := [variant for variant in task.variants if variant.label.recipe == "paper-modified"]:
        which = "every variant" if len(modified) == len(task.variants) > 1 else _names(modified)
        yield f"The paper's recipe was modified for {which}, so these scores do not replicate published ones."
    if unscored := [variant for variant in task.variants if len(variant.values("test_score")) < len(variant.ok)]:
        yield f"Some ok runs of {_names(unscored)} have no test score, and enter no mean score or effect."
    yield from _unlike_the_base(task)
    yield from _unfused(task)


def _unlike_the_base(task: TaskRuns) -> Iterator[str]:
    if (base := task.base) is None:
        return
    if other := [variant for variant in task.variants if variant.metric != base.metric]:
        yield f"Scored by another metric than the base, and so not compared with it: {_names(other)}."
    if other := [variant for variant in task.variants if _data_settings(variant) != _data_settings(base)]:
        yield (
            f"The data settings of {_names(other)} differ from the base's, so an effect may reflect "
            "a different test set as well as a different model."
        )


def _data_settings(variant: VariantRuns) -> dict[str, object]:
    return {key: value for key, value in variant.config.items() if key.startswith("data.")}


def _unfused(task: TaskRuns) -> Iterator[str]:
    # An op that is unfused in every variant handicaps none of them.
    rivals = [variant.ops("reference") for variant in task.variants if variant.ops("fused")]
    handicapped: dict[str, list[VariantRuns]] = {}
    for variant in task.variants:
        unfused = variant.ops("reference")
        if any(unfused - unfused_in_rival for unfused_in_rival in rivals):
            handicapped.setdefault(listed(sorted(unfused)), []).append(variant)
    for ops, variants in handicapped.items():
        yield (
            f"In {_names(variants)}, {ops} ran unfused, while other variants ran fused kernels. "
            "The gap in throughput and memory measures the implementation as well as the method."
        )
    fell_back = [
        variant for variant in task.variants if variant.ops("reference") and variant.config["backend"] == "fused"
    ]
    if fell_back and not rivals:
        yield "The fused back end was requested, but every op ran on the reference path."


def _names(variants: list[VariantRuns]) -> str:
    return listed([variant.name for variant in variants])
