"""The figures of one search: its history, which keys mattered, and its Pareto front."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import optuna
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.stats import rankdata

from graphgauge.report.formats import counted, direction, metric_name
from graphgauge.report.sheet import LINE_HEIGHT, Plot, Sheet, house_style, text_width
from graphgauge.report.styles import Style
from graphgauge.report.tuning_tables import COST_LABELS, Searched
from graphgauge.studies.tuning import sampling
from graphgauge.studies.tuning.stored import Trial

_FEW_TRIALS = 20
_GREY = "#999999"
_MARKS = {"pruned": Style(_GREY, "x", ""), "recipe": Style("#222222", "D", ""), "failed": Style("#b03a00", "v", "")}


def importances(searched: Searched) -> dict[str, float]:
    """Each key's share by fANOVA, largest first. It is of the trials' ranks, so that pruned and failed trials count,
    and one wild score does not decide it."""
    trials = searched.ranked + [trial for trial in searched.trials if trial.has_failed]
    standings = [(trial.epochs, trial.val_score) if trial.val_score is not None else None for trial in trials]
    places = [place for place, (_, equals) in enumerate(itertools.groupby(standings)) for _ in equals]
    if len(set(places)) < 2:
        return {}
    params, space = searched.journal.params(), sampling.distributions(searched.search)
    with sampling.quiet_optuna(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        study = optuna.create_study()
        study.add_trials(
            optuna.trial.create_trial(params=params[trial.number], distributions=space, value=rank)
            for trial, rank in zip(trials, rankdata(places), strict=True)
        )
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=32, max_depth=6, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _mark(sheet: Sheet, style: Style, x: Sequence[Any], y: Sequence[Any], **look: Any) -> None:
    sheet.axes.plot(x, y, linestyle="", marker=style.marker, color=style.colour, markersize=5, **look)


def _score_axis(sheet: Sheet, searched: Searched, trials: Sequence[Trial]) -> list[float]:
    """Scales the axis to the bulk of the trials, and returns their scores with the far worse ones at its edge."""
    search, sign = searched.search, -1 if searched.search.higher_is_better else 1
    losses = sign * np.array([trial.val_score for trial in trials])
    best, upper_quartile = np.percentile(losses, [0, 75])
    scores = sign * np.minimum(losses, best + 4 * (upper_quartile - best) if upper_quartile > best else np.inf)
    if (scores != sign * losses).any():
        edge = scores.min() if search.higher_is_better else scores.max()
        sheet.axes.axhline(edge, color=_GREY, linestyle=":", linewidth=1)
        sheet.axes.annotate(
            "or worse", (1, edge), (0, 5), ("axes fraction", "data"), "offset points", ha="right", size=8
        )
    sheet.label_y(f"validation {metric_name(search.metric)} ({direction(search.higher_is_better)})")
    return scores.tolist()


def _history(searched: Searched, colour: str) -> Plot:
    search, trials = searched.search, sorted(searched.ranked, key=lambda trial: trial.number)
    failed = [trial.number for trial in searched.trials if trial.has_failed]
    kinds = ["recipe" if trial.is_recipe else "whole" if trial.status == "ok" else "pruned" for trial in trials]
    marks = {"whole": Style(colour, "o", "")} | _MARKS
    key = {name: style for name, style in marks.items() if name in kinds or (name == "failed" and failed)}
    sheet = Sheet(f"{search.title}: trials", key | {"best so far": Style(colour, "", "-")})
    scores = _score_axis(sheet, searched, trials)
    for name in key.keys() & set(kinds):
        shown = [(t.number, score) for t, score, kind in zip(trials, scores, kinds, strict=True) if kind == name]
        _mark(sheet, marks[name], *zip(*shown, strict=True), zorder=3)
    _mark(sheet, marks["failed"], failed, [0.03] * len(failed), transform=sheet.axes.get_xaxis_transform())
    if whole := {trial.number: score for trial, score in zip(trials, scores, strict=True) if trial.status == "ok"}:
        best = list(itertools.accumulate(whole.values(), max if search.higher_is_better else min))
        last = max(trial.number for trial in searched.trials)
        sheet.axes.step([*whole, last], [*best, best[-1]], where="post", color=colour, linewidth=1.2)
    sheet.axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    sheet.label_x("trial")
    return sheet.plot("history", "tuning")


def _importance(searched: Searched, shares: dict[str, float], colour: str) -> Plot:
    left, height = min(max(map(text_width, shares)) + 0.25, 3.2), (LINE_HEIGHT + 0.15) * len(shares)
    sheet = Sheet(f"{searched.search.title}: which settings mattered", {}, left=left, height=height)
    axes = sheet.axes
    axes.barh(range(len(shares)), list(shares.values()), color=colour, height=0.6)
    axes.set_yticks(range(len(shares)), list(shares), fontsize=10)
    axes.invert_yaxis()
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    count = len(searched.ranked)
    sheet.label_x(f"importance, from {counted(count, 'scored trial')}{': too few to rely on' * (count < _FEW_TRIALS)}")
    return sheet.plot("importance", "tuning")


def _front(searched: Searched, field: str, colour: str) -> Plot:
    search, trials = searched.search, searched.ranked
    key = {"Pareto front": Style(colour, "o", "-"), "other trials": Style(_GREY, "o", "")}
    recipe = [trial for trial in trials if trial.is_recipe]
    key |= {"recipe": _MARKS["recipe"]} if recipe else {}
    sheet = Sheet(f"{search.title}: score against {search.against}", key)
    scores = dict(zip((trial.number for trial in trials), _score_axis(sheet, searched, trials), strict=True))

    def points(chosen: Sequence[Trial]) -> tuple[list[float], list[float]]:
        return [getattr(trial, field) for trial in chosen], [scores[trial.number] for trial in chosen]

    _mark(sheet, key["other trials"], *points(trials))
    sheet.axes.step(*points(searched.front), where="pre", color=colour, marker="o", linewidth=1.2)
    _mark(sheet, _MARKS["recipe"], *points(recipe))
    for trial, point in zip(searched.front, zip(*points(searched.front), strict=True), strict=True):
        sheet.axes.annotate(str(trial.number), point, xytext=(4, 4), textcoords="offset points", fontsize=8)
    sheet.axes.set_xlim(0, 1.08 * max(points(trials)[0]) or 1)
    sheet.axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    sheet.axes.xaxis.set_major_formatter("{x:,g}")
    sheet.label_x(COST_LABELS[field])
    return sheet.plot("pareto", "tuning")


def _plots(searched: Searched, colour: str) -> Iterator[Plot]:
    yield _history(searched, colour)
    if shares := importances(searched):
        yield _importance(searched, shares, colour)
    if field := searched.search.cost_field:
        yield _front(searched, field, colour)


def draw_search(searched: Searched, colour: str) -> list[Plot]:
    with house_style():
        return list(_plots(searched, colour)) if searched.ranked else []
