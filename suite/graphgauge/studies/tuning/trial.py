"""One trial, in a worker process of its own. It is scored on the validation split alone."""

import math
from pathlib import Path

from graphgauge.data.datasets import Dataset
from graphgauge.records import Epoch, Outcome
from graphgauge.studies import jobs
from graphgauge.studies.tuning.journal import Journal
from graphgauge.studies.tuning.stored import Search, Trial
from graphgauge.training.loop import Listener

REPORTS = 25  # at most, in a trial: each is a write that every other worker has to read


def run_trial(search: Search, trial: Trial, dataset: Dataset, folder: Path, device: str, listener: Listener) -> Outcome:
    journal, seed = Journal(search, folder), search.trial_seed
    journal.attempts()  # read now, or the journal would count as the model's memory
    config = jobs.rehearse(search.config_with(trial.settings), dataset, [seed]).config
    trainer = jobs.trainer_for(config, dataset, seed, device, journal.checkpoint_path(trial))
    best, every = max if search.higher_is_better else min, math.ceil(search.epochs / REPORTS)

    def report(epoch: int) -> bool:
        if is_due := epoch % every == 0 and epoch < search.epochs:
            journal.report(trial, epoch, best(row["val_score"] for row in trainer.progress.epochs[:epoch]))
        return is_due

    def should_stop(row: Epoch) -> bool:
        return report(row.epoch) and journal.should_prune(trial)

    for row in trainer.progress.epochs:  # from an interrupted trial's checkpoint
        report(row["epoch"])
    return trainer.validate(listener, should_stop)
