"""What a reader has to know before quoting the numbers."""

from collections import Counter
from collections.abc import Iterator

from graphgauge.analysis.checks import BUSY_SHARE
from graphgauge.analysis.grouping import Peers, TaskRuns, VariantRuns
from graphgauge.config.base import is_import_path, setting_text
from graphgauge.records import Record
from graphgauge.report.collection import Collection
from graphgauge.report.formats import counted, in_sentence, listed

_LIKE_SIZES = 1.05


def study_cautions(collection: Collection) -> Iterator[str]:
    yield from collection.notes
    for noun, is_scaling in (("run", False), ("point", True)):
        if missing := sum(len(seeds) for label, seeds in collection.missing if bool(label.point) == is_scaling):
            yield f"The study is incomplete: it lacks {counted(missing, noun)}."

    records = [record for record in collection.records if record.label.point is None]
    statuses = Counter(record.outcome.status for record in records if record.outcome.status != "ok")
    if statuses:
        kinds = ", ".join(f"{count} {status}" for status, count in statuses.items())
        yield (
            f"{statuses.total()} of {counted(len(records), 'run')} did not finish ({kinds}). Means and "
            "effects cover the ok runs only, which flatters a variant that fails on its bad seeds."
        )

    timed = [record for record in records if record.outcome.status == "ok"]
    jobs = sorted({record.jobs for record in timed})
    if jobs and jobs[-1] > 1:
        sharing = str(jobs[0]) if len(jobs) == 1 else f"{jobs[0]} to {jobs[-1]}"
        yield (
            f"Timings were taken with {sharing} jobs sharing the machine, so throughput is lower and noisier "
            "than it would be alone. For timings to publish, run the study under a new name with --jobs 1."
        )
    if delayed := [share for record in timed if (share := record.outcome.waited_share or 0) > BUSY_SHARE]:
        yield (
            f"Other work held the cores: {len(delayed)} of {counted(len(timed), 'run')} waited for one, for up to "
            f"{max(delayed):.0%} of the time. Their throughput is too low, and so ratios of time are unreliable."
        )
    if len({(record.device, record.threads, *_installation(record)) for record in timed}) > 1:
        yield "The runs differ in hardware, threads or library versions, so their timings may not compare."


def _installation(record: Record) -> list[tuple[str, str]]:
    return sorted(fact for fact in record.environment.items() if not fact[0].startswith("commit"))


def task_cautions(task: TaskRuns) -> Iterator[str]:
    if modified := [variant for variant in task.variants if variant.label.recipe == "paper-modified"]:
        which = "every variant" if len(modified) == len(task.variants) > 1 else _names(modified)
        yield f"The paper's recipe was modified for {which}, so these scores do not replicate published ones."
    if unscored := [variant for variant in task.variants if len(variant.values("test_score")) < len(variant.ok)]:
        yield f"Some ok runs of {_names(unscored)} have no test score, and enter no mean score or effect."
    if len(task.peers) > 1:
        yield (
            f"The variants of {task.name} were scored on different data or by different metrics. "
            "Each is compared only with those that share both, and the others' scores are no yardstick for it."
        )
    for peers in task.peers:
        yield from _margin_stated_late(peers)
        yield from _other_code(peers)
    yield from _unequal_sizes(task)
    yield from _unfused(task)


def _margin_stated_late(peers: Peers) -> Iterator[str]:
    if peers.margin and any(run.margin_when_run != peers.margin for one in peers.variants for run in one.ok):
        yield (
            f"The margin of {peers.margin:g} was not stated before all the runs were made. "
            "A margin chosen after seeing the scores does not show equivalence."
        )


def _other_code(peers: Peers) -> Iterator[str]:
    def own_parts(variant: VariantRuns) -> set[str]:
        """A user's parts are in the code hash too, and differ on purpose."""
        model = (value for key, value in variant.config.items() if key.startswith("model."))
        return {text for text in map(setting_text, model) if is_import_path(text)}

    if (base := peers.base) is not None:
        other = [one for one in peers.variants if one.records[0].code_hash != base.records[0].code_hash]
        if other := [variant for variant in other if own_parts(variant) == own_parts(base)]:
            yield f"Other code than the base's ran {_names(other)}, so the effect includes that change of code."


def _unequal_sizes(task: TaskRuns) -> Iterator[str]:
    by_budget: dict[int, list[float]] = {}
    for variant in task.variants:
        if budget := variant.config.get("model.budget"):
            by_budget.setdefault(budget, []).extend(variant.values("params"))
    for budget, sizes in by_budget.items():
        if sizes and max(sizes) > _LIKE_SIZES * min(sizes):
            yield (
                f"Under the budget of {budget:,} parameters, the variants have {min(sizes):,.0f} to {max(sizes):,.0f}, "
                "since a width moves in steps of model.heads. Fewer heads or another budget may bring them closer."
            )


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
    return listed([in_sentence(variant.name) for variant in variants])
