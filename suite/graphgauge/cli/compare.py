"""`graphgauge compare`"""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from typer import Argument, Option

from graphgauge.api.comparing import DEFAULT_STUDY, MOST_ROUNDS, compare
from graphgauge.cli import options
from graphgauge.errors import InputError, WorkerError


def command(
    old: Annotated[str, Argument(help="A results folder; with --git, a revision.")],
    new: Annotated[str | None, Argument(help="Likewise. With --git, by default the working tree.")] = None,
    on: Annotated[list[str] | None, Option(help="Any of score, throughput and memory. By default all.")] = None,
    threshold: Annotated[
        list[str] | None,
        Option(metavar="MEASURE=X%", help="The loss to let pass. By default score=2%, throughput=10%, memory=10%."),
    ] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Writes a summary for a pull request.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Writes the checks as JUnit XML.")] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draws the measures over commits: PNG, PDF or SVG.")
    ] = None,
    history: Annotated[list[Path] | None, Option(metavar="DIR", help="Adds all records below DIR to the plot.")] = None,
    git: Annotated[bool, Option("--git", help="Measure two revisions in turns. The options below need it.")] = False,
    study: Annotated[str | None, Option(help=f"A shipped study or a YAML file. By default {DEFAULT_STUDY}.")] = None,
    task: options.Task = None,
    model: options.Model = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    seeds: Annotated[str | None, Option(metavar="N|A,B", help="How many seeds, or which.")] = None,
    rounds: Annotated[int | None, Option(help=f"The most timing rounds for a variant ({MOST_ROUNDS}).")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keeps both sides' records in DIR/results.")] = None,
    data: options.Data = None,
    jobs: Annotated[int | None, Option(help="Training runs at a time. Timing rounds always run alone.")] = None,
    threads: options.Threads = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N.")] = None,
) -> None:
    """Test for regressions. Exits with 0 if there is none, 1 if there is, and 2 if it cannot compare."""
    from graphgauge.report.gate import print_comparison

    try:
        comparison = compare(
            old,
            new,
            on=options.names(on),
            thresholds=_thresholds(options.names(threshold) or []),
            markdown=markdown,
            junit=junit,
            plot=plot,
            history=history,
            git=git,
            study=study,
            task=options.names(task),
            **options.design(model, vary, settings),
            seeds=options.seeds(seeds),
            rounds=rounds,
            out=out,
            data=data,
            jobs=jobs,
            threads=threads,
            device=device,
        )
    except (WorkerError, OSError) as error:  # elsewhere they exit with 1, which here means a regression
        raise InputError(str(error)) from error
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    print_comparison(comparison, Console())
    raise typer.Exit(0 if comparison.passed else 1)


def _thresholds(texts: list[str]) -> dict[str, str]:
    parts = [text.partition("=") for text in texts]
    given = {name.strip().lower(): value for name, _, value in parts if value}
    if len(given) < len(texts):
        raise InputError(f"--threshold takes MEASURE=X%, once for each measure, not '{','.join(texts)}'.")
    return given
