"""The tidy tables: a row for each run, epoch, variant, comparison or factorial term."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from graphgauge.analysis.comparisons import Comparison, Comparisons
from graphgauge.analysis.effects import Effect, cost_ratio
from graphgauge.analysis.factorial import Term, levels_text
from graphgauge.analysis.grouping import Peers, VariantRuns
from graphgauge.analysis.intervals import mean, sample_std
from graphgauge.config.base import setting_text
from graphgauge.records import Record

# Each column's type is declared, so that it does not depend on which runs happened to fail.
_TEXT, _INTEGER, _NUMBER, _FLAG = "object", "Int64", "float64", "boolean"

_RUN_COLUMNS = {
    **dict.fromkeys(["run_id", "study", "task", "model", "variant"], _TEXT),
    **dict.fromkeys(["seed", "split"], _INTEGER),
    **dict.fromkeys(["recipe", "status", "error", "metric"], _TEXT),
    **dict.fromkeys(["train_score", "val_score", "test_score"], _NUMBER),
    **dict.fromkeys(["best_epoch", "params"], _INTEGER),
    **dict.fromkeys(["graphs_per_s", "nodes_per_s", "peak_memory_mb", "process_peak_mb"], _NUMBER),
    **dict.fromkeys(["preprocess_s", "train_s"], _NUMBER),
    "device": _TEXT,
    **dict.fromkeys(["threads", "jobs"], _INTEGER),
    "backend": _TEXT,
    "constant_score": _NUMBER,
    "targets_scored": _INTEGER,
    **dict.fromkeys(["eval_s", "warmup_s", "nvml_peak_mb"], _NUMBER),
    **dict.fromkeys(["backend_requested", "fused_ops", "reference_ops"], _TEXT),
}

_EPOCH_COLUMNS = {
    **dict.fromkeys(["run_id", "study", "task", "model", "variant"], _TEXT),
    **dict.fromkeys(["seed", "split"], _INTEGER),
    **dict.fromkeys(["status", "metric"], _TEXT),
    "epoch": _INTEGER,
    **dict.fromkeys(["lr", "train_loss", "val_loss", "val_score", "train_s", "eval_s"], _NUMBER),
}

_TEST_COLUMNS = {"task": _TEXT, "data": _TEXT, "metric": _TEXT, "higher_is_better": _FLAG}
_TERM_COLUMNS = {"term": _TEXT, "factors": _INTEGER, "levels": _TEXT, "base_levels": _TEXT}

_EFFECT_COLUMNS = {
    "pairs": _INTEGER,
    **dict.fromkeys(["effect", "effect_low", "effect_high"], _NUMBER),
    "verdict": _TEXT,
    **dict.fromkeys(["seeds_needed", "comparisons"], _INTEGER),
    **dict.fromkeys(["margin", "test_set_low", "test_set_high"], _NUMBER),
    "test_examples": _INTEGER,
}

_RATIOS = {"throughput_ratio": "graphs_per_s", "time_ratio": "train_s", "memory_ratio": "peak_memory_mb"}
_COMPARISON_COLUMNS = {"base": _TEXT, **_EFFECT_COLUMNS, **dict.fromkeys(_RATIOS, _NUMBER)}

_SUMMARY_COLUMNS = {
    **dict.fromkeys(["study", "task", "model", "variant"], _TEXT),
    "is_base": _FLAG,
    **dict.fromkeys(["recipe", "metric"], _TEXT),
    "higher_is_better": _FLAG,
    **dict.fromkeys(["runs_ok", "runs_failed", "runs_skipped"], _INTEGER),
    **dict.fromkeys(["train_mean", "train_std", "val_mean", "val_std", "test_mean", "test_std"], _NUMBER),
    "constant_score": _NUMBER,
    "params": _INTEGER,
    **dict.fromkeys(["graphs_per_s", "nodes_per_s", "peak_memory_mb", "process_peak_mb", "train_s"], _NUMBER),
    "jobs": _INTEGER,
    **dict.fromkeys(["backend", "reference_ops", "data"], _TEXT),
    **_COMPARISON_COLUMNS,
}

_AVERAGED = ("constant_score", "graphs_per_s", "nodes_per_s", "peak_memory_mb", "process_peak_mb", "train_s")


def runs_table(records: Sequence[Record]) -> pd.DataFrame:
    details = [{f"details.{name}": value for name, value in run.outcome.details.items()} for run in records]
    table = _table([_run_row(record) for record in records], _RUN_COLUMNS)
    return _extended(_extended(table, details), [_varied(record) for record in records])


def epochs_table(records: Sequence[Record]) -> pd.DataFrame:
    rows = []
    for record in records:
        run = _identity(record) | {"status": record.outcome.status}
        rows += [run | vars(epoch) for epoch in record.outcome.epochs]
    return _table(rows, _EPOCH_COLUMNS)


def summary_table(tasks: Sequence[Comparisons]) -> pd.DataFrame:
    rows, varied = [], []
    for comparisons in tasks:
        for variant in comparisons.task.variants:
            peers, comparison = comparisons.peers_of[variant], comparisons.with_base.get(variant)
            row = _variant_row(variant) | _test(peers) | {"is_base": variant is peers.base}
            rows.append(row | (_comparison(comparison) if comparison else {}))
            varied.append(_varied(variant.records[0]))
    return _extended(_table(rows, _SUMMARY_COLUMNS), varied)


def comparisons_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    rows = [
        _test(one.peers) | _comparison(one) | {"variant": one.variant.name, "runs_failed": one.runs_failed}
        for one in comparisons
    ]
    return _table(rows, _TEST_COLUMNS | {"variant": _TEXT} | _COMPARISON_COLUMNS | {"runs_failed": _INTEGER})


def factorial_table(tasks: Sequence[Comparisons]) -> pd.DataFrame:
    rows = [
        _test(peers) | _term(term) | _effect(effect)
        for comparisons in tasks
        for peers, term, effect in comparisons.factorial
    ]
    return _table(rows, _TEST_COLUMNS | _TERM_COLUMNS | _EFFECT_COLUMNS)


def _term(term: Term) -> dict[str, Any]:
    levels = {"levels": levels_text(term.levels), "base_levels": levels_text(term.base_levels)}
    return {"term": term.name, "factors": len(term.levels)} | levels


def _identity(record: Record) -> dict[str, Any]:
    return vars(record) | vars(record.label)


def _run_row(record: Record) -> dict[str, Any]:
    ops = record.outcome.ops
    return {
        **_identity(record),
        **vars(record.outcome),
        "backend": _backend_used(record),
        "backend_requested": record.config["backend"],
        "fused_ops": _joined(op for op in ops if ops[op] == "fused"),
        "reference_ops": _joined(op for op in ops if ops[op] == "reference"),
    }


def _backend_used(record: Record) -> str:
    """Asking for `fused` on a device without kernels runs the reference path."""
    return "reference" if set(record.outcome.ops.values()) == {"reference"} else record.config["backend"]


def _variant_row(variant: VariantRuns) -> dict[str, Any]:
    skipped = sum(record.outcome.status == "skipped" for record in variant.records)
    params = mean(variant.values("params"))
    row = {
        **_identity(variant.records[0]),
        "runs_ok": len(variant.ok),
        "runs_failed": len(variant.records) - len(variant.ok) - skipped,
        "runs_skipped": skipped,
        **{field: mean(variant.values(field)) for field in _AVERAGED},
        "params": None if params is None else round(params),
        "jobs": max((record.jobs for record in variant.ok), default=None),
        "backend": _joined(map(_backend_used, variant.ok)),
        "reference_ops": _joined(variant.ops("reference")),
    }
    for part in ("train", "val", "test"):
        scores = variant.values(f"{part}_score")
        row |= {f"{part}_mean": mean(scores), f"{part}_std": sample_std(scores)}
    return row


def _test(peers: Peers) -> dict[str, Any]:
    first = peers.variants[0]
    scoring = {"metric": first.metric, "higher_is_better": first.higher_is_better, "margin": peers.margin}
    return {"task": first.label.task, "data": peers.data or None} | scoring


def _comparison(comparison: Comparison) -> dict[str, Any]:
    ratios = {name: cost_ratio(comparison.variant, comparison.base, field) for name, field in _RATIOS.items()}
    return {"base": comparison.base.name} | ratios | _effect(comparison.effect)


def _effect(effect: Effect | None) -> dict[str, Any]:
    if effect is None:
        return {"pairs": 0}
    row = vars(effect) | {"effect": effect.change, "comparisons": effect.standard.comparisons}
    for name, interval in (("effect", effect.interval), ("test_set", effect.test_set_interval)):
        row |= {f"{name}_low": interval.low, f"{name}_high": interval.high} if interval else {}
    return row


def _varied(record: Record) -> dict[str, Any]:
    """A key that does not apply stays empty, unlike one that is set to none, such as `train.clip_norm`."""
    cells = {}
    for key, value in record.label.varied.items():
        does_not_apply = value is None and key not in record.config
        cells[key] = value if does_not_apply or isinstance(value, int | float) else setting_text(value)
    return cells


def _joined(names: Iterable[str]) -> str | None:
    return "+".join(sorted(set(names))) or None


def _table(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series([row.get(name) for row in rows], dtype=dtype) for name, dtype in columns.items()}
    )


def _extended(table: pd.DataFrame, rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """With a column for each key of `rows`, except those it has already, such as `model` and `backend`."""
    names = dict.fromkeys(name for row in rows for name in row if name not in table)
    columns = {name: _dtype_of(row.get(name) for row in rows) for name in names}
    return pd.concat([table, _table(rows, columns)], axis="columns") if columns else table


def _dtype_of(values: Iterable[Any]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return _FLAG
    if kinds == {int}:
        return _INTEGER
    return _NUMBER if kinds <= {int, float} else _TEXT
