"""A table for people, and how it is written in Markdown and LaTeX. In both, a user's text stays text."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

_ROWS_A_FLOAT = 40  # what fits on a page
_WRAPPING = r"p{0.4\textwidth}"

_LATEX_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    # A row that starts with one of these would be read as an argument of the line break before it.
    **{symbol: f"{{{symbol}}}" for symbol in "[*"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "±": r"$\pm$", "°": r"\textdegree{}", "µ": r"\textmu{}", "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": r"\textendash{}", "\N{EM DASH}": r"\textemdash{}",
    "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}",
}  # fmt: skip
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LATEX_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
_GREEK_IN_LATEX = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_LIGATURE = re.compile(r"([-'])(?=\1)")
_SIGNED_NUMBER = re.compile(r"(?<![\w.-])-(?=\d)")


@dataclass(frozen=True)
class Cell:
    text: str
    look: str = ""  # a class of the page. `best` is bold in every format


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    headings: list[str]
    rows: list[list[Cell]]
    data: pd.DataFrame  # the same, unrounded, for the CSV file
    notes: list[str] = field(default_factory=list)
    prose: Collection[int] = ()  # the columns that hold sentences, which wrap
    columns_a_float: int = 12  # beside the first, which each float repeats


def markdown_text(text: str) -> str:
    """On one line, and inert in GitHub's Markdown: no emphasis, link, HTML, mathematics or new cell."""
    return re.sub(r"[\\`*_\[\]<>|~&$#@]", r"\\\g<0>", " ".join(text.split()))


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str | Cell]], left: Collection[int] = (0,)) -> str:
    """It escapes the text. Columns other than `left` are aligned right."""

    def line(cells: Iterable[str | Cell]) -> str:
        return f"| {' | '.join(map(_markdown_cell, cells))} |\n"

    rule = "|".join(":--" if column in left else "--:" for column in range(len(headings)))
    return f"{line(headings)}|{rule}|\n{''.join(map(line, rows))}"


def _markdown_cell(cell: str | Cell) -> str:
    cell = cell if isinstance(cell, Cell) else Cell(cell)
    return f"**{markdown_text(cell.text)}**" if cell.look == "best" else markdown_text(cell.text)


def as_markdown(table: Table) -> str:
    body = markdown_table(table.headings, table.rows, {0, *table.prose})
    notes = f"\n{markdown_text(' '.join(table.notes))}\n" if table.notes else ""
    return f"Table: {markdown_text(table.caption)}\n\n{body}{notes}"


def latex_text(text: str) -> str:
    """ASCII that any engine sets with its standard fonts. A character that those lack appears as its code point."""
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return _LIGATURE.sub(r"\1{}", _SIGNED_NUMBER.sub("$-$", escaped))


def _latex_character(character: str) -> str:
    if character in _LATEX_SYMBOLS:
        return _LATEX_SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    if character in _GREEK_IN_LATEX:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[}}U+{ord(character):04X}]"


def _latex_row(cells: Iterable[Cell]) -> str:
    texts = ((r"\textbf{%s}" if cell.look == "best" else "%s") % latex_text(cell.text) for cell in cells)
    return " & ".join(texts) + r" \\"


def as_latex(table: Table) -> str:
    """Floats that need booktabs and graphicx, and shrink only if they are wider than the line."""
    kinds = [_WRAPPING if at in table.prose else "r" if at else "l" for at in range(len(table.headings))]
    height, width = _ROWS_A_FLOAT // 5 if table.prose else _ROWS_A_FLOAT, table.columns_a_float
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for left, top in itertools.product(range(1, len(kinds), width), range(0, len(table.rows), height)):
        shown, is_first = [0, *range(left, min(left + width, len(kinds)))], (left, top) == (1, 0)
        caption = " ".join([f"{table.caption}.", *table.notes]) if is_first else f"{table.caption}, continued."
        lines += [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{latex_text(caption)}}}",
            *([rf"\label{{tab:{table.name}}}"] if is_first else []),
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(kinds[at] for at in shown)}}}",
            r"\toprule",
            _latex_row(Cell(table.headings[at]) for at in shown),
            r"\midrule",
            *(_latex_row(row[at] for at in shown) for row in table.rows[top : top + height]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def latex_document(tables: Iterable[Table]) -> str:
    """All the tables, to be compiled in the folder of their files."""
    start = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\usepackage{booktabs,graphicx}"]
    inputs = [rf"\input{{{table.name}.tex}}\clearpage" for table in tables]
    return "\n".join([*start, r"\begin{document}", *inputs, r"\end{document}", ""])
