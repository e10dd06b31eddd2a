"""Records as training leaves them, made without training."""

import numpy as np

from graphgauge.analysis.comparisons import compare_tasks
from graphgauge.identity import digest
from graphgauge.predictions import Predictions
from graphgauge.records import Epoch, Index, Label, Outcome, Record
from graphgauge.report.tables import summary_table
from graphgauge.results import Results

CONFIG = {
    "backend": "fused",
    "data.source": "zinc",
    "data.kind": "regression",
    "data.limit": None,
    "model.attention": "dense",
    "model.encodings": ["rwse"],
    "model.local": "gine",
    "model.width": 64,
    "train.epochs": 20,
    "train.lr": 0.001,
}
ENVIRONMENT = {"graphgauge": "0.1.0", "python": "3.12.3", "torch": "2.13.0", "cpu": "Example CPU, 8 cores"}
MEASURED = {
    "constant_score": 1.5,
    "targets_scored": 1,
    "best_epoch": 18,
    "params": 423_717,
    "graphs_per_s": 1000.0,
    "nodes_per_s": 23_000.0,
    "peak_memory_mb": 200.0,
    "process_peak_mb": 700.0,
    "warmup_s": 1.5,
    "train_s": 200.0,
    "eval_s": 12.0,
    "ops": {"attention": "fused", "aggregate": "fused"},
}


def fake_record(
    variant="gps",
    seed=0,
    score=0.2,
    *,
    task="zinc",
    base="gps",
    status="ok",
    varied=None,
    config=None,
    **fields,
):
    """`fields` are any other fields of the record, its label or its outcome."""
    varied = varied or {}
    metric = fields.get("metric", "mae")
    label = {
        "task": task,
        "model": "gps",
        "variant": variant,
        "is_base": variant == base,
        "varied": varied,
        "recipe": "paper",
        "version_id": digest(task, variant),
        "point": None,
        "levels": {},
        "margin": None,
    }
    outcome = {"status": status}
    if status == "ok":
        outcome |= MEASURED | dict.fromkeys(["train_score", "val_score", "test_score"], score)
    config = CONFIG | {key: value for key, value in varied.items() if value is not None} | (config or {})
    record = {
        "run_id": digest(task, variant, seed),
        "cell_id": digest("cell", task, variant, seed),
        "study": "ablation",
        "seed": seed,
        "split": 0,
        "config": config,
        "data_hash": digest(task, [item for item in config.items() if item[0].startswith("data.")]),
        "code_hash": digest("code"),
        "metric": metric,
        "higher_is_better": metric not in ("mae", "rmse"),
        "device": "cpu",
        "threads": 1,
        "jobs": 1,
        "preprocess_s": 3.5,
        "finished": "2025-03-01T12:00:00+00:00",
        "environment": ENVIRONMENT,
        "margin_when_run": fields.get("margin"),
    }
    for name, value in fields.items():
        (label if name in label else record if name in record else outcome)[name] = value
    assert outcome.keys() <= Outcome.model_fields.keys()
    return Record(**record, label=Label(**label), outcome=Outcome(**outcome))


def fake_variant(variant, scores, **fields):
    """A run per score, on seeds 0, 1, ... A score of None is a run that diverged."""
    failure = {"status": "diverged", "error": "The loss became nan in epoch 3."}
    return [
        fake_record(variant, seed, score, **(fields | (failure if score is None else {})))
        for seed, score in enumerate(scores)
    ]


def fake_predictor(variant, errors, **fields):
    """A run for each row of `errors`, [seeds, test graphs], with its predictions and their MAE."""
    records = []
    for seed, row in enumerate(np.asarray(errors, float)):
        predictions = Predictions(np.arange(len(row)), np.zeros((len(row), 1)), row[:, None])
        records.append(fake_record(variant, seed, np.abs(row).mean(), test_predictions=predictions.encode(), **fields))
    return records


def summary_of(records):
    return summary_table(compare_tasks(records))


def fake_epochs(val_scores, train_losses=None):
    losses = val_scores if train_losses is None else train_losses
    return [
        Epoch(epoch=number, lr=1e-3, train_loss=loss, val_loss=loss, val_score=score, train_s=10, eval_s=0.6)
        for number, (score, loss) in enumerate(zip(val_scores, losses, strict=True), start=1)
    ]


def fake_ablation(final_scores, *, seeds=3, epochs=20, start=1.2, **fields):
    """Noisy runs that learn from `start` to each variant's final score. The first variant is the base."""
    random = np.random.default_rng(0)
    remaining = np.exp(-6 * np.arange(1, epochs + 1) / epochs)
    records = []
    for variant, final in final_scores.items():
        speed, memory = random.uniform(600, 2400), random.uniform(80, 300)
        for seed in range(seeds):
            score = final + random.normal(0, 0.006)
            noise = random.normal(0, 0.004 + 0.04 * remaining)
            losses = 0.7 * score * (1 + 4 * remaining) + noise / 4
            losses[0] *= 300  # an untrained model's first steps
            measured = {
                "base": next(iter(final_scores)),
                "graphs_per_s": speed * random.uniform(0.97, 1.03),
                "peak_memory_mb": memory * random.uniform(0.99, 1.01),
                "epochs": fake_epochs(score + (start - score) * remaining + noise, losses),
            }
            records.append(fake_record(variant, seed, score, **(measured | fields)))
    return records


def fake_results(folder, records, *, planned=(), description=""):
    """A results folder whose index also asks for the `planned` records, which are not written."""
    results = Results(folder)
    for record in records:
        results.write_record(record)
    asked = [*records, *planned]
    index = Index(
        study=asked[0].study,
        description=description,
        threads=1,
        seeds=sorted({record.seed for record in asked}),
        labels=list({record.label.version_id: record.label for record in asked}.values()),
    )
    results.write_index(index)
    return results
