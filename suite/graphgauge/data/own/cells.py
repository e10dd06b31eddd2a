"""One column of a table, from text to numbers, categories or a target."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from graphgauge.config.data import Kind
from graphgauge.data.own.draft import refuse_any
from graphgauge.data.own.labels import Target

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".", "\\n", "\u2013", "\u2014"}
# In each pair, the negative class comes first.
_OPPOSITES = (
    ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("inactive", "active"), ("negative", "positive"),
    ("-", "+"),
)  # fmt: skip
_LIKE_A_NUMBER = re.compile(r"[<>=~\u2264\u2265$\u20ac\u00a3(' ]*[-+]?[$\u20ac\u00a3]?[.,]?\d")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}( \d{3})+")
_OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True, eq=False)
class Column:
    path: Path
    name: str
    texts: np.ndarray  # [rows]
    rows: np.ndarray  # [rows]: their numbers in the file
    is_named: bool
    decimal: str | None  # `data.decimal`
    delimiter: str

    def locate(self, row: int) -> str:
        return f"{self.path}, row {self.rows[row]}"

    @cached_property
    def _factors(self) -> tuple[np.ndarray, list[str]]:
        """Each row's number among the distinct texts, and those texts in one form and letter case."""
        distinct: dict[str, int] = {}
        codes = np.fromiter((distinct.setdefault(text, len(distinct)) for text in self.texts), int, len(self.texts))
        return codes, [unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-") for text in distinct]

    def refuse(self, is_bad: np.ndarray, problem: str) -> None:
        refuse_any(is_bad, self.locate, lambda row: f"{self.texts[row]!r} in the column '{self.name}' {problem}")

    def is_empty(self) -> bool:
        return _MISSING.issuperset(self._factors[1])

    def is_text(self) -> bool:
        """Numbers with a slip or a unit among them are not text: they are refused, not taken for categories."""
        codes, distinct = self._factors
        given = np.array([text not in _MISSING for text in distinct])[codes]
        numeric = np.array([bool(_LIKE_A_NUMBER.match(text)) for text in distinct])[codes]
        return bool(2 * numeric.sum() < given.sum())

    def is_names(self) -> bool:
        """Text that hardly repeats, so that nothing could be learnt from it."""
        return self.is_text() and len(self._factors[1]) > max(2, len(self.texts) / 2)

    def words(self, missing: frozenset[str] = frozenset(_MISSING)) -> tuple[np.ndarray, list[str]]:
        """Each row's number among the sorted words, or -1 where it has none; and the words."""
        codes, distinct = self._factors
        words = sorted(set(distinct) - missing)
        words = next((list(pair) for pair in _OPPOSITES if words and set(words) <= set(pair)), words)
        number = {word: position for position, word in enumerate(words)}
        return np.array([number.get(text, -1) for text in distinct])[codes], words

    def numbers(self) -> np.ndarray:
        """NaN where a value is missing."""
        codes, distinct = self._factors
        mark, values = self._decimal_mark(), np.full(len(distinct), np.nan)
        is_bad = np.zeros(len(distinct), bool)
        for position, text in enumerate(distinct):
            if text not in _MISSING:
                text = _with_point(text, mark)
                is_bad[position] = not _NUMBER.fullmatch(text)
                values[position] = np.nan if is_bad[position] else float(text)
        self.refuse(is_bad[codes], "is not a number")
        self.refuse(np.isinf(values)[codes], "is not finite")
        return values[codes]

    def target(self, kind: Kind | None) -> Target:
        distinct = self._factors[1]
        # Classes such as `1a` and `2b` look like amounts with a unit, unless the user says otherwise.
        is_coded = kind in ("binary", "multiclass") and not any(
            _NUMBER.fullmatch(t.replace(",", ".")) for t in distinct
        )
        if not (self.is_text() or is_coded):
            return Target(self.name, self.numbers())
        # Among words `none` is one more class, and so is `-` beside `+`.
        codes, words = self.words(frozenset(_MISSING - {"none", "-" if "+" in distinct else "none"}))
        return Target(self.name, np.where(codes < 0, np.nan, codes), is_classes=True, words=words)

    def _decimal_mark(self) -> str:
        if self.decimal:
            return "." if self.decimal == "point" else ","
        codes, distinct = self._factors
        marked = [text for text in distinct if text not in _MISSING and {".", ","} & set(text)]
        for text in marked:
            last = max(".,", key=text.rfind)
            if not _GROUPED[last].fullmatch(text):
                return last
        # Every mark may as well group thousands. Semicolons are the sign of a country in which points do.
        doubtful = ".," if self.delimiter == ";" else ","
        is_doubtful = np.array([text not in _MISSING and any(mark in text for mark in doubtful) for text in distinct])
        self.refuse(
            is_doubtful[codes],
            "may have a decimal mark or a thousands mark. Set data.decimal=point or data.decimal=comma",
        )
        return "."


def _with_point(text: str, mark: str) -> str:
    """Without thousands marks, and with a point as its decimal mark. What is no number stays so."""
    whole, found, fraction = text.partition(mark)
    if " " in whole and _SPACED.fullmatch(whole):
        whole = whole.replace(" ", "")
    elif _OTHER_MARK[mark] in whole:
        if not _GROUPED[_OTHER_MARK[mark]].fullmatch(whole):
            return ""
        whole = whole.replace(_OTHER_MARK[mark], "")
    return f"{whole}.{fraction}" if found else whole
