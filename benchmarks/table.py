"""A measurement as a line of a Markdown table."""

import numpy as np

from benchmarks.measure import Measurement, Side
from benchmarks.rows import Row

TITLES = ["row", "ours, ms", "baseline, ms", "ratio", "target", "goal", "met", "over limit", "peak, MB"]
LEGEND = (
    "Times are for one step, or for the whole ablation: the median of the rounds, with their range. `ratio` is the\n"
    "baseline's time over ours. `over limit` is our time over that of the step's matrix products at the best rate."
)


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells + [''] * (len(TITLES) - len(cells)))} |"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _spread(values: np.ndarray) -> str:
    median = _number(np.median(values))
    return median if len(values) == 1 else f"{median} ({_number(values.min())}-{_number(values.max())})"


def _time(side: Side) -> str:
    return "oom" if side.oom else _spread(np.array(side.step_s) * 1e3)


def _met(ratio: float, target: float, goal: float | None) -> str:
    return "NO" if ratio < target else "goal" if goal and ratio >= goal else "target"


def cells(row: Row, result: Measurement, rate: float, is_gpu: bool) -> list[str]:
    ours, baseline = result.ours, result.baseline
    ratio = limit = peaks = ""
    met = "NO" if ours.oom and not baseline.oom else ""
    if not (ours.oom or baseline.oom):
        ratios = np.divide(baseline.step_s, ours.step_s)
        ratio, met = _spread(ratios), _met(np.median(ratios), row.target, row.goal)
    if result.flops and not ours.oom:
        limit = f"{np.median(np.divide(ours.step_s, result.flops)) * rate:.1f}x"
    if row.memory or is_gpu:
        peaks = " against ".join("oom" if side.oom else _number(side.peak_mb) for side in (ours, baseline))
        if ratio and row.memory:
            saving, (target, goal) = baseline.peak_mb / ours.peak_mb, row.memory
            peaks += f": 1/{saving:.1f} (target 1/{target}, goal 1/{goal}; met: {_met(saving, target, goal)})"
    targets = [f"{aim:.3g}" if aim else "" for aim in (row.target, row.goal)]
    return [row.name, _time(ours), _time(baseline), ratio, *targets, met, limit, peaks]
