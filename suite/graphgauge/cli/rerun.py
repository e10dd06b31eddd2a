"""`graphgauge rerun`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from graphgauge.api.rerunning import Rerun, rerun
from graphgauge.cli import options
from graphgauge.records import Record
from graphgauge.studies.plan import run_title
from graphgauge.studies.progress import result_of


def command(
    run: Annotated[str, typer.Argument(help="A run id from runs.csv or the report, or a record's file.")],
    results: Annotated[Path, typer.Option(metavar="DIR", help="Where to look for the id.")] = Path("results"),
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Such as data.path, if the file has moved.")
    ] = None,
    data: options.Data = None,
    threads: Annotated[int | None, typer.Option(help="By default the record's.")] = None,
    device: Annotated[str | None, typer.Option(help="By default the record's.")] = None,
) -> None:
    """Run one record again, and say whether the score is the same. Exits with 1 if it is not."""
    found = rerun(run, results=results, set=options.settings(settings), data=data, threads=threads, device=device)
    print(*_lines(found), sep="\n")
    if not found.same:
        raise typer.Exit(1)


def _ending(record: Record) -> str:
    """Scores have all their digits, since they are compared exactly."""
    outcome = record.outcome
    if outcome.status != "ok" or record.label.point:
        return result_of(record)
    return f"test {record.metric} {outcome.test_score}, validation {outcome.val_score}, at epoch {outcome.best_epoch}"


def _lines(found: Rerun) -> Iterator[str]:
    label, has_failed = found.recorded.label, found.repeated.outcome.status != "ok"
    if has_failed and found.log:
        yield found.log.rstrip()
    yield run_title(label, found.recorded.seed)
    yield f"  recorded: {_ending(found.recorded)}"
    yield f"  now:      {_ending(found.repeated)}"
    if not found.same:
        yield "The result differs."
    elif has_failed:
        yield "It failed in the same way."
    else:
        yield "A scaling point has no score, and its timing varies." if label.point else "The scores are identical."
    if found.differences:
        yield "Changed since the record:"
        yield from (f"  {name}: {then} -> {now}" for name, (then, now) in found.differences.items())
    else:
        yield "Code, data, settings, threads, hardware and library versions are as recorded."
