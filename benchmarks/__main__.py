"""Times graphgauge against plain PyG, on an otherwise idle Linux machine. Datasets come from $GRAPHGAUGE_DATA."""

import argparse
import dataclasses
import json
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import psutil
import torch

from benchmarks import arithmetic, measure, table
from benchmarks.host import Host
from benchmarks.rows import GPU, GROUPS, Row
from graphgauge.ops import cpu
from graphgauge.studies.machine import cpu_name
from graphgauge.studies.workers import THREAD_ENVIRONMENT

_SECONDS = {"main": 10.0, "held-out": 1.0}


def _parse() -> tuple[argparse.Namespace, list[tuple[str, Row]]]:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["main"], help="main, held-out, row names or patterns like 'dd/*'")
    parser.add_argument("--list", action="store_true", help="print the chosen rows' names and stop")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"], help="cuda takes main's model rows")
    parser.add_argument("--threads", type=int, default=1, help="for each side; the ablation always takes 2 cores")
    parser.add_argument("--seconds", type=float, help=f"of timing for each row; by default {_SECONDS}")
    parser.add_argument("--epochs", type=int, default=8, help="of each run of the ablation")
    parser.add_argument(
        "--memory-gb", type=float, default=0.75 * psutil.virtual_memory().total / 2**30, help="a side's limit"
    )
    parser.add_argument("--json", type=Path, help="where to write every round's time")
    options, chosen = parser.parse_args(), {}
    groups = GROUPS if options.device == "cpu" else {"main": GPU}
    for wanted in options.rows:
        found = {
            row.name: (group, row)
            for group in groups
            for row in groups[group]
            if wanted == group or fnmatch(row.name, wanted)
        }
        if not found:
            parser.error(f"no row matches '{wanted}'; see `main held-out --list`")
        chosen |= found
    return options, list(chosen.values())


def main() -> None:
    options, rows = _parse()
    if options.list:
        print(*(row.name for _, row in rows), sep="\n")
        return
    torch.set_num_threads(options.threads)
    is_gpu, limits = options.device != "cpu", (options.threads, int(options.memory_gb * 2**30))
    if not is_gpu:
        cpu.compile_all()
    rate, machine = (
        (0.0, f"{torch.cuda.get_device_name()}, {cpu_name()}") if is_gpu else (arithmetic.best_rate(), cpu_name())
    )
    report = {
        "machine": machine,
        "torch": torch.__version__,
        "threads": options.threads,
        "flop_per_s": rate,
        "rows": {},
    }
    print(f"{machine}, torch {torch.__version__}, threads: {options.threads}", end="\n" if is_gpu else ", ")
    if not is_gpu:
        print(f"best rate {rate / 1e9:.0f} GFLOP/s")
    print(table.LEGEND, "", table.line(table.TITLES), table.line(["---"] * len(table.TITLES)), sep="\n", flush=True)
    with (
        closing(Host("benchmarks.sides", *limits, **THREAD_ENVIRONMENT)) as ours,
        closing(Host("benchmarks.baselines.sides", *limits, OPENBLAS_NUM_THREADS=str(options.threads))) as baseline,
    ):
        for group, row in rows:
            if row.skipped:
                report["rows"][row.name], cells = {"skipped": row.skipped}, [row.name, f"skipped: {row.skipped}"]
            else:
                if row.kind == "Ablation":
                    result = measure.ablation(row, options.epochs)
                else:
                    result = measure.alternate(row, ours, baseline, options.seconds or _SECONDS[group], options.device)
                report["rows"][row.name], cells = dataclasses.asdict(result), table.cells(row, result, rate, is_gpu)
            print(table.line(cells), flush=True)
            if options.json:
                options.json.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
