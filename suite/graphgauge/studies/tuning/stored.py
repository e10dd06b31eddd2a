"""What tuning leaves on disk: `tuning.json`, which lists the searches, and the trials in each search's journal."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from graphgauge.config import Config
from graphgauge.identity import digest
from graphgauge.records import FORMAT_VERSION, Status
from graphgauge.registry import Cost
from graphgauge.spaces import Space

# Trials that differ in any of these are never pooled. The values are how a message names each.
IDENTITY = {
    "config": "the fixed settings",
    "space": "the search space",
    "against": "the objective",
    "prune_after": "the pruning",
    "seed": "the search's seed",
    "data_hash": "the data",
    "code_hash": "the code",
    "device": "the device",
    "threads": "the thread count",
}


class Search(BaseModel):
    """One variant of one task, searched on one state of the data and the code."""

    id: str = ""  # names its journal. It is stored, so that a later version finds it whatever that one hashes
    task: str
    variant: str
    config: dict[str, Any]  # the recipe, as dotted keys: also those that only some trials read
    space: Space
    metric: str
    higher_is_better: bool
    against: Cost | None
    prune_after: int | None  # epochs; None: no pruning
    seed: int  # the sampler's
    trial_seed: int  # what every trial trains with
    splits: int  # of the task; trials use the first
    plugins: list[str]  # the user's own code that any trial may run
    data_hash: str
    code_hash: str
    device: str  # its type
    threads: int
    trials: int | None  # the budget, which can grow without starting anew
    seconds: float | None

    def model_post_init(self, _: Any) -> None:
        # The sampler draws keys in order, and digest would sort them.
        self.id = self.id or digest(self.task, self.model_dump(mode="json", include={*IDENTITY}), list(self.space))

    @property
    def title(self) -> str:
        return f"{self.task} / {self.variant}"

    @property
    def epochs(self) -> int:
        return self.config["train.epochs"]

    @property
    def cost_field(self) -> str | None:
        """The field of a trial that is the second objective."""
        if self.against == "throughput":
            is_one_graph = self.config["data.level"] == "node" and not self.config["data.inductive"]
            return "nodes_per_s" if is_one_graph else "graphs_per_s"
        return self.against and "peak_memory_mb"

    def config_with(self, settings: dict[str, Any]) -> Config:
        return Config.from_settings(self.config | settings)


class Trial(BaseModel):
    """The user attributes of an Optuna trial. None means not measured."""

    model_config = ConfigDict(frozen=True)

    number: int  # Optuna's
    slot: int  # its place in the budget. A trial that takes over from an interrupted one has the same
    settings: dict[str, Any]  # those of the drawn values that its model reads
    is_recipe: bool
    host: str
    hardware: str
    started: float  # Unix time
    last_seen: float
    status: Status | Literal["running", "pruned", "interrupted"] = "running"
    error: str | None = None
    val_score: float | None = None  # the best of its epochs
    best_epoch: int | None = None
    epochs: int | None = None  # that it ran
    params: int | None = None
    graphs_per_s: float | None = None
    nodes_per_s: float | None = None
    peak_memory_mb: float | None = None

    @property
    def has_failed(self) -> bool:
        return self.status not in ("ok", "running", "pruned", "interrupted")


class TuningIndex(BaseModel):
    """The searches that the latest command asked for. Any other journal is superseded: kept, but not shown."""

    format: int = FORMAT_VERSION
    searches: list[Search]
    # By title, the winners that went on to the test split, over all commands: a hash of each one's settings.
    tested: dict[str, list[str]] = {}
    versions: list[str] = []  # the version ids of the runs that retrain the winners; empty until there are winners


def index_path(folder: Path) -> Path:
    return folder / "tuning.json"


def best_path(folder: Path) -> Path:
    """The study that retrains the winners."""
    return folder / "best.yaml"


def ranked(search: Search, trials: Iterable[Trial]) -> list[Trial]:
    """Those that have a score, best first: whole ones, then pruned ones by how far they got."""
    sign = -1 if search.higher_is_better else 1
    scored = [trial for trial in trials if trial.val_score is not None]
    return sorted(scored, key=lambda t: (-(t.epochs or 0), sign * (t.val_score or 0), _loss(search, t), t.slot))


def winner(search: Search, trials: Iterable[Trial]) -> Trial | None:
    """The best validation score of a whole trial. Of equals it is the cheaper, and then the earlier."""
    return next((trial for trial in ranked(search, trials) if trial.status == "ok"), None)


def pareto_front(search: Search, trials: Iterable[Trial]) -> list[Trial]:
    """The whole trials that no other beats in both score and cost, from the best score to the least cost."""
    front: list[Trial] = []
    for trial in ranked(search, trials):
        if trial.status == "ok" and (not front or _loss(search, trial) < _loss(search, front[-1])):
            front.append(trial)
    return front


def _loss(search: Search, trial: Trial) -> float:
    """The cost, signed so that less is better."""
    cost = getattr(trial, search.cost_field) if search.cost_field else 0
    return -cost if search.against == "throughput" else cost


def seconds_spent(trials: Iterable[Trial]) -> float:
    """The time during which at least one trial ran: parallel trials count once, and pauses not at all."""
    spent = reached = 0.0
    for start, end in sorted((trial.started, trial.last_seen) for trial in trials):
        spent, reached = spent + max(0, end - max(start, reached)), max(reached, end)
    return spent
