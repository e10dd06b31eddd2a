"""A comparison, for the terminal, a pull request and a CI system."""

import re
from xml.etree import ElementTree

from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphgauge.analysis.changes import Verdict
from graphgauge.analysis.checks import Check
from graphgauge.analysis.regression import Comparison
from graphgauge.report.formats import ScoreFormat, amount, counted, metric_name
from graphgauge.report.markup import Cell, markdown_table, markdown_text

_HEADINGS = ("task", "variant", "measure", "old", "new", "change", "interval", "verdict")
_LEFT = (0, 1, 2, 7)
_COLOURS: dict[Verdict, str] = {"regression": "bold red", "improvement": "green", "cannot tell": "yellow"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# GitHub refuses a comment of over 65,536 characters.
_MOST_LINES, _MOST_CHARACTERS = 60, 300


def headline(comparison: Comparison) -> str:
    regressions = len(comparison.having("regression"))
    open_checks = len(comparison.having("cannot tell")) + len(comparison.having("not compared"))
    found = counted(regressions, "regression") if regressions else "No regression"
    return f"{found} in {counted(len(comparison.checks), 'check')}" + f", {open_checks} without a verdict" * bool(
        open_checks
    )


def _method(comparison: Comparison) -> str:
    thresholds = ", ".join(f"{measure} {100 * share:g}%" for measure, share in comparison.thresholds.items())
    return (
        f"A regression is a loss beyond the threshold ({thresholds}) whose interval excludes zero. "
        "A measure's intervals hold together with 95% confidence."
    )


def _row(check: Check) -> list[str]:
    if check.measure == "runs":
        return [check.task, check.variant, check.unit, f"{check.old:.0f}", f"{check.new:.0f}", "", "", check.verdict]
    scores = ScoreFormat.fitting([check.old, check.new])
    plain = scores.plain if check.measure == "score" else amount

    def relative(change: float | None) -> str:
        return "" if change is None else f"{change / abs(check.old):+.1%}" if check.old else scores.signed(change)

    name = f"test {metric_name(check.unit)}" if check.measure == "score" else check.unit or check.measure
    change = None if check.old is None or check.new is None else check.new - check.old
    interval = "" if check.low is None else f"[{relative(check.low)}, {relative(check.high)}]"
    return [
        check.task,
        check.variant,
        name,
        plain(check.old),
        plain(check.new),
        relative(change),
        interval,
        check.verdict,
    ]


def _finding(check: Check) -> str:
    _, _, name, old, new, change, interval, verdict = _row(check)
    figures = f"{name} from {old} to {new}" + f", {change} {interval}".rstrip() * bool(change) if old else ""
    return ": ".join(filter(None, [verdict, "; ".join(filter(None, [figures, check.reason]))]))


def _shown(comparison: Comparison) -> list[Check]:
    """That all the runs are there needs no row."""
    return [check for check in comparison.checks if (check.measure, check.verdict) != ("runs", "ok")]


def _remarks(comparison: Comparison) -> list[str]:
    """Each reason once, those of regressions first, and then the notes."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for check in sorted(comparison.checks, key=lambda check: check.verdict != "regression"):
        if check.reason:
            places.setdefault((check.verdict, check.measure, check.reason), []).append(
                f"{check.task} / {check.variant}"
            )
    reasons = [
        f"{verdict.capitalize()}, {measure} of {where[0] if len(where) == 1 else counted(len(where), 'variant')}: "
        f"{reason.rstrip('.')}."
        for (verdict, measure, reason), where in places.items()
    ]
    return reasons + comparison.notes


def print_comparison(comparison: Comparison, console: Console) -> None:
    def say(line: str, style: str = "") -> None:
        console.print(Text(line, style), soft_wrap=True)

    say(f"old: {comparison.old}\nnew: {comparison.new}")
    shown = _shown(comparison)
    for task in dict.fromkeys(check.task for check in shown):
        table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
        for column, heading in enumerate(_HEADINGS[1:], 1):
            table.add_column(
                heading, justify="left" if column in _LEFT else "right", overflow="fold", no_wrap=column > 1
            )
        for check in (check for check in shown if check.task == task):
            table.add_row(*map(Text, _row(check)[1:]), style=_COLOURS.get(check.verdict))
        say(f"\n{task}", "bold")
        console.print(table)
    say("\n".join(["", *_remarks(comparison), _method(comparison)]))
    say(f"{headline(comparison)}.", "green" if comparison.passed else "bold red")


def _markdown_rows(checks: list[Check]) -> str:
    rows = ([Cell(text, "best" * (text == "regression")) for text in _row(check)] for check in checks[:_MOST_LINES])
    left_off = f"\n{len(checks) - _MOST_LINES} more are left off.\n" if len(checks) > _MOST_LINES else ""
    return markdown_table(_HEADINGS, rows, _LEFT) + left_off


def markdown(comparison: Comparison) -> str:
    """What needs attention stands open, and the checks that are ok are folded away."""
    order = ("regression", "cannot tell", "improvement", "not compared", "ok")
    shown = sorted(_shown(comparison), key=lambda check: order.index(check.verdict))
    notable, fine = ([check for check in shown if (check.verdict == "ok") == is_ok] for is_ok in (False, True))
    remarks = [f"- {markdown_text(remark[:_MOST_CHARACTERS])}\n" for remark in _remarks(comparison)[:_MOST_LINES]]
    summary = f"<summary>{counted(len(fine), 'measurement')} without a loss</summary>"
    parts = [
        f"### graphgauge: {headline(comparison)}\n",
        f"Old: {markdown_text(comparison.old)}. New: {markdown_text(comparison.new)}.\n",
        _markdown_rows(notable) if notable else "",
        "".join(remarks),
        f"<details>{summary}\n\n{_markdown_rows(fine)}\n</details>\n" if fine else "",
        f"{_method(comparison)}\n",
    ]
    return "\n".join(filter(None, parts))


def refusal_markdown(message: str) -> str:
    return f"### graphgauge: Cannot compare\n\n{markdown_text(message)}\n"


def _junit(cases: list[tuple[str, str, str, str]], notes: list[str]) -> str:
    """A case is a class name, a name, the element that tells its result, and a message."""
    tags = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {name: str(sum(case[2] == tag for case in cases)) for name, tag in tags.items()}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", counts, name="graphgauge compare", tests=str(len(cases)))
    for group, name, tag, message in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        ElementTree.SubElement(case, tag, {} if tag == "system-out" else {"message": message}).text = message
    ElementTree.SubElement(suite, "system-out").text = "\n".join(notes)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_XML.sub("?", text)}\n'


def junit(comparison: Comparison) -> str:
    tags = {"regression": "failure", "cannot tell": "skipped", "not compared": "skipped"}
    cases = [
        (check.task, f"{check.variant}: {check.measure}", tags.get(check.verdict, "system-out"), _finding(check))
        for check in comparison.checks
    ]
    return _junit(cases, [f"old: {comparison.old}", f"new: {comparison.new}", *comparison.notes])


def refusal_junit(message: str) -> str:
    return _junit([("graphgauge", "compare", "error", message)], [])
