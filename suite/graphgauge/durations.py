"""Lengths of time as people type them."""

import re

_UNITS = {"s": 1, "min": 60, "m": 60, "h": 3600, "d": 86400}
_PART = rf"(\d+(?:\.\d+)?)({'|'.join(_UNITS)})"


def seconds_in(text: str) -> float:
    """`90s`, `45m`, `1h30m` or `0.5d`. Zero for any other text."""
    text = text.lower().replace(" ", "")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    return seconds if re.fullmatch(f"({_PART})+", text) else 0.0
