"""The tuning part of the page: a section for each search, from `tuning.json` and the journals alone."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphgauge.config.base import setting_text
from graphgauge.records import Index
from graphgauge.report.formats import ScoreFormat, amount, counted, listed, metric_name
from graphgauge.report.sheet import Plot
from graphgauge.report.styles import COLOURS, Style
from graphgauge.report.tuning_tables import COST_LABELS, Searched, searches_in
from graphgauge.results import Results
from graphgauge.spaces import dimension_text
from graphgauge.studies.tuning.stored import Trial, seconds_spent
from graphgauge.studies.tuning.winners import tuned_name


@dataclass(frozen=True)
class TuningSection:
    heading: str
    findings: list[str]
    cautions: list[str]
    method: str
    settings: list[list[str]]  # a row for each key: its space, the recipe's value and the winner's
    front: list[list[str]]  # the first row has the headings
    failures: list[Trial]
    plots: list[Plot]


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else setting_text(value)


def settings_text(trial: Trial) -> str:
    return " ".join(f"{key}={_value(value)}" for key, value in trial.settings.items())


def _duration(seconds: float) -> str:
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * pair[0] or pair[0] == 1)
    return f"{amount(seconds / size)} {unit}"


def findings(searched: Searched) -> Iterator[str]:
    search, winner, recipe = searched.search, searched.winner, searched.recipe
    counts = Counter("failed" if trial.has_failed else trial.status for trial in searched.trials)
    kinds = listed([f"{count} {'whole' if status == 'ok' else status}" for status, count in counts.items()] or ["none"])
    spent = _duration(seconds_spent(searched.journal.attempts()))
    yield f"{counted(len(searched.trials), 'trial')} in {spent}: {kinds}."
    saved, whole = searched.epochs_saved()
    if saved:
        yield f"Pruning saved {saved:,} of {whole:,} epochs ({saved / whole:.0%})."
    if winner is None:
        return
    shown = ScoreFormat.fitting([winner.val_score]).plain
    score = f"validation {metric_name(search.metric)} {shown(winner.val_score)}"
    if winner.is_recipe:
        yield f"No trial beat the untuned recipe, which has {score}."
    else:
        rival = f", against the recipe's {shown(recipe.val_score)}" if recipe and recipe.status == "ok" else ""
        yield f"Trial {winner.number} wins with {score}{rival}. As the best of many, that score is optimistic."
    if searched.front:
        yield f"The Pareto front against {search.against} holds {counted(len(searched.front), 'trial')}."


def cautions(searched: Searched, index: Index | None) -> Iterator[str]:
    search = searched.search
    if not searched.journal.path.exists():
        yield f"The journal of this search, tuning/{searched.journal.path.name}, is missing."
    elif index is None or {label.version_id for label in index.labels} != set(searched.index.versions):
        yield "This search is unfinished, or the folder's runs are another command's: they are not its retraining."
    elif searched.winner is None:
        yield "No trial finished, so this variant was run with its untuned recipe."
    if (tested := len(searched.index.tested.get(search.title, []))) > 1:
        yield (
            f"{tested} different winners have been scored on the test split in this folder. "
            "If their test scores guided the later searches, the last one's is optimistic."
        )
    if index and any(seed % search.splits for seed in index.seeds):
        yield (
            f"The settings were chosen on the first of {search.splits} splits, and some seeds use the others, whose "
            "test examples may have been its validation examples. Their scores can be optimistic."
        )
    elif search.splits > 1:
        yield f"Of the task's {search.splits} splits, tuning and retraining use only the first."


def _method(searched: Searched) -> str:
    search = searched.search
    limits = [search.trials and counted(search.trials, "trial"), search.seconds and _duration(search.seconds)]
    pruning = "no pruning" if search.prune_after is None else f"median pruning from epoch {search.prune_after}"
    return (
        f"Budget: {' or '.join(limit for limit in limits if limit)}. TPE sampling with seed {search.seed}, {pruning}. "
        f"Each trial trains for up to {counted(search.epochs, 'epoch')} with seed {search.trial_seed}, and is scored "
        f"on the validation split alone. Journal: tuning/{searched.journal.path.name}."
    )


def _settings(searched: Searched) -> Iterator[list[str]]:
    search, won = searched.search, searched.winner.settings if searched.winner else {}
    recipe = search.config
    for key, dimension in search.space.items():
        yield [key, dimension_text(dimension), *(_value(of[key]) if key in of else "" for of in (recipe, won))]


def front_rows(searched: Searched) -> list[list[str]]:
    if not (field := searched.search.cost_field) or not searched.front:
        return []
    shown = ScoreFormat.fitting(trial.val_score for trial in searched.front).plain
    return [
        ["trial", f"validation {metric_name(searched.search.metric)}", COST_LABELS[field], "settings"],
        *([str(t.number), shown(t.val_score), amount(getattr(t, field)), settings_text(t)] for t in searched.front),
    ]


def tuning_sections(folder: Path, styles: Mapping[str, Style]) -> list[TuningSection]:
    if not (searches := searches_in(folder)):
        return []
    from graphgauge.report.tuning_plots import draw_search

    index, sections = Results(folder).index(), []
    for searched in searches:
        name = searched.search.variant
        style = styles.get(tuned_name(name)) or styles.get(name)
        section = TuningSection(
            heading=f"Tuning {name} on {searched.search.task}",
            findings=list(findings(searched)),
            cautions=list(cautions(searched, index)),
            method=_method(searched),
            settings=list(_settings(searched)),
            front=front_rows(searched),
            failures=[trial for trial in searched.trials if trial.has_failed],
            plots=draw_search(searched, style.colour if style else COLOURS[0]),
        )
        sections.append(section)
    return sections
